"""Who sings when: error rates, singer counts, confidence, and learning from corrections."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from pysnid.arrays import SAMPLE_RATE
from pysnid.corpora.layouts import read_corpus
from pysnid.diarization.chunks import SearchSettings
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.method import Diarizer
from pysnid.diarization.paper import PaperDiarizer
from pysnid.diarization.result import Diarization
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.formats.rttm import read_rttm
from pysnid.frontend.base import Features
from pysnid.lab.benchmarks.harness import (
    Figure,
    default_scorer,
    error_rate,
    rate,
    read_night,
    share,
)
from pysnid.metrics.boundaries import compare_boundaries
from pysnid.metrics.der import ErrorTimes, compare
from pysnid.pipelines.diarization import (
    Hints,
    cluster_singers,
    detect_singing,
    diarize_features,
    segment_dcap,
)
from pysnid.pipelines.features import Clip, features_of
from pysnid.timeline import Span, Turn, subtract
from pysnid.voice.clustering import SingerCount

COLLAR = 0.25
PAPER = PaperDiarizer()


@cache
def _default() -> DefaultDiarizer:
    return DefaultDiarizer(scorer=default_scorer())


@dataclass(frozen=True)
class Tape:
    """A constructed recording, with what is known of it."""

    features: Features
    reference: Sequence[Turn]
    regions: Sequence[Span]
    scored: Sequence[Span]

    def errors(self, turns: Sequence[Turn]) -> ErrorTimes:
        return compare(self.reference, turns, self.scored, COLLAR).times


def measure(data: Path) -> Iterator[Figure]:
    for name in ("solo_eval", "field_eval"):
        yield from taking_turns(data / "turns" / name)
    yield from night(data)
    yield from soloists(data / "mir1k")
    yield from excerpts(data / "field_excerpts")


def taking_turns(folder: Path) -> Iterator[Figure]:
    """The two methods, then the default with one thing changed at a time."""
    tapes = list(_tapes(folder))

    def rates(system: str, found: Sequence[Sequence[Turn]]) -> Iterator[Figure]:
        pairs = list(zip(tapes, found, strict=True))
        yield error_rate(f"{folder.name}, {system}: DER", (t.errors(turns) for t, turns in pairs))
        edges = (compare_boundaries(tape.reference, turns) for tape, turns in pairs)
        parts = [(2 * count.matched, count.reference + count.hypothesis) for count in edges]
        yield share(f"{folder.name}, {system}: boundary F", parts, "constructed")

    for method in (PAPER, _default()):
        alone = [_diarize(method, tape.features) for tape in tapes]
        yield from rates(f"{method.name}, from the audio alone", alone)
        segmented = [_segment(method, tape.features, Hints(tape.regions)) for tape in tapes]
        given = [
            cluster_singers(method, tape.features, found, Hints()).singing
            for tape, found in zip(tapes, segmented, strict=True)
        ]
        yield from rates(f"{method.name}, regions given", given)

    for change, variant in _VARIANTS.items():
        if variant is not _told_the_count and not _default().scorer.is_builtin:
            continue  # A speaker network has only one start.
        changed = [
            variant(tape, found).singing for tape, found in zip(tapes, segmented, strict=True)
        ]
        yield from rates(f"default, regions given, {change}", changed)
        differences = [
            (tape.errors(turns).wrong - usual.wrong, usual.scored)
            for tape, turns, usual in zip(
                tapes, changed, map(Tape.errors, tapes, given), strict=True
            )
        ]
        yield share("Its DER less the default's", differences, "constructed")
    measured = f"{folder.name}, from the audio and each singer's first turn: DER on the rest"
    yield error_rate(measured, map(_errors_after_corrections, tapes))


def _without_dcap(tape: Tape, found: Diarization) -> Diarization:
    return cluster_singers(_default(), tape.features, replace(found, votes={}), Hints())


def _from_one_start(tape: Tape, found: Diarization) -> Diarization:
    method = replace(
        _default(), search=SearchSettings(piece_seconds=_default().search.piece_seconds[:1])
    )
    return cluster_singers(method, tape.features, replace(found, votes={}), Hints())


def _told_the_count(tape: Tape, found: Diarization) -> Diarization:
    count = _count(tape.reference)
    return cluster_singers(_default(), tape.features, found, Hints(count=SingerCount(count, count)))


_VARIANTS: dict[str, Callable[[Tape, Diarization], Diarization]] = {
    "without DCAP's start": _without_dcap,
    "from one start": _from_one_start,
    "told the count": _told_the_count,
}


def _errors_after_corrections(tape: Tape) -> ErrorTimes:
    firsts = {turn.label: replace(turn, checked=True) for turn in sorted(tape.reference)[::-1]}
    turns = _diarize(_default(), tape.features, Hints(corrections=[*firsts.values()]))
    rest = subtract(tape.scored, [turn.span for turn in firsts.values()])
    return replace(tape, scored=rest).errors(turns)


def night(data: Path) -> Iterator[Figure]:
    """From the audio alone. The reference counts a song's pauses as singing."""
    samples, (songs,) = read_night(data), read_rttm(data / "night/voice/rttm").values()
    for part, minutes in (
        ("first 8 min", 8),
        ("first 17 min", 17),
        ("first 26 min", 26),
        ("whole", 60),
    ):
        features = _features((samples[: minutes * 60 * SAMPLE_RATE], SAMPLE_RATE))
        turns = _diarize(_default(), features)
        error = _count(turns) - _count([song for song in songs if song.start < minutes * 60])
        yield Figure(f"night/voice, {part}: error in the count", error, "singers", "constructed")
    errors = compare(songs, turns, collar=COLLAR).times
    yield Figure("night/voice: confusion", errors.percent(errors.confusion), "%", "constructed")
    yield Figure("night/voice: missed", errors.percent(errors.missed), "%", "constructed")
    error = _count(_diarize(PAPER, features)) - _count(songs)
    yield Figure("night/voice, paper: error in the count", error, "singers", "constructed")


def soloists(folder: Path) -> Iterator[Figure]:
    """MIR-1K's voice channel, with all of a singer's songs joined."""
    counts = [
        _singers_in(
            (
                np.concatenate([c.audio.read() for c in sorted(clips, key=lambda c: c.id)]),
                SAMPLE_RATE,
            )
        )
        for clips in read_corpus(folder).singing.by_speaker().values()
    ]
    yield rate("MIR-1K, each singer's songs: exactly one singer", (count == 1 for count in counts))


def excerpts(folder: Path) -> Iterator[Figure]:
    files = {path.stem: path for path in folder.iterdir()}
    rows = list(csv.DictReader(read_text(folder / "labels.tsv").splitlines(), delimiter="\t"))
    solos = [_singers_in(files[row["song"]]) for row in rows if row["voices"] == "solo"]
    yield rate("field_excerpts, solo: exactly one singer", (count == 1 for count in solos))
    calls = [_singers_in(files[row["song"]]) for row in rows if row["call_response"] == "1"]
    measured = f"field_excerpts, {len(calls)} of call and response: two labels or more"
    yield Figure(measured, sum(count >= 2 for count in calls), "excerpts", "real")


def _tapes(folder: Path) -> Iterator[Tape]:
    directory, regions = read_data_dir(folder), read_rttm(folder / "regions.rttm")
    reference, uem = directory.turns or {}, directory.uem or {}
    for id_, tape in directory.utterances.items():
        yield Tape(_features(tape), reference[id_], [turn.span for turn in regions[id_]], uem[id_])


def _features(clip: Clip) -> Features:
    return features_of(clip, PAPER.front_ends() | _default().front_ends())


def _segment(method: Diarizer, features: Features, hints: Hints) -> Diarization:
    return segment_dcap(method, features, detect_singing(method, features, hints))


def _diarize(method: Diarizer, features: Features, hints: Hints | None = None) -> list[Turn]:
    return diarize_features(method, features, hints or Hints()).singing


def _singers_in(clip: Clip) -> int:
    return _count(_diarize(_default(), _features(clip)))


def _count(turns: Sequence[Turn]) -> int:
    return len({turn.label for turn in turns})
