"""The data directories of Tsai and Lee's experiment (their Section IV)."""

import os
import random
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from pysnid.corpora.layouts import read_corpus
from pysnid.errors import UserError
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.files import write_text
from pysnid.formats.ids import distinct_ids, safe_speaker_id
from pysnid.formats.kaldi.datadir import (
    DataDir,
    Utterance,
    is_data_dir,
    kaldi_ready,
    read_data_dir,
    write_data_dir,
)
from pysnid.formats.kaldi.tables import write_table
from pysnid.names import name_key
from pysnid.pipelines.identification import by_person, people_in
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import at_level, from_db, rms
from pysnid.stages.demo import NOTICE
from pysnid.stages.features import seconds_of
from pysnid.stages.identification.models import KINDS
from pysnid.stages.own_features import find_origins, write_origins
from pysnid.stages.runner import Run
from pysnid.store.analysis import audio_state
from pysnid.store.folders import SYNTHETIC, check_inputs

CLIP_COUNTS = (1, 5, 10, 15)
"""J, the number of sung clips that each person is trained or adapted on."""
BACKING_DB = -6.0
"""The level of generated backing, relative to the voice."""
PEAK = 0.9

People = Mapping[str, Sequence[Utterance]]


class _Fold(NamedTuple):
    speech: People
    singing: People
    test: People
    dev: People


def prepare_experiment(
    run: Run,
    corpus: Path | None = None,
    enroll: Path | None = None,
    adapt: Path | None = None,
    test: Path | None = None,
    dev: Path | None = None,
    channel: int | None = None,
    draws: int = 3,
    seed: int = 0,
) -> None:
    """Write clips/, which has every utterance, and for each fold its subsets of that.

    Parameters
    ----------
    corpus
        One that brings its own folds.
    enroll, adapt, test
        In place of a corpus, one fold's speech, sung clips and test clips.
    dev
        More singing by the enrolled people, to calibrate on.
    draws, seed
        How often J clips of each person are drawn, and from what seed.
    """
    if draws < 1:
        raise UserError(f"--draws takes a number from 1 up, not {draws}")
    sources = enroll, adapt, test, dev
    check_inputs(run.out, filter(None, (corpus, *sources)))
    if corpus and (enroll or adapt or test):
        raise UserError("give either --corpus, or --enroll, --adapt and --test")
    if corpus:
        folds, mixed = _read_corpus(corpus, dev, channel)
    else:
        folds, mixed = [_read_own_fold(*sources, channel)], {}

    sets = {}
    for number, fold in enumerate(folds, 1):
        if strangers := sorted(fold.dev.keys() - {*fold.speech, *fold.singing}):
            raise UserError(f"has {strangers[0]}, who is not enrolled; take them out of --dev", dev)
        _refuse_leaks([fold.speech, fold.singing, fold.dev], fold.test)
        _refuse_leaks([fold.speech, fold.singing], fold.dev)
        for name, people in _sets_of(fold, draws, f"{seed} {number}").items():
            if people:
                sets[f"fold{number}/{name}"] = people
    directories = _as_directories(sets, mixed)
    in_corpus = [corpus / "speech", corpus / "singing"] if corpus else []
    origins = find_origins([*in_corpus, *sources], channel)

    def write(draft: Path) -> None:
        for name, data in directories.items():
            ids = write_data_dir(data, draft / name).utterances
            if name.startswith("fold"):
                kind = "speech" if name.endswith("/speech") else "singing"
                write_table(draft / name / KINDS, dict.fromkeys(ids, kind))
        write_origins(directories["clips"], origins, draft / "clips")
        if corpus and (corpus / SYNTHETIC).exists():
            write_text(draft / SYNTHETIC, NOTICE)

    run.publish(write, (directories, origins))


def add_backing(run: Run, experiment: Path) -> None:
    """Put the test clips over backing: the corpus's own if it has mixes, or else generated."""
    if is_data_dir(experiment / "mixed"):
        mixed = read_data_dir(experiment / "mixed")
        run.publish(lambda draft: write_data_dir(mixed, draft), mixed)
        return
    tested: set[str] = set()
    for folder in experiment.glob("fold*/test"):
        tested.update(read_data_dir(folder).utterances)
    clips = read_data_dir(experiment / "clips").subset(tested)

    def mix(id_: str, folder: Path) -> None:
        samples = clips.utterances[id_].audio.read()
        if samples.any():
            rng = np.random.default_rng(zlib.crc32(id_.encode()))
            backing = generate_backing(len(samples), rng)
            samples = samples + at_level(backing, rms(samples) * from_db(BACKING_DB))
            samples *= PEAK / np.abs(samples).max()
        write_wav(folder / "mix.wav", samples)

    folders = run.jobs(
        clips.utterances,
        state=lambda id_: audio_state(clips.utterances[id_].audio),
        compute=mix,
        computation="simulation",
        cost=lambda id_: seconds_of(clips.utterances[id_].audio),
    )
    mixes = {}
    for id_, folder in folders.items():
        mixes[id_] = replace(clips.utterances[id_], recording=id_, audio=Audio(folder / "mix.wav"))
    run.publish(lambda draft: write_data_dir(clips.renamed(mixes), draft), clips)


def _read_corpus(
    folder: Path, dev: Path | None, channel: int | None
) -> tuple[list[_Fold], dict[Audio, Audio]]:
    """Read a corpus's folds and, if it has them, the mix of each test clip with its backing."""
    corpus, dev_people = read_corpus(folder), people_in(dev, channel) if dev else {}

    def people(data: DataDir, ids: Sequence[str]) -> People:
        return by_person(data.subset(ids).on_channel(channel))

    folds, mixed = [], {}
    for fold in corpus.folds:
        speech = people(corpus.speech, fold.speech)
        singing, test = people(corpus.singing, fold.adaptation), people(corpus.singing, fold.test)
        folds.append(_Fold(speech, singing, test, dev_people))
        if corpus.mixed and corpus.mixed.utterances:
            for clip in _clips(test):
                mixed[clip.audio] = corpus.mixed.utterances[clip.id].audio
    return _with_one_spelling(folds), mixed


def _read_own_fold(
    enroll: Path | None,
    adapt: Path | None,
    test: Path | None,
    dev: Path | None,
    channel: int | None,
) -> _Fold:
    if not test or not (enroll or adapt):
        raise UserError("your own experiment needs --test, with --enroll, --adapt or both")
    parts = [people_in(source, channel) if source else {} for source in (enroll, adapt, test, dev)]
    (fold,) = _with_one_spelling([_Fold(*parts)])
    for option, source, people in (
        ("--enroll", enroll, fold.speech),
        ("--adapt", adapt, fold.singing),
    ):
        if people and (absent := sorted(fold.test.keys() - people.keys())):
            problem = f"has nothing from {absent[0]}, who is in the test set"
            raise UserError(f"{problem}; add them to {option}, or take them out of --test", source)
    return fold


def _with_one_spelling(folds: Iterable[_Fold]) -> list[_Fold]:
    """Call each person by their first spelling, as letter case and Unicode form make no other."""
    spellings: dict[str, str] = {}

    def respelt(people: People) -> People:
        merged: dict[str, list[Utterance]] = {}
        for name, clips in people.items():
            merged.setdefault(spellings.setdefault(name_key(name), name), []).extend(clips)
        return merged

    return [_Fold(*map(respelt, fold)) for fold in folds]


def _sets_of(fold: _Fold, draws: int, seed: str) -> dict[str, People]:
    """Name a fold's parts, and draw J clips of each person for each J that most of them have."""
    sets = {"dev": fold.dev, "speech": fold.speech, "singing_all": fold.singing, "test": fold.test}
    usual_count = median(map(len, fold.singing.values())) if fold.singing else 0
    for count in (count for count in CLIP_COUNTS if count <= usual_count):
        for draw in range(1, draws + 1):
            drawn = {}
            for name, clips in fold.singing.items():
                # Seeded by person, so that one person's draw does not depend on who else is there.
                rng = random.Random(f"{seed} {count} {draw} {name}")
                drawn[name] = rng.sample(clips, min(count, len(clips)))
            sets[f"singing_j{count}_draw{draw}"] = drawn
    return sets


def _as_directories(sets: Mapping[str, People], mixed: Mapping[Audio, Audio]) -> dict[str, DataDir]:
    """Make each set a subset of one pool, so that a clip has the same id in all of them."""
    clips = pool(sets.values())
    ids = {clip.audio: id_ for id_, clip in clips.utterances.items()}
    directories = {"clips": clips}
    for name, people in sets.items():
        directories[name] = clips.subset({ids[clip.audio] for clip in _clips(people)})
    if mixed:
        mixes = {}
        for solo, mix in mixed.items():
            mixes[ids[solo]] = replace(clips.utterances[ids[solo]], audio=mix)
        directories["mixed"] = clips.renamed(mixes)
    return directories


def _clips(people: People) -> Iterator[Utterance]:
    for clips in people.values():
        yield from clips


def _refuse_leaks(known: Iterable[People], tested: People) -> None:
    if not tested:
        return
    learned: dict[object, list[Utterance]] = {}
    for people in known:
        for clip in _clips(people):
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
    owners: dict[Audio, tuple[Utterance, str]] = {}
    for people in sets:
        for name, their_clips in people.items():
            for clip in their_clips:
                owners[clip.audio] = clip, name
    # The order of a set differs between processes, and would make the step look outdated.
    speakers = distinct_ids(sorted({name for _, name in owners.values()}), safe_speaker_id)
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
