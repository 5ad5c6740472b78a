"""What a few questions correct, and how long a person waits for the review page."""

import logging
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soundfile

from pysnid.app.edits import EditRequest
from pysnid.app.follower import QUIET
from pysnid.app.session import ReviewSession
from pysnid.app.views import View
from pysnid.arrays import SAMPLE_RATE
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.questions import Query, Solos, excerpt
from pysnid.diarization.recall import using_cache
from pysnid.diarization.result import Answer
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.lab.benchmarks.harness import Figure, default_scorer
from pysnid.lab.benchmarks.report import NO_BROWSER, USABLE, has_browser, open_browser
from pysnid.lab.benchmarks.tapes import Tape
from pysnid.metrics.der import ErrorTimes
from pysnid.project.project import Project
from pysnid.store import schema
from pysnid.timeline import Span, Voices, crop

QUESTIONS, DRAWS, RECORDINGS = 3, 100, 1000
SETTLING = 5
"""Seconds for a new server to load what the first edit needs, while a person listens."""

Chooser = Callable[[Solos, Sequence[Answer]], Query | None]

_TIME_EDIT = """async (edit) => {
    const started = performance.now();
    if (!(await send(edit, null, "Done"))) throw new Error($("#news").textContent);
    await new Promise(requestAnimationFrame);
    return (performance.now() - started) / 1000;
}"""

logger = logging.getLogger(__name__)


def measure(data: Path) -> Iterator[Figure]:
    tapes = _read(data / "tapes")
    yield from questions("tapes", tapes)
    yield from questions("turns/solo_eval", _read(data / "turns/solo_eval"))
    if not has_browser():
        logger.warning("the times in the browser %s", NO_BROWSER.replace("needs", "need"))
    with TemporaryDirectory() as scratch:
        yield from waits(tapes, Path(scratch))


def _read(folder: Path) -> list[Tape]:
    data = read_data_dir(folder)
    reference, uem = data.turns or {}, data.uem or {}
    clips = data.utterances.items()
    return [
        Tape(clip, DefaultDiarizer(scorer=default_scorer()), reference[id_], uem[id_], ())
        for id_, clip in clips
    ]


def questions(name: str, tapes: Sequence[Tape]) -> Iterator[Figure]:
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


def waits(tapes: Sequence[Tape], scratch: Path) -> Iterator[Figure]:
    """Each long tape is the nine, end to end."""
    for name, seconds in (("10 minutes", 600), ("2 hours", 7200)):
        tape, out = scratch / f"tape{seconds}.wav", scratch / str(seconds)
        _write_tape(tape, tapes, seconds)
        project = Project(out)
        project.configure(voice_model=default_scorer().network)
        project.add(tape)
        project.run()
        yield from _editing(name, out, tape.stem)
    yield from _opening(_multiplied(scratch / "600"))


def _write_tape(path: Path, tapes: Sequence[Tape], seconds: int) -> None:
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        for tape in [*tapes] * 3:
            if left := seconds * SAMPLE_RATE - file.frames:
                file.write(tape.clip.audio.read()[:left])


def _requests(view_now: Callable[[], View], share: float) -> Iterator[dict[str, Any]]:
    """Make one edit of each kind that relabels, on turns from a share of the way through."""
    turns = []
    for lane in view_now()["singers"]:
        if not lane["name"].startswith("group"):
            turns += [[start, end] for start, end, *_ in lane["turns"] if end - start > 3]
    turns.sort()
    chosen = [{"on": "segment", "span": span} for span in turns[int(share * len(turns)) :]]
    yield {"verb": "answer", "text": "different", "span": turns[0], "to": chosen[0]["span"]}
    yield {"verb": "mark", "text": "speech", **chosen[1]}
    yield {"verb": "mark", "text": "group", **chosen[2]}
    yield {"verb": "confirm", **chosen[3]}
    yield {"verb": "give", "singers": [f"Ana {share}"], **chosen[4]}
    yield {"verb": "name", "singer": view_now()["singers"][0]["singer"], "singers": [f"Bo {share}"]}
    yield {"verb": "undo"}


def _editing(name: str, out: Path, key: str) -> Iterator[Figure]:
    session, costs = ReviewSession(out), []
    view_now = partial(session.view, key)
    session.question(key)  # An answer follows a question, which has made the voiceprints for it.
    for request in _requests(view_now, 0.2):
        _wait_until_idle()
        view = view_now()  # As the page does when the files have followed.
        seen = view["history"] if request["verb"] == "undo" else view
        started = time.thread_time()
        session.edit(key, EditRequest.read(request | {"version": seen["version"]}))
        costs.append(time.thread_time() - started)
    session.close()
    for what, value in (("median", statistics.median(costs)), ("slowest", max(costs))):
        yield Figure(f"{name}: CPU time of the {what} edit", value, "s", "constructed")
    if not has_browser():
        return
    with _served(out) as address, open_browser() as browser, browser.new_page() as page:
        page.goto(address)
        page.wait_for_function(USABLE)
        page.wait_for_timeout(1000 * (QUIET + SETTLING))
        page.evaluate(f"request('questions/{key}')")
        requests = _requests(partial(page.evaluate, f"request('recordings/{key}')"), 0.6)
        times = [page.evaluate(_TIME_EDIT, request) for request in requests]
    yield Figure(f"{name}: from the slowest edit to the page", max(times), "s", "constructed")


def _wait_until_idle() -> None:
    """A person listens between edits. The files follow meanwhile, and the next edit reads them."""
    time.sleep(QUIET + 0.1)
    used = 0.0
    while time.process_time() - used > 0.01:
        used = time.process_time()
        time.sleep(0.2)


def _multiplied(out: Path) -> Path:
    """Only the store grows, since no other recording's files are read until it is chosen."""
    with Project(out).holding() as workspace:
        store = workspace.store
        (original,) = store.recordings.values()
        for number in range(1, RECORDINGS):
            # Each has an analysis of its own to be read, as in a real collection.
            hypothesis = replace(store.hypothesis(original), votes={0.0: number})
            copy = replace(original, id=f"z{number}", label=f"z{number}", applied="")
            copy.hypothesis = store.put(schema.HYPOTHESIS, hypothesis)
            copy.turn_versions = dict(list(original.turn_versions.items())[-1:])
            copy.list_versions = original.list_versions[-1:]
            store.recordings[copy.id] = copy
    return out


def _opening(out: Path) -> Iterator[Figure]:
    if not has_browser():
        return
    with open_browser() as browser, browser.new_page() as page, _served(out) as address:
        page.goto(address, wait_until="commit")
        seconds = float(page.wait_for_function(USABLE).json_value()) / 1000
    yield Figure(
        f"{RECORDINGS:,} recordings: from the address to a usable page", seconds, "s", "constructed"
    )


@contextmanager
def _served(out: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "pysnid", "review", str(out), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.kill()  # Its files need not follow.
