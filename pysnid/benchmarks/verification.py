"""The voice scorer alone: are two pieces of 8 s one singer?"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.benchmarks.figure import Figure
from pysnid.benchmarks.scorers import SHIPPED, Scorers
from pysnid.corpora.layouts import read_singers
from pysnid.formats.kaldi.trials import Trial
from pysnid.frontend.timbre import PITCH, Timbre, voiced_rows
from pysnid.pipelines.features import features_of
from pysnid.pipelines.identification import by_person
from pysnid.pipelines.verification import Verification, verify
from pysnid.simulate.tape import without_pauses

PIECE = 8 * SAMPLE_RATE
PIECES_EACH = 8
"""The most from one song."""
REGISTER = 0.5
"""Octaves."""

_MEASURES = {"EER": "%", "the larger error rate at its lowest": "%", "minDCF": "", "Cllr": "bits"}


class _Piece(NamedTuple):
    singer: str
    song: str
    place: int
    samples: Samples
    pitch: float
    """The median, in octaves."""


def measure(data: Path, scorers: Scorers = SHIPPED) -> Iterator[Figure]:
    """Impostors are of the same corpus, and sing within half an octave of the true singer."""
    found = defaultdict(list)
    for corpus, songs in songs_by_corpus(data):
        sung = {str(number): piece for number, piece in enumerate(_pieces(songs))}
        spoken = _speech(data / corpus if (data / corpus).is_dir() else data / "voices" / corpus)
        clips = {id_: piece.samples for id_, piece in sung.items()} | spoken
        scored = verify(
            {id_: (samples, SAMPLE_RATE) for id_, samples in clips.items()},
            [*_across_songs(sung), *_from_speech(spoken, sung)],
            scorer=scorers[corpus].model,
        )
        for task, is_spoken in (("across songs", False), ("from speech to song", True)):
            rows = [n for n, t in enumerate(scored.trials) if (t.enrolled in spoken) == is_spoken]
            own = Verification([scored.trials[n] for n in rows], scored.scores[rows]).detection
            if own:
                unrounded = 100 * np.maximum(*own.curve()).min()
                found[task].append((own.eer, unrounded, own.min_dcf(), own.cllr))
                trials = f"{len(own.targets)} target and {len(own.nontargets)} nontarget trials"
                yield Figure(f"{corpus}, {task}: EER of {trials}", own.eer, "%", "real")
    for task, each in found.items():
        means = np.mean(each, axis=0).tolist()
        for (name, unit), mean in zip(_MEASURES.items(), means, strict=True):
            yield Figure(f"Mean of {len(each)} corpora, {task}: {name}", mean, unit, "real")


def _pieces(songs: Iterable[tuple[str, str, Samples]]) -> Iterator[_Piece]:
    for singer, song, samples in songs:
        # Four of this singer's files are parts of one song.
        whole = "" if singer == "barbaros" and not song.endswith("5") else song
        for place, piece in enumerate(pieces_of(samples)):
            timbre = features_of((piece, SAMPLE_RATE), {"timbre": Timbre()})["timbre"]
            pitch = np.median(timbre[voiced_rows(timbre, np.arange(len(timbre))), PITCH])
            yield _Piece(singer, whole, place, piece, float(pitch))


def _speech(folder: Path) -> dict[str, Samples]:
    """The first of each person's speech, without its pauses."""
    people, most = by_person(read_singers(folder).speech), PIECES_EACH * PIECE
    return {
        name: np.concatenate([without_pauses(clip.audio.read()) for clip in clips])[:most]
        for name, clips in people.items()
    }


def _across_songs(pieces: Mapping[str, _Piece]) -> Iterator[Trial]:
    """Someone with only one song is tested on pieces of it that do not touch."""
    songs = Counter(singer for singer, _ in {piece[:2] for piece in pieces.values()})
    for (first, one), (second, other) in combinations(pieces.items(), 2):
        if one.singer != other.singer:
            if abs(one.pitch - other.pitch) < REGISTER:
                yield Trial(first, second, False)
        elif one.song != other.song or (songs[one.singer] == 1 and other.place - one.place > 1):
            yield Trial(first, second, True)


def _from_speech(speakers: Iterable[str], pieces: Mapping[str, _Piece]) -> Iterator[Trial]:
    for name in speakers:
        register = np.median([piece.pitch for piece in pieces.values() if piece.singer == name])
        for id_, piece in pieces.items():
            if piece.singer == name or abs(piece.pitch - register) < REGISTER:
                yield Trial(name, id_, piece.singer == name)


def pieces_of(song: Samples) -> list[Samples]:
    """Its first pieces, without its pauses. A last one counts if it is over half as long."""
    sung = without_pauses(song)
    pieces = (sung[at : at + PIECE] for at in range(0, PIECES_EACH * PIECE, PIECE))
    return [piece for piece in pieces if 2 * len(piece) > PIECE]


def songs_by_corpus(data: Path) -> Iterator[tuple[str, list[tuple[str, str, Samples]]]]:
    """Each song with its singer and its name. A song's clips are joined."""
    for folder in (data / "mir1k", data / "ravdess", *sorted((data / "voices").iterdir())):
        singing, songs = read_singers(folder).singing, defaultdict(list)
        for id_, clip in sorted(singing.utterances.items()):
            songs[singing.speaker_name(clip.speaker), singing.songs.get(id_, id_)].append(
                clip.audio.read()
            )
        yield folder.name, [(*key, np.concatenate(parts)) for key, parts in songs.items()]
