"""Whole tapes: who sings when, on copies, across tapes, after corrections, and how surely."""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.method import Diarizer
from pysnid.diarization.paper import PaperDiarizer
from pysnid.diarization.recall import ResultCache, using_cache
from pysnid.diarization.tuning import COLLAR, Example, tune
from pysnid.formats.audio import Audio
from pysnid.formats.audio.writing import encode
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.datadir import Utterance, read_data_dir
from pysnid.frontend.base import Features
from pysnid.lab.benchmarks.harness import SHIPPED, Figure, Scorers, error_rate, rate, share
from pysnid.lab.benchmarks.verification import songs_by_corpus
from pysnid.metrics.der import ErrorTimes, compare, rightness
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.pipelines.features import Clip, features_of
from pysnid.pipelines.linking import link_turns, voiceprints
from pysnid.simulate.room import from_db
from pysnid.timeline import Span, Turn, crop, intersect, subtract, total_seconds
from pysnid.voice.scorer import Scorer

DELAY = 0.3


@dataclass(frozen=True)
class Tape:
    clip: Utterance
    method: Diarizer
    reference: Sequence[Turn]
    scored: Sequence[Span]
    items: Sequence[Turn]
    """The solo songs, labelled with their singers."""

    @cached_property
    def features(self) -> Features:
        return features_of(self.clip, self.method.front_ends())

    @cached_property
    def memory(self) -> ResultCache:
        return {}

    @cached_property
    def found(self) -> list[Turn]:
        return self.given([])

    def given(self, corrections: Sequence[Turn]) -> list[Turn]:
        with using_cache(self.memory):
            hints = Hints(corrections=corrections)
            return diarize_features(self.method, self.features, hints).singing

    def errors(self, turns: Sequence[Turn], without: Iterable[Turn] = ()) -> ErrorTimes:
        scored = subtract(self.scored, (turn.span for turn in without))
        return compare(self.reference, turns, scored, COLLAR).times


def measure(data: Path, scorers: Scorers = SHIPPED) -> Iterator[Figure]:
    tapes = _read(data, "tapes", scorers)
    yield from _rates("tapes", tapes)
    turns = {name: _read(data, f"turns/{name}", scorers) for name in ("solo_eval", "field_eval")}
    for name, hypotheses in turns.items():
        yield from _rates(name, hypotheses)
    yield _confidence([*tapes, *turns["solo_eval"], *turns["field_eval"]])
    yield from _corrections(tapes)
    # The singers who are on several tapes are all MIR-1K's.
    yield from _linking(tapes, scorers["mir1k"])
    yield from _copies(tapes)
    yield from _whole_songs(data, scorers)
    if scorers is SHIPPED:
        dev = [t for name in ("solo", "field") for t in _read(data, f"turns/{name}_dev", scorers)]
        paper, _ = tune(PaperDiarizer(), [Example(t.features, t.reference, t.scored) for t in dev])
        yield from _rates(
            "tapes, paper's method tuned on turns/*_dev", [replace(t, method=paper) for t in tapes]
        )


def _rates(name: str, tapes: Sequence[Tape]) -> Iterator[Figure]:
    errors = [tape.errors(tape.found) for tape in tapes]
    yield error_rate(f"{name}: DER", errors)
    yield share(f"{name}: confusion", [(e.confusion, e.scored) for e in errors], "constructed")
    exact = sum(_count(tape.found) == _count(tape.reference) for tape in tapes)
    yield Figure(f"{name}: exact count, groups included", exact, f"of {len(tapes)}", "constructed")


def _confidence(tapes: Sequence[Tape]) -> Figure:
    """The expected calibration error, over ten equal bins and weighted by time."""
    gaps, total = np.zeros(10), 0.0
    for tape in tapes:
        for turn, right in zip(tape.found, rightness(tape.reference, tape.found), strict=True):
            stated = turn.confidence or 0.0
            gaps[min(int(10 * stated), 9)] += turn.duration * (stated - right)
            total += turn.duration
    gap = float(100 * np.abs(gaps).sum() / total)
    return Figure(
        "tapes and turns/*_eval: stated confidence against the share right", gap, "%", "constructed"
    )


def _corrections(tapes: Sequence[Tape]) -> Iterator[Figure]:
    """Each singer's first item is named. Then one later item gets another singer's name too."""
    named, misnamed = [], []
    for tape in tapes:
        firsts = [*{item.label: item for item in reversed(tape.items)}.values()]
        told = [replace(t, checked=True) for t in crop(tape.reference, [i.span for i in firsts])]
        named.append(tape.errors(tape.given(told), without=firsts))
        later = next((item for item in tape.items if item not in firsts), None)
        if later and (other := next((i.label for i in firsts if i.label != later.label), None)):
            slip = Turn(later.start, later.start + 15, other, checked=True)
            misnamed.append(tape.errors(tape.given([*told, slip]), without=[*firsts, slip]))
    for what, errors in (
        ("one item of each singer is named", named),
        ("15 s is misnamed too", misnamed),
    ):
        parts = [(times.confusion, times.scored) for times in errors]
        yield share(f"tapes: confusion on the rest, after {what}", parts, "constructed")


def _linking(tapes: Sequence[Tape], scorer: Scorer) -> Iterator[Figure]:
    heard = [(t.clip.id, t.found, voiceprints(t.features, t.found, scorer)) for t in tapes]
    linked, cells = link_turns(heard, scorer), defaultdict[tuple[str, str], float](float)
    for tape in tapes:
        for turn in linked[tape.clip.id]:
            for item in tape.items:
                cells[turn.label, item.label] += total_seconds(intersect([turn.span], [item.span]))
    for side, what in enumerate(
        ("a label's time that is its main singer's", "a singer's time under their main label")
    ):
        rows: dict[str, list[float]] = {}
        for key, seconds in cells.items():
            rows.setdefault(key[side], []).append(seconds)
        parts = sorted((max(row), sum(row)) for row in rows.values() if sum(row))
        yield share(f"tapes, linked: {what}", parts, "constructed")


def _copies(tapes: Sequence[Tape]) -> Iterator[Figure]:
    copiers: dict[str, Callable[[Samples], Samples]] = {
        "MP3 at 64 kbit/s": lambda samples: _coded(samples, "mp3", "libmp3lame"),
        "AAC": lambda samples: _coded(samples, "m4a", "aac"),
        "12 dB down": lambda samples: np.ldexp(np.round(samples * from_db(-12) * 2**15), -15),
        f"{DELAY} s later": lambda samples: np.pad(samples, (round(DELAY * SAMPLE_RATE), 0)),
    }
    counts, errors = [], []
    for tape in tapes:
        original = tape.clip.audio.read()
        for name, copy in copiers.items():
            late = DELAY * name.endswith("later")
            turns = _diarized(tape.method, (copy(original), SAMPLE_RATE))
            turns = [replace(turn, start=turn.start - late, end=turn.end - late) for turn in turns]
            counts.append(_count(turns) == _count(tape.found))
            errors.append(compare(tape.found, turns, tape.scored, COLLAR).times)
    what = f"tapes as {', '.join(copiers)}"
    yield replace(rate(f"{what}: the same count", counts), audio="constructed")
    yield error_rate(f"{what}: DER against the original's result", errors)


def _whole_songs(data: Path, scorers: Scorers) -> Iterator[Figure]:
    """The choir's microphones hear the neighbours, and RAVDESS has no whole song."""
    counts = Counter[bool]()
    for corpus, songs in songs_by_corpus(data):
        if corpus not in ("csd", "ravdess"):
            method = DefaultDiarizer(scorer=scorers[corpus])
            counts.update(
                _count(_diarized(method, (song, SAMPLE_RATE))) == 1 for _, _, song in songs
            )
    yield rate("voices/ and MIR-1K: a soloist's whole song is one singer", counts.elements())


def _read(data: Path, name: str, scorers: Scorers) -> list[Tape]:
    folder, items = data / name, defaultdict(list)
    directory = read_data_dir(folder)
    reference, uem = directory.turns or {}, directory.uem or {}
    if (folder / "items.csv").exists():
        for row in csv.DictReader(read_text(folder / "items.csv").splitlines()):
            if row["kind"] == "solo":
                items[row["recording"]].append(
                    Turn(float(row["start"]), float(row["end"]), row["singer"])
                )
    return [
        Tape(
            clip,
            DefaultDiarizer(scorer=scorers.for_soloists(reference[id_], data)),
            reference[id_],
            uem[id_],
            items[id_],
        )
        for id_, clip in directory.utterances.items()
    ]


def _coded(samples: Samples, suffix: str, codec: str) -> Samples:
    with TemporaryDirectory() as scratch:
        path, options = (
            Path(scratch, f"copy.{suffix}"),
            {"aac_coder": "fast"} if codec == "aac" else {},
        )
        encode(np.array_split(samples, 500), path, codec=codec, bit_rate=64_000, options=options)
        return Audio(path).read()


def _diarized(method: Diarizer, clip: Clip) -> list[Turn]:
    return diarize_features(method, features_of(clip, method.front_ends()), Hints()).singing


def _count(turns: Sequence[Turn]) -> int:
    return len({turn.label for turn in turns})
