"""What a few questions mend, and how long a person waits for the review page."""

import logging
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soundfile

from pysnid.app.desk import Act, View
from pysnid.app.follower import QUIET
from pysnid.app.opening import open_desk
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
from pysnid.stages.diarization.one_shot import Diarize
from pysnid.stages.runner import run_here
from pysnid.store.results import Results
from pysnid.timeline import Span, Voices, crop

QUESTIONS, DRAWS, RECORDINGS = 3, 100, 1000

Chooser = Callable[[Solos, Sequence[Answer]], Query | None]

_TIME_ACT = """async (act) => {
    const started = performance.now();
    if (!(await send(act, null, "Done"))) throw new Error($("#news").textContent);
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
        run_here(Diarize(data=tape, out=out, method=DefaultDiarizer(scorer=default_scorer())))
        yield from _acting(name, out, tape.stem)
    yield from _opening(_multiplied(scratch / "600"))


def _write_tape(path: Path, tapes: Sequence[Tape], seconds: int) -> None:
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        for tape in [*tapes] * 3:
            if left := seconds * SAMPLE_RATE - file.frames:
                file.write(tape.clip.audio.read()[:left])


def _acts(view: View, share: float) -> Iterator[dict[str, Any]]:
    """One of each kind that relabels, on turns from a share of the way through."""
    lanes = [lane for lane in view["singers"] if not lane["name"].startswith("group")]
    turns = sorted(t[:2] for lane in lanes for t in lane["turns"] if t[1] - t[0] > 3)
    spans = [{"on": "stretch", "span": span} for span in turns[int(share * len(turns)) :]]
    yield {"verb": "answer", "text": "different", "span": turns[0], "to": spans[0]["span"]}
    yield {"verb": "mark", "text": "speech", **spans[1]}
    yield {"verb": "mark", "text": "group", **spans[2]}
    yield {"verb": "confirm", **spans[3]}
    yield {"verb": "give", "text": f"Ana {share}", **spans[4]}
    yield {"verb": "name", "singer": f"Ana {share}", "text": f"Bo {share}"}
    yield {"verb": "undo"}


def _acting(name: str, out: Path, key: str) -> Iterator[Figure]:
    desk, costs = open_desk(out), []
    view = desk.view(key)
    time.sleep(QUIET + 1)
    desk.question(key)  # It waits until the recording has been gone through once.
    for act in _acts(view, 0.2):
        started = time.thread_time()
        view = desk.act(key, Act.read(act | {"version": view["version"]}))
        costs.append(time.thread_time() - started)
    desk.close()
    for what, value in (("median", statistics.median(costs)), ("slowest", max(costs))):
        yield Figure(f"{name}: CPU time of the {what} act", value, "s", "constructed")
    if has_browser():
        with _served(out) as address, open_browser() as browser, browser.new_page() as page:
            page.goto(address)
            page.wait_for_function(USABLE)
            page.wait_for_timeout(1000 * (QUIET + 1))
            page.evaluate(f"request('questions/{key}')")
            times = [page.evaluate(_TIME_ACT, act) for act in _acts(view, 0.6)]
        yield Figure(f"{name}: from the slowest act to the page", max(times), "s", "constructed")


def _multiplied(out: Path) -> Path:
    """Only the decisions grow, since no other recording's files are read until it is chosen."""
    results = Results.at(out)
    assert results
    known = results.decisions.recordings
    (own,) = known.values()
    latest = replace(own, versions={own.shown: own.versions[own.shown]})
    latest.lists = dict([*own.lists.items()][-1:])
    known |= {
        f"z{number}": replace(latest, file=f"z{number}.wav") for number in range(1, RECORDINGS)
    }
    results.save()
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
            process.terminate()
