"""Features for a data directory: a data directory for each front end, with its feats.scp."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pysnid.arrays import Frames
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
from pysnid.project.media import listening, media_entry
from pysnid.stages.own_features import Origin, OwnTables, read_origins
from pysnid.stages.runner import Run
from pysnid.store.analysis import Analysis, StoredFrames
from pysnid.store.cache import Entry
from pysnid.voice.scorer import NETWORK_SETTING

if TYPE_CHECKING:
    from pysnid.diarization.method import Diarizer
    from pysnid.identification.method import Method

METHOD = "method.conf"
"""The settings that the features were made for, which the later steps follow."""
TYPICAL_SECONDS = 60.0
"""Stands in for a duration that only running a pipe would tell."""
_YOUR_OWN = "make the features again, with --own-features true for a feats.scp of your own"

Chosen = TypeVar("Chosen", bound="Method | Diarizer")


def make_features(
    run: Run,
    task: str,
    data: Path,
    method: str | None = None,
    config: Path | None = None,
    sound_model: Path | None = None,
    encoder: str | None = None,
    voice_model: str | None = None,
    test_only: bool = False,
    singers: Path | None = None,
    link: bool = False,
    report: bool = False,
    own_features: bool = False,
    analysis_cache: Path | None = None,
) -> None:
    """Analyse the audio, and list each front end's arks in a data directory.

    Parameters
    ----------
    task
        "diarization" and "tuning" analyse whole recordings, and "identification" each utterance.
    test_only
        Leave out the front ends that only enrolment needs.
    singers, link, report
        Also make what naming, linking and the page will need, in the same decode.
    own_features
        Take the frames from the data's feats.scp and vad.scp.
    analysis_cache
        Where the arks go, if other steps share them.
    """
    if task not in ("identification", "diarization", "tuning"):
        raise UserError(f"the task is identification, diarization or tuning, not {task!r}")
    is_whole = task != "identification"
    source = read_data_dir(data, references=False)
    clips = kaldi_ready(source.whole_recordings() if is_whole else source)
    origins, remembered = read_origins(data, source.utterances), _last_network(run.out, link)

    for_later_steps: dict[str, FrontEnd] = {}
    if is_whole:
        model = load_model(singers) if singers else None
        diarizer = choose_diarizer(
            method,
            config,
            sound_model,
            voice_model=voice_model,
            remembered=remembered,
            singers=model,
            link=link,
        )
        own = _own_tables(diarizer, origins, is_whole) if own_features else None
        diarizer = _reading(own, diarizer)
        options, front_ends = method_options(diarizer), diarizer.front_ends()
        if model or link:
            from pysnid.pipelines.diarization import further_front_ends

            for_later_steps = further_front_ends(model, diarizer.scorer if link else None)
    else:
        identifier = choose_identifier(method, config, encoder, voice_model, remembered)
        own = _own_tables(identifier, origins, is_whole) if own_features else None
        identifier = _reading(own, identifier)
        options = method_options(identifier)
        front_ends = identifier.front_ends() if test_only else identifier.enrolment_front_ends()
    # So that no job tries the hub, and none falls back to another network than the rest.
    run.arguments.append(f"voice_model={options.get(NETWORK_SETTING, '')}")

    if run.is_planner and own:
        own.note_missing_vads()
    elif run.is_planner:
        for folder in sorted({origin.folder for origin in origins.values()}):
            note_unused_features(folder)

    cache = run.shared_cache(analysis_cache)
    parts = _parts_of(clips, source, is_whole) if own else {}

    def analysis_of(id_: str) -> Analysis:
        analysis = Analysis.of(clips.utterances[id_], cache)
        if own is None:
            return analysis
        return replace(analysis, state=digest_of(analysis.state, parts[id_], own.state(parts[id_])))

    def analyse(id_: str, _: Path) -> None:
        clip = clips.utterances[id_]
        if own:
            frames = (
                own.of_recording(clip, parts[id_]) if is_whole else own.of_utterance(*parts[id_])
            )
            _store_frames(analysis_of(id_), own.front_end, frames)
        of_audio = Analysis.of(clip, cache)
        lacks_media = report and not media_entry(of_audio).is_whole()
        wanted = for_later_steps if own else for_later_steps | front_ends
        of_audio.features(wanted, listening(of_audio) if lacks_media else None)

    analysed = run.jobs(
        clips.utterances,
        state=lambda id_: list(map(analysis_of(id_).ark, front_ends.values())),
        compute=analyse,
        computation="decoding",
        cost=lambda id_: seconds_of(clips.utterances[id_].audio),
        has_lapsed=lambda id_: analysis_of(id_).lacks(front_ends),
    )

    def write(draft: Path) -> None:
        write_config(draft / METHOD, options)
        write_table(draft / "front_ends", front_ends)
        for name, front_end in front_ends.items():
            write_data_dir(clips.subset(analysed), draft / name)
            write_text(draft / name / "frame_shift", f"{front_end.shift}\n")
            places = {id_: analysis_of(id_).scp_value(front_end) for id_ in analysed}
            write_table(draft / name / "feats.scp", places)

    if run.publish(write, (options, clips), is_only_a_listing=True):
        cache.prune(clips.utterances)


class StoredFeatures:
    """The analyses that `make_features` listed."""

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


def _last_network(features: Path, link: bool) -> str | None:
    """Find the voice model of an earlier run, which the folder keeps until another is asked for."""
    if not (features / METHOD).exists():
        return None
    settings = {name: text for name, (text, _) in read_config(features / METHOD).items()}
    return network_in_use(settings, link)


def _own_tables(
    method: "Method | Diarizer", origins: Mapping[str, Origin], is_diarization: bool
) -> OwnTables:
    if method.name != "paper":
        raise UserError("--own-features needs --method paper, since the others read the audio")
    return OwnTables(origins, is_diarization)


def _reading(own: OwnTables | None, method: Chosen) -> Chosen:
    """Set the method to read the user's features, if there are any."""
    return replace(method, mfcc=own.front_end) if own else method  # type: ignore[type-var]


def _parts_of(clips: DataDir, source: DataDir, is_whole: bool) -> dict[str, list[Utterance]]:
    """Find the utterances of the source that make up each clip."""
    if is_whole:
        return source.by_recording()
    by_audio = {clip.audio: clip for clip in source.utterances.values()}
    return {id_: [by_audio[clip.audio]] for id_, clip in clips.utterances.items()}


def _store_frames(analysis: Analysis, front_end: FrontEnd, frames: Frames) -> None:
    """Put the user's frames where that front end's would be."""
    path = analysis.ark(front_end)
    with replacing(path) as draft, draft.open("wb") as ark:
        write_matrix(ark, analysis.id, frames)
    Entry(path.with_suffix("")).drop_older()
