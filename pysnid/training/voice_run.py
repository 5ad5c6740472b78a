"""From data directories to the voice network and the whitening, and the same for each fold."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from pysnid.arrays import Floats, Samples
from pysnid.corpora.sound_sets import read_sound_set
from pysnid.errors import UserError
from pysnid.frontend.whisper import Stem
from pysnid.simulate.tape import cut_phrases
from pysnid.sound.network import Voicing
from pysnid.store.publishing import publishing
from pysnid.training.cohort import fit_cohort
from pysnid.training.folds import folds_of
from pysnid.training.stem_whitening import fit_whitening
from pysnid.training.takes import Identity, Studio
from pysnid.training.voice_network import fit_network
from pysnid.voice.scorer import COHORT, NETWORK, WHITENING, Scorer

logger = logging.getLogger(__name__)


class VoiceSet(NamedTuple):
    folder: Path
    """A data directory with utt2sound. Its solos and speech are learned, over its instruments."""
    weight: float
    fold: int
    """The fold that leaves it out, or 0 for none."""


class _Audio(NamedTuple):
    voices: list[Samples]
    """Each person's phrases, end to end."""
    songs: list[list[Samples]]
    """Each singer's sung phrases."""
    tracks: list[Samples]


def train(sets: Sequence[VoiceSet], out: Path, steps: int, stem: Stem | None, seed: int) -> None:
    """Without a `stem`, the whitening is the one that ships."""
    torch.set_num_threads(1)  # So that the weights do not depend on the number of cores.
    torch.set_flush_denormal(True)
    with publishing(out, "pysnid voices train", [each.folder for each in sets]) as draft:
        read = {each: _read(each.folder) for each in sets}
        backing = [track for own in read.values() for track in own.tracks]
        studio = Studio(backing, np.random.default_rng(seed), rooms=min(steps, 200))
        people: dict[VoiceSet, list[Identity]] = {}
        moments: dict[VoiceSet, list[Floats]] = {}
        for each, (voices, _, _) in read.items():
            logger.info("Recording %d people of %s", len(voices), each.folder.name)
            people[each] = [one for voice in voices for one in studio.identities(voice)]
            moments[each] = [
                m for voice in voices if stem for m in studio.stem_moments(voice, stem)
            ]
        for name, fold in folds_of(each.fold for each in sets).items():
            kept = [each for each in sets if each.fold != fold]
            weights = np.array([e.weight / len(people[e]) for e in kept for _ in people[e]])
            if not len(weights):
                raise UserError(f"the network {name!r} has nobody to learn from")
            module = fit_network([one for e in kept for one in people[e]], weights, steps, seed)
            heard = [own for each in kept for own in moments[each]]
            whitening = fit_whitening(heard) if heard else Scorer().whisper_whitening
            cohort = fit_cohort([song for each in kept for song in read[each].songs], seed)
            (draft / name).mkdir()
            np.savez(draft / name / COHORT, allow_pickle=False, **cohort)
            np.savez(draft / name / NETWORK, allow_pickle=False, **module.export().layers)
            np.savez(draft / name / WHITENING, allow_pickle=False, **whitening._asdict())


def _read(folder: Path) -> _Audio:
    data, labels = read_sound_set(folder)
    audio = _Audio([], [], [])
    for clips in data.by_speaker().values():
        own = [(labels[clip.id].voicing, clip) for clip in clips]
        phrases = [
            (voicing, phrase)
            for voicing, clip in own
            if voicing in (Voicing.SOLO, Voicing.SPEECH)
            for phrase in cut_phrases(clip.audio.read())
        ]
        if phrases:
            audio.voices.append(np.concatenate([phrase for _, phrase in phrases]))
        if sung := [phrase for voicing, phrase in phrases if voicing is Voicing.SOLO]:
            audio.songs.append(sung)
        audio.tracks.extend(c.audio.read() for c in clips if labels[c.id] == (Voicing.NONE, True))
    return audio
