"""What a few questions correct, and how long a person waits for the application."""

import json
import logging
import shutil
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
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import soundfile

from pysnid.app.library import Library
from pysnid.app.requests import read_action
from pysnid.app.views import View
from pysnid.app.worker import QUIET
from pysnid.arrays import SAMPLE_RATE
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.lab.benchmarks import questions
from pysnid.lab.benchmarks.harness import Figure, default_scorer
from pysnid.lab.benchmarks.report import NO_BROWSER, has_browser, open_browser
from pysnid.lab.benchmarks.tapes import Tape
from pysnid.project.project import Project
from pysnid.store import schema

RECORDINGS = 1000
SETTLING = 5
"""Seconds for a new server to load what the first edit needs, while a person listens."""

_TIME_EDIT = """async ([key, action]) => {
    const { saveEdit } = await import("../../assets/edits.js");
    const started = performance.now();
    await saveEdit(() => action, "Done", key);
    await new Promise(requestAnimationFrame);
    return (performance.now() - started) / 1000;
}"""
_GET = "async (path) => (await fetch(path)).json()"
_IS_LISTED = "() => document.querySelector('#recordings a') && performance.now()"
_IS_DRAWN = """() => document.querySelector("#lanes canvas")
    && [...document.images].every((image) => image.complete)
    && performance.now()"""

logger = logging.getLogger(__name__)


def measure(data: Path) -> Iterator[Figure]:
    tapes = _read(data / "tapes")
    yield from questions.on_tapes("tapes", tapes)
    yield from questions.on_tapes("turns/solo_eval", _read(data / "turns/solo_eval"))
    yield from questions.on_parties(data)
    if not has_browser():
        logger.warning("the times in the browser %s", NO_BROWSER.replace("needs", "need"))
    with TemporaryDirectory() as scratch:
        yield from _waits(tapes, Path(scratch))
        yield from _during_analysis(data / "tapes/audio", Path(scratch, "600"))
        yield from _opening(_multiplied(Path(scratch, "600")))


def _read(folder: Path) -> list[Tape]:
    data = read_data_dir(folder)
    reference, uem = data.turns or {}, data.uem or {}
    clips = data.utterances.items()
    return [
        Tape(clip, DefaultDiarizer(scorer=default_scorer()), reference[id_], uem[id_], ())
        for id_, clip in clips
    ]


def _waits(tapes: Sequence[Tape], scratch: Path) -> Iterator[Figure]:
    """Each long tape is the nine, end to end."""
    for name, seconds in (("10 minutes", 600), ("2 hours", 7200)):
        tape, out = scratch / f"tape{seconds}.wav", scratch / str(seconds)
        _write_tape(tape, tapes, seconds)
        project = Project(out)
        project.configure(voice_model=default_scorer().network)
        project.add(tape)
        project.run()
        yield from _editing(name, out, tape.stem)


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
    session, costs = Library.of_project(out).session(out.name), []
    session.question(key)  # An answer follows a question, which has made the voiceprints for it.
    for request in _requests(partial(session.recording, key), 0.2):
        time.sleep(QUIET)  # A person listens between edits, and the files follow meanwhile.
        while session.state()["isBehind"]:
            time.sleep(0.1)
        view = session.recording(key)
        seen = session.overview()["history"] if request["verb"] == "undo" else view
        started = time.thread_time()
        session.edit(read_action(request | {"version": seen["version"]}), key)
        costs.append(time.thread_time() - started)
    session.close()
    for what, value in (("median", statistics.median(costs)), ("slowest", max(costs))):
        yield Figure(f"{name}: CPU time of the {what} edit", value, "s", "constructed")
    if not has_browser():
        return
    with _served(out) as address, open_browser() as browser, browser.new_page() as page:
        page.goto(f"{address}#edit/{key}")
        page.wait_for_function(_IS_DRAWN)
        page.wait_for_timeout(1000 * (QUIET + SETTLING))
        page.evaluate(_GET, f"questions/{key}")
        view_now, times = partial(page.evaluate, _GET, f"recordings/{key}"), []
        for request in _requests(view_now, 0.6):
            is_undo = request["verb"] == "undo"
            seen = page.evaluate(_GET, "overview")["history"] if is_undo else view_now()
            times.append(page.evaluate(_TIME_EDIT, [key, request | {"version": seen["version"]}]))
    yield Figure(f"{name}: from the slowest edit to the page", max(times), "s", "constructed")


def _during_analysis(source: Path, project: Path) -> Iterator[Figure]:
    """Add tapes to a copy of a project, and keep asking for what its pages show."""
    out = Path(shutil.copytree(project, project.with_name("growing")))
    with _served(out) as address:

        def ask(path: str, sent: object = None) -> Any:
            origin = f"http://{urlsplit(address).netloc}"
            body = None if sent is None else json.dumps(sent).encode()
            with build_opener(ProxyHandler({})).open(
                Request(address + path, body, {"Origin": origin})
            ) as answer:
                return json.load(answer)

        opened = f"recordings/{ask('overview')['recordings'][0]['key']}"
        ask(opened)
        time.sleep(QUIET + SETTLING)
        ask("sources", str(source.resolve()))
        times = []
        while any(job["task"] == "analyse" for job in ask("state")["jobs"]):
            for path in ("state", "overview", opened, "people"):
                started = time.perf_counter()
                ask(path)
                times.append(time.perf_counter() - started)
                time.sleep(0.05)
    for what, value in (("median", statistics.median(times)), ("slowest", max(times))):
        measure = f"while nine tapes are analysed: the {what} of {len(times)} answers"
        yield Figure(measure, 1000 * value, "ms", "constructed")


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
        listed = float(page.wait_for_function(_IS_LISTED).json_value())
        clicked = page.evaluate(
            "document.querySelector('#recordings a').click(), performance.now()"
        )
        drawn = float(page.wait_for_function(_IS_DRAWN).json_value())
    waits = {"the address to their list": listed, "a click to the editor": drawn - clicked}
    for what, milliseconds in waits.items():
        yield Figure(
            f"{RECORDINGS:,} recordings: from {what}", milliseconds / 1000, "s", "constructed"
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
