"""The data directories of Tsai and Lee's experiment (their Section IV)."""

import os
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median

from pysnid.corpora.layouts import read_corpus
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.files import write_text
from pysnid.formats.ids import distinct_ids, safe_speaker_id
from pysnid.formats.kaldi.datadir import DataDir, Utterance, kaldi_ready, write_data_dir
from pysnid.formats.kaldi.tables import write_table
from pysnid.pipelines.identification import by_person, people_in
from pysnid.stages.demo import NOTICE, SYNTHETIC
from pysnid.stages.identification.models import KINDS
from pysnid.stages.origins import Origin, find_origins, write_origins
from pysnid.stages.runner import Step
from pysnid.store.code import METHODS
from pysnid.store.folders import check_inputs

CLIP_COUNTS = (1, 5, 10, 15)
"""J, the number of sung clips that each person is trained or adapted on."""

People = Mapping[str, Sequence[Utterance]]


@dataclass(frozen=True)
class _Fold:
    speech: People
    singing: People
    test: People
    dev: People


@dataclass(frozen=True, kw_only=True)
class PrepareExperiment(Step):
    """Writes clips/, which has every utterance, and for each fold its subsets of that."""

    unaffected_by = METHODS

    corpus: Path | None = None
    enroll: Path | None = None
    adapt: Path | None = None
    test: Path | None = None
    dev: Path | None = None
    """More singing by the enrolled people, to calibrate on."""
    channel: int | None = None
    draws: int = 3
    seed: int = 0

    @cached_property
    def directories(self) -> dict[str, DataDir]:
        folds, mixed = self._read_corpus(self.corpus) if self.corpus else (self._read_own(), {})
        sets = {
            f"fold{number}/{name}": people
            for number, fold in enumerate(folds, 1)
            for name, people in self._sets(fold, number)
            if people
        }
        clips = pool(sets.values())
        ids = {clip.audio: id_ for id_, clip in clips.utterances.items()}
        directories = {"clips": clips} | {
            name: clips.subset({ids[clip.audio] for clip in _clips(people)})
            for name, people in sets.items()
        }
        if mixed:
            tested = (clip for fold in folds for clip in _clips(fold.test))
            audio = {ids[clip.audio]: mixed[clip.id].audio for clip in tested}
            directories["mixed"] = clips.renamed(
                {id_: replace(clips.utterances[id_], audio=audio[id_]) for id_ in audio}
            )
        return directories

    @cached_property
    def dev_people(self) -> People:
        return people_in(self.dev, self.channel) if self.dev else {}

    @cached_property
    def origins(self) -> dict[Audio, Origin]:
        inner = [self.corpus / kind for kind in ("speech", "singing")] if self.corpus else []
        return find_origins([*inner, self.enroll, self.adapt, self.test, self.dev], self.channel)

    def prepare(self) -> None:
        sources = self.corpus, self.enroll, self.adapt, self.test, self.dev
        check_inputs(self.out, filter(None, sources))

    def inputs(self) -> object:
        return self.directories, self.origins

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        for name, data in self.directories.items():
            ids = write_data_dir(data, draft / name).utterances
            if name.startswith("fold"):
                kind = "speech" if name.endswith("/speech") else "singing"
                write_table(draft / name / KINDS, dict.fromkeys(ids, kind))
        write_origins(self.directories["clips"], self.origins, draft / "clips")
        if self.corpus and (self.corpus / SYNTHETIC).exists():
            write_text(draft / SYNTHETIC, NOTICE)

    def _read_corpus(self, folder: Path) -> tuple[list[_Fold], Mapping[str, Utterance]]:
        if self.enroll or self.adapt or self.test:
            raise UserError("give either --corpus, or --enroll, --adapt and --test")
        corpus = read_corpus(folder)

        def people(data: DataDir, ids: Sequence[str]) -> People:
            return by_person(data.subset(ids).on_channel(self.channel))

        speech, singing = corpus.speech, corpus.singing
        folds = [
            _Fold(
                people(speech, f.speech),
                people(singing, f.adaptation),
                people(singing, f.test),
                self.dev_people,
            )
            for f in corpus.folds
        ]
        return folds, corpus.mixed.utterances if corpus.mixed else {}

    def _read_own(self) -> list[_Fold]:
        if not self.test or not (self.enroll or self.adapt):
            raise UserError("your own experiment needs --test, with --enroll, --adapt or both")
        sources = (self.enroll, self.adapt, self.test, self.dev)
        fold = _Fold(*(people_in(each, self.channel) if each else {} for each in sources))
        for source, people in ((self.enroll, fold.speech), (self.adapt, fold.singing)):
            if people and (absent := sorted(fold.test.keys() - people.keys())):
                raise UserError(f"has nothing from {absent[0]}, who is in the test set", source)
        return [fold]

    def _sets(self, fold: _Fold, number: int) -> Iterator[tuple[str, People]]:
        if strangers := sorted(fold.dev.keys() - {*fold.speech, *fold.singing}):
            raise UserError(f"has {strangers[0]}, who is not enrolled; leave them out", self.dev)
        _refuse_leaks([fold.speech, fold.singing, fold.dev], fold.test)
        _refuse_leaks([fold.speech, fold.singing], fold.dev)
        yield "dev", fold.dev
        yield from {"speech": fold.speech, "singing_all": fold.singing, "test": fold.test}.items()
        usual = median(map(len, fold.singing.values())) if fold.singing else 0
        for count in (count for count in CLIP_COUNTS if count <= usual):
            for draw in range(1, self.draws + 1):
                # Seeded by person, so that one person's draw does not depend on who else is there.
                drawn = {
                    name: random.Random(f"{self.seed} {number} {count} {draw} {name}").sample(
                        clips, min(count, len(clips))
                    )
                    for name, clips in fold.singing.items()
                }
                yield f"singing_j{count}_draw{draw}", drawn


def _clips(people: People) -> Iterator[Utterance]:
    return (clip for clips in people.values() for clip in clips)


def _refuse_leaks(known: Iterable[People], tested: People) -> None:
    learned: dict[object, list[Utterance]] = {}
    for clip in (clip for people in known if tested for clip in _clips(people)):
        learned.setdefault(_content(clip), []).append(clip)
    for clip in _clips(tested):
        for other in learned.get(_content(clip), []):
            first, second = sorted((clip.audio, other.audio), key=lambda audio: audio.start)
            if first.end is None or second.start < first.end:
                message = "is both tested and learned from; take it out of one of the two"
                raise UserError(message, str(clip.audio.location))


def _content(clip: Utterance) -> object:
    """The same for every copy of a file, going by its size and some bytes from its middle."""
    place = clip.audio.location
    if not (isinstance(place, Path) and place.is_file()):
        return _source(clip)
    with place.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size // 2 - 2**15))
        middle = file.read(2**16)
    # Two takes of one length may both be silent there.
    return (size, hash(middle), clip.audio.channel) if len(set(middle)) > 64 else _source(clip)


def _source(clip: Utterance) -> object:
    place = clip.audio.location
    return place.resolve() if isinstance(place, Path) else place, clip.audio.channel


def pool(sets: Iterable[People]) -> DataDir:
    """Every clip once. Ids are kept, except where two sources gave one id to different audio."""
    owners = {c.audio: (c, name) for people in sets for name in people for c in people[name]}
    speakers = distinct_ids({name for _, name in owners.values()}, safe_speaker_id)
    clips = {repr(audio): clip for audio, (clip, _) in owners.items()}
    ids = distinct_ids(clips, lambda key: clips[key].id)
    tapes = {repr(_source(clip)): clip.recording for clip in clips.values()}
    recordings = distinct_ids(tapes, tapes.__getitem__)
    pooled = {}
    for audio, (clip, name) in owners.items():
        id_ = ids[repr(audio)]
        is_whole = audio.start == 0 and audio.end is None and clip.id == clip.recording
        recording = id_ if is_whole else recordings[repr(_source(clip))]
        pooled[id_] = replace(clip, id=id_, recording=recording, speaker=speakers[name])
    return kaldi_ready(DataDir(pooled, {id_: name for name, id_ in speakers.items()}))
