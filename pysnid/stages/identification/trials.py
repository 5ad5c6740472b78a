"""Verification trials from a corpus: across songs, and from speech to song."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

from pysnid.corpora.corpus import Corpus
from pysnid.corpora.layouts import by_song, read_singers, recognise_corpus
from pysnid.errors import UserError
from pysnid.formats.audio.media import is_recording
from pysnid.formats.kaldi.datadir import (
    DataDir,
    Utterance,
    is_data_dir,
    kaldi_ready,
    write_data_dir,
)
from pysnid.formats.kaldi.tables import Trial, write_trials
from pysnid.pipelines.identification import by_person
from pysnid.stages.identification.experiment import pool
from pysnid.stages.runner import Run
from pysnid.store.folders import check_inputs
from pysnid.store.sources import add_clips, open_clips, walk, with_person_ids

logger = logging.getLogger(__name__)


def open_trial_clips(sources: Sequence[Path], channel: int | None = None) -> DataDir:
    """All the clips at these paths, under the ids that `make_trials` gives them."""
    folder, corpus = sources[0], None
    if len(sources) == 1 and folder.is_dir() and not is_data_dir(folder):
        with suppress(UserError):  # A folder that only resembles a corpus is a plain folder.
            corpus = recognise_corpus(folder)
    if corpus is None:
        return open_clips(sources, channel)
    data = _clips_of(corpus)
    in_corpus = {clip.audio.location for clip in data.utterances.values()}
    others = []
    for found in walk(folder.absolute()):
        if found.path not in in_corpus and is_recording(found.path):
            others.append(found)
    return add_clips(data, others).on_channel(channel)


def _clips_of(corpus: Corpus) -> DataDir:
    """Its speech and its singing together."""
    data = pool(by_person(part) for part in (corpus.speech, corpus.singing))
    return with_person_ids(data) if corpus.has_person_folders else data


def make_trials(run: Run, corpus: Path, most: int = 20_000, seed: int = 0) -> None:
    """Write a data directory of all the clips, which also holds the lists of trials.

    A list has at `most` so many target trials, and as many nontarget ones.
    """
    if most < 1:
        raise UserError("--most takes a number from 1 up")
    check_inputs(run.out, [corpus])
    singers = read_singers(corpus)
    data = _listed_clips(corpus, run.out) if is_data_dir(corpus) else _clips_of(singers)
    pooled = {clip.audio: clip for clip in data.utterances.values()}
    spoken = [pooled[clip.audio] for clip in singers.speech.utterances.values()]
    songs: dict[Utterance, str] = {}
    for clips in singers.singing.by_speaker().values():
        for song in by_song(clips, singers.singing):
            for clip in song:
                songs[pooled[clip.audio]] = song[0].id

    def write(draft: Path) -> None:
        write_data_dir(replace(data, songs={clip.id: song for clip, song in songs.items()}), draft)
        if len(songs) == len(set(songs.values())) > 0:
            logger.warning(
                "%s: each clip is taken for a different song. If several are from one song, put "
                "them in a subfolder of their own, or list their songs in utt2song",
                corpus,
            )
        lists = {
            "trials_songs": ((a, b) for a, b in combinations(songs, 2) if songs[a] != songs[b]),
            "trials_speech": product(spoken, songs),
        }
        for name, pairs in lists.items():
            if trials := _draw_trials(pairs, most, seed):
                write_trials(draft / name, trials)
                targets = sum(bool(trial.is_target) for trial in trials)
                logger.info("%s: %d trials, %d target", run.out / name, len(trials), targets)
                if targets in (0, len(trials)):
                    logger.warning(
                        "%s: all its trials have one label, but an EER needs both target and "
                        "nontarget trials",
                        run.out / name,
                    )

    run.publish(write, (data, spoken, songs, most, seed))


def _listed_clips(folder: Path, out: Path) -> DataDir:
    """Open the clips of a data directory, which keep their ids if Kaldi accepts them."""
    listed = open_clips([folder])
    data = kaldi_ready(listed)
    if data.utterances.keys() != listed.utterances.keys():
        logger.warning(
            "%s: its ids do not sort as their speakers do, so the trials have new ones; "
            "give %s to embed and verify",
            folder,
            out,
        )
    return data


def _draw_trials(pairs: Iterable[tuple[Utterance, Utterance]], most: int, seed: int) -> list[Trial]:
    """Keep a reservoir for each label, since a large corpus has too many pairs to hold."""
    rng, seen = random.Random(seed), Counter[bool]()
    kept: dict[bool, list[Trial]] = {True: [], False: []}
    for one, other in pairs:
        is_target = one.speaker == other.speaker
        earlier = seen[is_target]
        seen[is_target] += 1
        place = earlier if earlier < most else rng.randint(0, earlier)
        if place < most:
            kept[is_target][place : place + 1] = [Trial(one.id, other.id, is_target)]
    return sorted([*kept[True], *kept[False]])
