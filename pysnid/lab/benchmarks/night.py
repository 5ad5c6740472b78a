"""`pysnid tracks` on whole nights: edges, names, groups and duets."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from pysnid.arrays import SAMPLE_RATE
from pysnid.corpora.corpus import Corpus
from pysnid.corpora.layouts import read_corpus
from pysnid.corpora.mixing import write_mixes
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.audio import Audio
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.frontend.base import extract
from pysnid.identification.model import Model
from pysnid.items.item import Item
from pysnid.lab.benchmarks.harness import SHIPPED, Figure, Scorers, new_model_method
from pysnid.pipelines.identification import enroll
from pysnid.pipelines.tracks import night_front_ends, songs_in
from pysnid.simulate.night_mixer import Line, NightSettings, mix_night
from pysnid.store.sources import find_audio
from pysnid.timeline import Span
from pysnid.voice.scorer import Scorer

TOLERANCE = 3.0
LINES_EACH = 4
CONDITIONS = {
    "voice alone": NightSettings(accompanied=False),
    "backing and a host": NightSettings(host=True),
    "backing, host, loudspeaker, room, AAC": NightSettings(host=True, phone=True),
}

Repertoire: TypeAlias = dict[tuple[str, int], list[Line]]
"""The lines of each song, by singer and song number."""


def measure(data: Path, scorers: Scorers = SHIPPED) -> Iterator[Figure]:
    songs, scorer = repertoire(read_corpus(data / "mir1k")), scorers["mir1k"]
    nights = {name: read_data_dir(data / "night" / name) for name in ("voice", "backing")}
    regulars = sorted({song.credit for song in _truth(nights["voice"])})
    others = sorted({singer for singer, _ in songs} - set(regulars))
    model = enrolled(songs, regulars, scorer)
    for name, night in nights.items():
        yield from _judge(f"night/{name}", night, model, scorer)
    with tempfile.TemporaryDirectory() as scratch:
        speech = [Audio(file.path).read() for file in find_audio(data / "speech")]
        for cast, known in (
            ("their singers", model),
            ("others", enrolled(songs, others, scorer)),
        ):
            for condition, settings in CONDITIONS.items():
                rng, folder = np.random.default_rng(0), Path(scratch, cast, condition)
                mix = mix_night(_programme(songs, [*known.singers], rng), speech, settings, rng)
                write_mixes([("night", mix)], folder, folder, ["m4a" if settings.phone else "wav"])
                name = f"mixed, {cast}, {condition}"
                yield from _judge(name, read_data_dir(folder), known, scorer)


def repertoire(corpus: Corpus) -> Repertoire:
    assert corpus.backing is not None
    songs: Repertoire = {}
    for id_, clip in corpus.singing.utterances.items():
        number = int(corpus.singing.songs[id_].rpartition("_")[2])
        line = Line(clip.speaker, clip.audio.read(), corpus.backing.utterances[id_].audio.read())
        songs.setdefault((clip.speaker, number), []).append(line)
    return songs


def enrolled(songs: Repertoire, singers: Sequence[str], scorer: Scorer) -> Model:
    """From the voice of each singer's first song, which no night holds."""
    clips = {name: [(line.voice, SAMPLE_RATE) for line in songs[name, 1]] for name in singers}
    return enroll(singing=clips, model=Model(new_model_method(scorer)))


def _programme(
    songs: Repertoire, singers: Sequence[str], rng: np.random.Generator
) -> list[list[Line]]:
    """Everyone's songs 2 and 3 as solos, and lines from 4 and 5 in duets with two of the others."""
    programme = [songs[name, number] for name in singers for number in (2, 3)]
    for one, other in zip(singers, [*singers[1:], singers[0]], strict=True):
        lines = [*chain(*zip(songs[one, 4][:LINES_EACH], songs[other, 5], strict=False))]
        # Both sing over one backing, or its changes would give the turns away.
        backing = np.concatenate([line.backing for line in songs[one, 4]])
        ends = np.cumsum([len(line.voice) for line in lines])
        shares = np.split(np.resize(backing, ends[-1]), ends[:-1])
        programme.append([Line(a.singer, a.voice, b) for a, b in zip(lines, shares, strict=True)])
    return [programme[index] for index in rng.permutation(len(programme))]


def _judge(name: str, night: DataDir, model: Model, scorer: Scorer) -> Iterator[Figure]:
    method = DefaultDiarizer(scorer=scorer)
    truth = _truth(night)
    features = extract(_audio(night).blocks(), night_front_ends(model, method))
    answers = songs_in(features, (), model, method), songs_in(features, method=method)
    spans = [song.span for song in answers[0]]
    matches = [matching_track(song.span, spans) for song in truth]
    named, grouped = (
        [
            (song, found[index])
            for song, index in zip(truth, matches, strict=True)
            if index is not None
        ]
        for found in answers
    )
    solos = sum(song.is_solo for song in truth)
    errors = [np.abs(np.subtract(song.span, found.span)).max() for song, found in named]
    right = [
        song
        for song, found in named
        if set(song.singers) == set(found.singers) and not found.is_in_doubt
    ]
    counts = {
        "both edges within 3 s": (sum(error <= TOLERANCE for error in errors), len(truth)),
        "extra tracks": (len(spans) - len(set(matches) - {None}), len(spans)),
        "solos named rightly": (sum(song.is_solo for song in right), solos),
        "solos grouped rightly with no model": (grouped_rightly(grouped), solos),
        "duets with both named": (sum(not song.is_solo for song in right), len(truth) - solos),
        "duets found with no model": (
            sum(not a.is_solo and not b.is_solo for a, b in grouped),
            len(truth) - solos,
        ),
    }
    for what, (count, total) in counts.items():
        if total:
            yield Figure(f"{name}: {what}", float(count), f"of {total}", "constructed")


def matching_track(song: Span, found: Sequence[Span]) -> int | None:
    """The track that is mostly this song, and holds most of it."""
    for index, track in enumerate(found):
        shared = min(song.end, track.end) - max(song.start, track.start)
        if shared > max(song.duration, track.duration) / 2:
            return index
    return None


def grouped_rightly(pairs: Sequence[tuple[Item, Item]]) -> int:
    """Solos whose label is their singer's, under the best one-to-one mapping."""
    counts = Counter((a.credit, b.credit) for a, b in pairs if a.is_solo and b.is_solo)
    singers, labels = ({pair[side] for pair in counts} for side in (0, 1))
    table = np.array([[counts[singer, label] for label in labels] for singer in singers], ndmin=2)
    return int(table[linear_sum_assignment(table, maximize=True)].sum())


def _truth(night: DataDir) -> list[Item]:
    singers: dict[Span, list[str]] = {}
    for turn in chain(*(night.turns or {}).values()):
        singers.setdefault(turn.span, []).append(turn.label)
    return [Item(*span).credited_to(tuple(names)) for span, names in singers.items()]


def _audio(night: DataDir) -> Audio:
    return next(iter(night.utterances.values())).audio
