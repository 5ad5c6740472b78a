"""What a few questions correct, when they are answered from the reference."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pysnid.diarization.questions import Query, Solos, excerpt
from pysnid.diarization.recall import using_cache
from pysnid.diarization.result import Answer
from pysnid.edits import SameSinger
from pysnid.items.item import Item
from pysnid.lab.benchmarks.harness import Figure, default_scorer
from pysnid.lab.benchmarks.items import listed_items
from pysnid.lab.benchmarks.night import grouped_rightly, matching_track
from pysnid.lab.benchmarks.tapes import Tape
from pysnid.metrics.der import ErrorTimes
from pysnid.project.project import Project
from pysnid.store.records import NIGHT
from pysnid.timeline import Span, Voices, crop

QUESTIONS, DRAWS = 3, 100

Chooser = Callable[[Solos, Sequence[Answer]], Query | None]


def on_tapes(name: str, tapes: Sequence[Tape]) -> Iterator[Figure]:
    rng = np.random.default_rng(0)

    def at_random(solos: Solos, _: Sequence[Answer]) -> Query:
        turns = [turn for turn in solos.turns if turn.voices is not Voices.GROUP]
        seconds = np.array([turn.duration for turn in turns])
        first, second = rng.choice(len(turns), 2, p=seconds / seconds.sum())
        return Query(0.0, excerpt([turns[first]]), excerpt([turns[second]]))

    def confusion(choose: Chooser, slip: float = 0.0) -> float:
        total = sum((_asked(tape, choose, slip, rng) for tape in tapes), ErrorTimes())
        return total.percent(total.confusion)

    def figure(what: str, value: float) -> Figure:
        return Figure(f"{name}: {what}", value, "%", "constructed")

    yield figure("confusion with no questions", before := confusion(lambda *_: None))
    yield figure(f"after up to {QUESTIONS} questions a recording", confusion(Solos.query))
    random = statistics.mean(confusion(at_random) for _ in range(DRAWS // 5))
    yield figure(f"after {QUESTIONS} random ones (mean of {DRAWS // 5})", random)
    slipped = [confusion(Solos.query, 0.1) for _ in range(DRAWS)]
    yield figure(f"with one answer in ten wrong (mean of {DRAWS})", statistics.mean(slipped))
    worse = 100 * statistics.mean(each > before for each in slipped)
    yield figure("of those draws, worse than with no questions", worse)


def _asked(tape: Tape, choose: Chooser, slip: float, rng: np.random.Generator) -> ErrorTimes:
    def singer(span: Span) -> str | None:
        heard = crop(tape.reference, [span])
        return max(heard, key=lambda turn: turn.duration).label if heard else None

    first = now = Solos(tape.features, tape.found, (), tape.method.scorer)
    answers: list[Answer] = []
    with using_cache(tape.memory):
        while len(answers) < QUESTIONS and (query := choose(now, answers)):
            one, other = singer(query.first), singer(query.second)
            same = (one == other) != (rng.random() < slip) if one and other else None
            answers.append(Answer(query.first, query.second, same))
            if (turns := first.heeding(answers)) != now.turns:
                now = replace(first, turns=turns)
    return tape.errors(now.turns)


def on_parties(data: Path) -> Iterator[Figure]:
    """Answer every question that is asked about each night."""
    before = after = num_songs = num_questions = 0
    for name, truth in listed_items(data / "parties" / "songs.csv").items():
        with TemporaryDirectory() as scratch:
            project = Project(Path(scratch), night=True)
            project.configure(voice_model=default_scorer().network)
            project.add(data / "parties" / f"{name}.opus")
            project.run()
            before += _grouped_rightly(project, truth)
            while question := project.question(NIGHT):
                one, other = (_singer_at(truth, span) for span in (question.first, question.second))
                same = one == other if one and other else None
                project.edit([SameSinger(NIGHT, question.first, question.second, same)])
                num_questions += 1
            after += _grouped_rightly(project, truth)
        num_songs += len(truth)
    yield Figure("parties: songs grouped rightly", before, f"of {num_songs}", "constructed")
    yield Figure(
        f"parties: after all {num_questions} questions", after, f"of {num_songs}", "constructed"
    )


def _singer_at(songs: Sequence[Item], span: Span) -> str | None:
    return next((song.credit for song in songs if song.start <= sum(span) / 2 < song.end), None)


def _grouped_rightly(project: Project, truth: Sequence[Item]) -> int:
    found, pairs = project.result(NIGHT).items, []
    for song in truth:
        if (index := matching_track(song.span, [track.span for track in found])) is not None:
            pairs.append((song, found[index]))
    return grouped_rightly(pairs)
