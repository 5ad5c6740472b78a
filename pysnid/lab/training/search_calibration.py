"""Fit the weights that turn a search's scores into likelihood ratios.

Usage: python -m pysnid.lab.training.search_calibration DATA CAMPPLUS OUT.json
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import SAMPLE_RATE, Floats, Mask, Samples
from pysnid.formats.audio import Audio
from pysnid.formats.files import write_text
from pysnid.lab.benchmarks.search import clips_of_students, fitted_students
from pysnid.lab.benchmarks.verification import (
    PIECE,
    Piece,
    in_its_room,
    pieces_of,
    songs_by_corpus,
    speech_of,
)
from pysnid.pipelines.features import features_of
from pysnid.simulate.room import by_telephone
from pysnid.store.sources import find_audio
from pysnid.voice.calibration import BIAS
from pysnid.voice.retrieval import Collection, VoiceVector, clip_vector, network_kind, pooled
from pysnid.voice.scorer import Scorer, clip_front_ends

MOST_SONGS = 4
"""Of each singer."""
PAIRINGS = (
    *(("clean", "clean"), ("room", "room"), ("clean", "room")),
    *(("speech", "clean"), ("speech", "room")),
    *(("telephone", "telephone"), ("telephone", "clean"), ("clean", "telephone")),
)
"""The conditions of the queries and of the collection."""


class Clip(NamedTuple):
    corpus: str
    singer: str
    song: str
    condition: str
    voice: VoiceVector


class Trials(NamedTuple):
    """Every query against every part of one collection. `prior` is its true log-odds."""

    features: dict[str, Floats]
    is_target: Mask
    prior: float


def fit(data: Path, network: str) -> dict[str, dict[str, float]]:
    """Fit the weights for the built-in network, and for a speaker network."""
    scorers = Scorer(network=network), Scorer()
    clips: dict[Scorer, list[Clip]] = {scorer: [] for scorer in scorers}
    for *about, pieces in _recordings(data):
        heard = [features_of((x, SAMPLE_RATE), clip_front_ends(scorers[0])) for x in pieces]
        for scorer in scorers:
            voices = [voice for each in heard if (voice := clip_vector(scorer, each))]
            if voices:
                corpus, singer, song, condition = map(str, about)
                clips[scorer].append(Clip(corpus, singer, song, condition, voices[0]))
            if len(voices) > 1:  # A whole item is longer than a clip.
                clips[scorer].append(clips[scorer][-1]._replace(voice=pooled(voices)))
    weights = {}
    for scorer in scorers:
        students = [clip for clip in clips[scorer] if clip.corpus == "students"]
        others = [clip for clip in clips[scorer] if clip.corpus != "students"]
        # The students are the only large group who sound alike, as an archive's singers do.
        halves = [list(_collections(each, scorer.is_builtin)) for each in (students, others)]
        weights[network_kind(scorer.is_builtin)] = _logistic_regression(halves)
    return weights


def _recordings(data: Path) -> Iterator[tuple[str, str, str, str, list[Samples]]]:
    """Give the corpus, the singer, the song and the condition of some pieces of audio."""
    rooms = [Audio(file.path).read() for file in find_audio(data / "rooms")]
    for corpus, songs in songs_by_corpus(data):
        num_songs: Counter[str] = Counter()
        for singer, song, samples in songs:
            num_songs[singer] += 1
            # This singer's first four files are parts of one song.
            is_repeat = singer == "barbaros" and song.endswith(("2", "3", "4"))
            if num_songs[singer] > MOST_SONGS or is_repeat:
                continue
            pieces = pieces_of(samples)[:3]
            in_room = []
            for place, piece in enumerate(pieces[:2]):
                in_room.append(in_its_room(Piece(singer, song, place, piece, 0.0), rooms))
            yield corpus, singer, song, "clean", pieces
            yield corpus, singer, song, "room", in_room
            yield corpus, singer, song, "telephone", list(map(by_telephone, pieces[:1]))
        folder = data / corpus if (data / corpus).is_dir() else data / "voices" / corpus
        for singer, speech in speech_of(folder).items():
            yield corpus, singer, "speech", "speech", [speech[: 2 * PIECE]]
    students = clips_of_students(data)
    for singer in fitted_students(students):
        for path in students[singer]:
            yield "students", singer, path.stem, "telephone", [Audio(path).read()]


def _collections(clips: Sequence[Clip], is_builtin: bool) -> Iterator[Trials]:
    """Search each corpus, and all of them together, in each pairing of conditions."""
    corpora = sorted({clip.corpus for clip in clips})
    groups = [[clip for clip in clips if clip.corpus == corpus] for corpus in corpora]
    if len(corpora) > 1:
        groups.append(list(clips))
    for group in groups:
        for query_condition, condition in PAIRINGS:
            for held_out in _folds(group, query_condition):
                queries: list[Clip] = []
                parts: dict[tuple[str, str], Clip] = {}
                for clip in group:
                    song = clip.singer, clip.song
                    if song in held_out:
                        queries += [clip] if clip.condition == query_condition else []
                    # A song is there once, short or long, or its copy would be its neighbour.
                    elif clip.condition == condition and (song not in parts or len(parts) % 2):
                        parts[song] = clip
                if parts and (trials := _trials(queries, list(parts.values()), is_builtin)):
                    yield trials


def _folds(clips: Sequence[Clip], condition: str) -> list[set[tuple[str, str]]]:
    """Each singer's first song, each one's second, and so on.

    A query must stay out of its collection, whose whitening would draw its neighbour closer.
    """
    songs = dict.fromkeys((clip.singer, clip.song) for clip in clips if clip.condition == condition)
    folds: dict[int, set[tuple[str, str]]] = defaultdict(set)
    num_songs: Counter[str] = Counter()
    for singer, song in songs:
        folds[num_songs[singer]].add((singer, song))
        num_songs[singer] += 1
    return list(folds.values())


def _trials(queries: Sequence[Clip], parts: Sequence[Clip], is_builtin: bool) -> Trials | None:
    collection = Collection.of([part.voice for part in parts], is_builtin)
    singers = np.array([part.singer for part in parts])
    columns: dict[str, list[Floats]] = {}
    targets = []
    for query in queries:
        targets.append(singers == query.singer)
        for name, values in collection.features(query.voice).items():
            columns.setdefault(name, []).append(np.broadcast_to(values, len(parts)))
    is_target = np.concatenate(targets)
    if is_target.all() or not is_target.any():
        return None
    features = {name: np.concatenate(values) for name, values in columns.items()}
    return Trials(features, is_target, float(scipy.special.logit(is_target.mean())))


def _logistic_regression(halves: Sequence[Sequence[Trials]]) -> dict[str, float]:
    """Each half counts the same. With each collection's prior given, the rest is a ratio."""
    names = list(halves[0][0].features)
    blocks = []
    for half in halves:
        num_targets = sum(trials.is_target.sum() for trials in half)
        for features, is_target, prior in half:
            constants = np.tile([1, prior, 1 / num_targets], (len(is_target), 1))
            blocks.append(
                np.column_stack([*map(features.__getitem__, names), constants, is_target])
            )
    table = np.concatenate(blocks)
    inputs, (priors, shares, labels) = table[:, :-3], table[:, -3:].T

    def cost(weights: Floats) -> tuple[float, Floats]:
        log_odds = inputs @ weights + priors
        losses = np.logaddexp(0, log_odds) - labels * log_odds
        return float(shares @ losses), (shares * (scipy.special.expit(log_odds) - labels)) @ inputs

    fitted = scipy.optimize.minimize(cost, np.zeros(len(names) + 1), jac=True).x
    return dict(zip([*names, BIAS], fitted.round(4).tolist(), strict=True))


if __name__ == "__main__":
    data_folder, campplus, out = sys.argv[1:]
    fitted_weights = fit(Path(data_folder), campplus)
    write_text(Path(out), json.dumps(fitted_weights, indent=1, sort_keys=True) + "\n")
