"""The voice scorer alone: are two pieces of 8 s one singer?"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.layouts import read_singers
from pysnid.formats.audio import Audio
from pysnid.formats.kaldi.tables import Trial
from pysnid.frontend.timbre import PITCH, Timbre, voiced_rows
from pysnid.lab.benchmarks.harness import SHIPPED, Figure, Scorers, share
from pysnid.metrics.detection import Detection
from pysnid.pipelines.features import features_of
from pysnid.pipelines.identification import by_person
from pysnid.pipelines.verification import Verification, verify
from pysnid.simulate.room import (
    at_level,
    by_telephone,
    from_db,
    in_measured_room,
    low_pass,
    rms,
    through_microphone,
)
from pysnid.simulate.tape import without_pauses
from pysnid.store.sources import find_audio

PIECE = 8 * SAMPLE_RATE
PIECES_EACH = 8
"""The most from one song."""
REGISTER = 0.5
"""Octaves."""

_AUDIO: dict[str, Literal["real", "constructed"]] = {
    "across songs": "real",
    "from speech to song": "real",
    "in other rooms": "constructed",
    "one side at 8 kHz": "constructed",
}
_MEASURES = {"the larger error rate at its lowest": "%", "minDCF": "", "Cllr": "bits"}


class Piece(NamedTuple):
    singer: str
    song: str
    place: int
    samples: Samples
    pitch: float
    """The median, in octaves."""


def measure(data: Path, scorers: Scorers = SHIPPED) -> Iterator[Figure]:
    """Impostors are of the same corpus, and sing within half an octave of the true singer."""
    rooms = [Audio(file.path).read() for file in find_audio(data / "rooms")]
    found: dict[str, list[Detection]] = defaultdict(list)
    for corpus, songs in songs_by_corpus(data):
        sung = {str(number): piece for number, piece in enumerate(_pieces(songs))}
        spoken = speech_of(data / corpus if (data / corpus).is_dir() else data / "voices" / corpus)
        clips = {id_: piece.samples for id_, piece in sung.items()} | spoken
        for id_, piece in sung.items():
            clips[f"room {id_}"] = in_its_room(piece, rooms)
            clips[f"phone {id_}"] = by_telephone(piece.samples)
        across = [*_across_songs(sung)]
        tasks = {
            "across songs": across,
            "from speech to song": [*_from_speech(spoken, sung)],
            "in other rooms": [Trial(f"room {a}", f"room {b}", label) for a, b, label in across],
            "one side at 8 kHz": [Trial(a, f"phone {b}", label) for a, b, label in across],
        }
        scorer = scorers[corpus]
        scored = verify(
            {id_: (samples, SAMPLE_RATE) for id_, samples in clips.items()},
            [trial for trials in tasks.values() for trial in trials],
            voice_model=scorer.network,
            scorer=scorer.model,
        )
        scores = dict(zip(scored.trials, scored.scores, strict=True))
        for task, trials in tasks.items():
            task_scores = np.array([scores[trial] for trial in trials])
            if detection := Verification(trials, task_scores).detection:
                found[task].append(detection)
                targets, nontargets = len(detection.targets), len(detection.nontargets)
                counts = f"{targets} target and {nontargets} nontarget trials"
                yield Figure(f"{corpus}, {task}: EER of {counts}", detection.eer, "%", _AUDIO[task])
    for task, detections in found.items():
        what = f"Mean of {len(detections)} corpora, {task}"
        # A corpus's trials share its few singers, so the interval resamples the corpora.
        yield share(f"{what}: EER", [(d.eer, 100) for d in detections], _AUDIO[task])
        rows = [(100 * np.maximum(*d.curve()).min(), d.min_dcf(), d.cllr) for d in detections]
        for (name, unit), mean in zip(_MEASURES.items(), np.mean(rows, 0).tolist(), strict=True):
            yield Figure(f"{what}: {name}", mean, unit, _AUDIO[task])


def in_its_room(piece: Piece, rooms: Sequence[Samples]) -> Samples:
    """Each song has its own measured room, equaliser, low-pass filter and level of hiss."""
    rng = np.random.default_rng(zlib.crc32(f"{piece.singer} {piece.song}".encode()))
    heard = in_measured_room(
        piece.samples, rooms[int(rng.integers(len(rooms)))], rng.uniform(-12, -5)
    )
    heard = low_pass(through_microphone(heard, 6, rng), rng.uniform(4500, 7500))
    level = rms(heard) * from_db(rng.uniform(-45, -30))
    return heard + at_level(np.random.default_rng(piece.place).standard_normal(len(heard)), level)


def _pieces(songs: Iterable[tuple[str, str, Samples]]) -> Iterator[Piece]:
    for singer, song, samples in songs:
        # Four of this singer's files are parts of one song.
        whole = "" if singer == "barbaros" and not song.endswith("5") else song
        for place, piece in enumerate(pieces_of(samples)):
            timbre = features_of((piece, SAMPLE_RATE), {"timbre": Timbre()})["timbre"]
            pitch = np.median(timbre[voiced_rows(timbre, np.arange(len(timbre))), PITCH])
            yield Piece(singer, whole, place, piece, float(pitch))


def speech_of(folder: Path) -> dict[str, Samples]:
    """The first of each person's speech, without its pauses."""
    people, most = by_person(read_singers(folder).speech), PIECES_EACH * PIECE
    return {
        name: np.concatenate([without_pauses(clip.audio.read()) for clip in clips])[:most]
        for name, clips in people.items()
    }


def _across_songs(pieces: Mapping[str, Piece]) -> Iterator[Trial]:
    """Someone with only one song is tested on pieces of it that do not touch."""
    songs = Counter(singer for singer, _ in {piece[:2] for piece in pieces.values()})
    for (first, one), (second, other) in combinations(pieces.items(), 2):
        if one.singer != other.singer:
            if abs(one.pitch - other.pitch) < REGISTER:
                yield Trial(first, second, False)
        elif one.song != other.song or (songs[one.singer] == 1 and other.place - one.place > 1):
            yield Trial(first, second, True)


def _from_speech(speakers: Iterable[str], pieces: Mapping[str, Piece]) -> Iterator[Trial]:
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
