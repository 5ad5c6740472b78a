"""Verification trials from a corpus: across songs, and from speech to song."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from pathlib import Path

from pysnid.corpora.labelled import by_song
from pysnid.corpora.layouts import read_singers
from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import DataDir, Utterance, write_data_dir
from pysnid.formats.kaldi.trials import Trial, write_trials
from pysnid.pipelines.identification import by_person
from pysnid.stages.identification.experiment import pool
from pysnid.stages.runner import Step
from pysnid.store.code import METHODS
from pysnid.store.folders import check_inputs

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class MakeTrials(Step):
    """A data directory of all the clips, which also holds the lists of trials."""

    unaffected_by = METHODS

    corpus: Path
    most: int = 20_000
    """Of each label in a list."""
    seed: int = 0

    @cached_property
    def parts(self) -> tuple[DataDir, list[Utterance], dict[Utterance, str]]:
        """All the clips, the spoken ones, and the song of each sung one."""
        corpus = read_singers(self.corpus)
        data = pool(by_person(part) for part in (corpus.speech, corpus.singing))
        pooled = {clip.audio: clip for clip in data.utterances.values()}
        songs = {
            pooled[clip.audio]: song[0].id
            for clips in corpus.singing.by_speaker().values()
            for song in by_song(clips, corpus.singing)
            for clip in song
        }
        return data, [pooled[clip.audio] for clip in corpus.speech.utterances.values()], songs

    def prepare(self) -> None:
        if self.most < 1:
            raise UserError("--most takes a number from 1 up")
        check_inputs(self.out, [self.corpus])

    def inputs(self) -> object:
        return self.parts, self.most, self.seed

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        data, spoken, songs = self.parts
        write_data_dir(replace(data, songs={clip.id: song for clip, song in songs.items()}), draft)
        if len(songs) == len({*songs.values()}) > 0:
            note = "%s: each clip is taken for a song; if several are from one, say so in utt2song"
            logger.warning(note, self.corpus)
        lists = {
            "trials_songs": ((a, b) for a, b in combinations(songs, 2) if songs[a] != songs[b]),
            "trials_speech": product(spoken, songs),
        }
        for name, pairs in lists.items():
            if trials := self._drawn(pairs):
                write_trials(draft / name, trials)
                targets = sum(bool(trial.is_target) for trial in trials)
                logger.info("%s: %d trials, %d target", self.out / name, len(trials), targets)
                if targets in (0, len(trials)):
                    logger.warning("%s: has only one label, so gives no EER", self.out / name)

    def _drawn(self, pairs: Iterable[tuple[Utterance, Utterance]]) -> list[Trial]:
        """A reservoir for each label, since a large corpus has too many pairs to hold."""
        rng, seen = random.Random(self.seed), Counter[bool]()
        kept: dict[bool, list[Trial]] = {True: [], False: []}
        for one, other in pairs:
            is_target = one.speaker == other.speaker
            earlier = seen[is_target]
            seen[is_target] += 1
            place = earlier if earlier < self.most else rng.randint(0, earlier)
            if place < self.most:
                kept[is_target][place : place + 1] = [Trial(one.id, other.id, is_target)]
        return sorted([*kept[True], *kept[False]])
