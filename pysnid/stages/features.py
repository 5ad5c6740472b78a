"""Features for a data directory: a data directory for each front end, with its feats.scp."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pysnid.errors import UserError
from pysnid.formats.audio import Audio, Command
from pysnid.formats.files import digest_of, replacing, write_text
from pysnid.formats.kaldi.ark import write_matrix
from pysnid.formats.kaldi.datadir import (
    DataDir,
    Utterance,
    kaldi_ready,
    read_data_dir,
    write_data_dir,
)
from pysnid.formats.kaldi.tables import (
    note_unused_features,
    read_config,
    read_entries,
    read_table,
    write_config,
    write_table,
)
from pysnid.formats.model import load_model
from pysnid.frontend.base import Features, FrontEnd
from pysnid.methods import method_options
from pysnid.pipelines.methods import choose_diarizer, choose_identifier
from pysnid.pipelines.voice_model import network_in_use
from pysnid.stages.media import listening, place_of_media
from pysnid.stages.origins import Origin, read_origins
from pysnid.stages.own_features import OwnTables
from pysnid.stages.runner import Step
from pysnid.store.analysis import Analysis, StoredFrames, prune
from pysnid.store.code import METHODS
from pysnid.voice.scorer import NETWORK_SETTING

if TYPE_CHECKING:
    from pysnid.diarization.method import Diarizer
    from pysnid.identification.method import Method
    from pysnid.identification.model import Model

METHOD = "method.conf"
"""The settings that the features were made for, which the later steps follow."""
TYPICAL_SECONDS = 60.0
"""Stands in for a duration that only running a pipe would tell."""
_YOUR_OWN = "make the features again, with --own-features true for a feats.scp of your own"

Chosen = TypeVar("Chosen", bound="Method | Diarizer")


@dataclass(frozen=True, kw_only=True)
class MakeFeatures(Step):
    """Diarization and its tuning analyse whole recordings, and identification each utterance."""

    unaffected_by = METHODS
    is_only_a_listing = True

    task: str
    data: Path
    method: str | None = None
    config: Path | None = None
    sound_model: Path | None = None
    encoder: str | None = None
    voice_model: str | None = None
    test_only: bool = False
    """Leave out the front ends that only enrolment needs."""
    singers: Path | None = None
    link: bool = False
    report: bool = False
    """These three also make what naming, linking and the page will need, in the same decode."""
    own_features: bool = False
    """Take the frames from the data's feats.scp and vad.scp."""

    @cached_property
    def settings(self) -> tuple[dict[str, str], dict[str, FrontEnd]]:
        if self.task in ("diarization", "tuning"):
            diarizer = self._fed(self._diarizer)
            return method_options(diarizer), diarizer.front_ends()
        if self.task != "identification":
            raise UserError(f"the task is identification, diarization or tuning, not {self.task!r}")
        method = self._fed(
            choose_identifier(
                self.method, self.config, self.encoder, self.voice_model, self._last_network
            )
        )
        wanted = method.front_ends if self.test_only else method.enrolment_front_ends
        return method_options(method), wanted()

    @cached_property
    def later_front_ends(self) -> dict[str, FrontEnd]:
        if not (self.singers or self.link):
            return {}
        from pysnid.pipelines.diarization import further_front_ends

        return further_front_ends(self._model, self._diarizer.scorer if self.link else None)

    @cached_property
    def _model(self) -> "Model | None":
        return load_model(self.singers) if self.singers else None

    @cached_property
    def _diarizer(self) -> "Diarizer":
        return choose_diarizer(
            self.method,
            self.config,
            self.sound_model,
            voice_model=self.voice_model,
            remembered=self._last_network,
            singers=self._model,
            link=self.link,
        )

    @property
    def _last_network(self) -> str | None:
        if not (self.out / METHOD).exists():
            return None
        settings = {name: text for name, (text, _) in read_config(self.out / METHOD).items()}
        return network_in_use(settings, self.link)

    def settled_arguments(self) -> list[str]:
        """So that no job tries the hub, and none falls back to another network than the rest."""
        return [f"voice_model={self.settings[0].get(NETWORK_SETTING, '')}"]

    @cached_property
    def source(self) -> DataDir:
        return read_data_dir(self.data, references=False)

    @cached_property
    def clips(self) -> DataDir:
        is_whole = self.task != "identification"
        return kaldi_ready(self.source.whole_recordings() if is_whole else self.source)

    @cached_property
    def origins(self) -> dict[str, Origin]:
        return read_origins(self.data, self.source.utterances)

    @cached_property
    def own(self) -> OwnTables:
        return OwnTables(self.origins, self.task != "identification")

    @cached_property
    def parts(self) -> dict[str, list[Utterance]]:
        """The utterances of the source that make up each item."""
        if self.task != "identification":
            return self.source.by_recording()
        by_audio = {clip.audio: clip for clip in self.source.utterances.values()}
        return {id_: [by_audio[clip.audio]] for id_, clip in self.clips.utterances.items()}

    def analysis(self, id_: str) -> Analysis:
        found = Analysis.of(self.clips.utterances[id_], self.analyses)
        if not self.own_features:
            return found
        parts = self.parts[id_]
        return replace(found, state=digest_of(found.state, parts, self.own.state(parts)))

    def prepare(self) -> None:
        if self.own_features:
            self.inputs()
            self.own.note_missing_vads()
            return
        for folder in sorted({origin.folder for origin in self.origins.values()}):
            note_unused_features(folder)

    def items(self) -> Mapping[str, object]:
        front_ends, analyses = self.settings[1].values(), map(self.analysis, self.clips.utterances)
        return {each.id: [*map(each.place, front_ends)] for each in analyses}

    def cost(self, item: str) -> float:
        return seconds_of(self.clips.utterances[item].audio)

    def has_lapsed(self, item: str) -> bool:
        return self.analysis(item).lacks(self.settings[1])

    def compute(self, item: str, folder: Path) -> None:
        analysis = Analysis.of(self.clips.utterances[item], self.analyses)
        is_wanted = self.report and not place_of_media(analysis).exists()
        listener = listening(analysis) if is_wanted else None
        if self.own_features:
            self._copy_own(item)
        wanted = {} if self.own_features else self.settings[1]
        analysis.features(self.later_front_ends | wanted, listener)

    def inputs(self) -> object:
        return self.settings[0], self.clips

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        options, front_ends = self.settings
        write_config(draft / METHOD, options)
        write_table(draft / "front_ends", front_ends)
        for name, front_end in front_ends.items():
            write_data_dir(self.clips.subset(results), draft / name)
            write_text(draft / name / "frame_shift", f"{front_end.shift}\n")
            places = {id_: self.analysis(id_).scp_value(front_end) for id_ in results}
            write_table(draft / name / "feats.scp", places)

    def tidy(self) -> None:
        prune(self.analyses, self.clips.utterances)

    def _fed(self, method: Chosen) -> Chosen:
        """The method, set to read the user's features if they are asked for."""
        if not self.own_features:
            return method
        if method.name != "paper":
            raise UserError("--own-features needs --method paper; ours listens to the audio")
        return replace(method, mfcc=self.own.front_end)  # type: ignore[type-var]

    def _copy_own(self, item: str) -> None:
        clip, parts, own = self.clips.utterances[item], self.parts[item], self.own
        is_whole = self.task != "identification"
        frames = own.of_recording(clip, parts) if is_whole else own.of_utterance(parts[0])
        place = self.analysis(item).place(own.front_end)
        with replacing(place) as draft, draft.open("wb") as ark:
            write_matrix(ark, item, frames)
        Analysis.drop_older(place)


class StoredFeatures:
    """The analyses that `MakeFeatures` listed."""

    def __init__(self, folder: Path, front_ends: Mapping[str, FrontEnd]) -> None:
        self._folder, self._front_ends = folder, front_ends
        self._made = read_table(settings_in(folder).with_name("front_ends"))
        self.require(front_ends)
        self._tables = {name: self._listed(name) for name in front_ends}
        self._first = next(iter(self._tables.values()))

    def require(self, front_ends: Mapping[str, FrontEnd]) -> None:
        for name, front_end in front_ends.items():
            if self._made.get(name) != str(front_end):
                made = f", but {self._made[name]}" if name in self._made else ""
                message = f"has no features for {front_end}{made}; make them again"
                raise UserError(message, self._folder)

    def __contains__(self, id_: str) -> bool:
        return id_ in self._first

    def __getitem__(self, id_: str) -> Features:
        places = {name: table[id_] for name, table in self._tables.items()}
        return StoredFrames(id_, places, self._front_ends)

    def state(self, id_: str) -> list[str]:
        """Changes when the features do, since an ark is named for what it depends on."""
        return [Path(table[id_]).name for table in self._tables.values()]

    def size(self, id_: str) -> int:
        """In bytes, and so in proportion to the duration."""
        return Path(self._first[id_].rpartition(":")[0]).stat().st_size

    def _listed(self, name: str) -> dict[str, str]:
        """Any other ark might have the right width, and its columns another meaning."""
        path, kind = self._folder / name / "feats.scp", digest_of(repr(self._front_ends[name]))
        entries = read_entries(path)
        for id_, (value, line) in entries.items():
            if not Path(value).name.startswith(f"{kind}-"):
                raise UserError(f"{id_} is not pysnid's {name}; {_YOUR_OWN}", path, line)
        return {id_: entry.value for id_, entry in entries.items()}


def settings_in(features: Path) -> Path:
    if not (features / METHOD).is_file():
        raise UserError(f"is not the output of steps/make_features.sh; {_YOUR_OWN}", features)
    return features / METHOD


def seconds_of(audio: Audio) -> float:
    if not isinstance(audio.location, Command) or audio.end is not None:
        with suppress(UserError):
            return audio.duration()
    return TYPICAL_SECONDS
