"""What the report of a 2-hour tape costs to write, to send and to open."""

import logging
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pysnid.formats.audio import Audio
from pysnid.lab.benchmarks.harness import Figure, read_night, write_tape
from pysnid.report.diarization import write_diarization_report
from pysnid.report.media import LISTENING_COPY, media_folder, write_media
from pysnid.report.page import PAGE
from pysnid.report.results import Recording
from pysnid.timeline import Turn

if TYPE_CHECKING:
    from playwright.sync_api import Browser

NO_BROWSER = "needs Playwright (in the test extra) and chromium on PATH"
QUIET_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
USABLE = """() => document.querySelector("#lanes canvas")
    && [...document.images].every((image) => image.complete)
    && document.querySelector("audio").readyState > 0
    && performance.now()"""

logger = logging.getLogger(__name__)


def measure(data: Path) -> Iterator[Figure]:
    """The tape is night/voice four times over, shown with a turn every few seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tape(Path(scratch, "tape.wav"), read_night(data), repeats=4)
        tape, draft = Audio(Path(scratch, "tape.wav")), Path(scratch, "out")
        media = media_folder(draft, "tape")
        started = time.process_time()
        write_media(tape.blocks(), media)
        write_diarization_report([_busy_recording(tape.duration())], draft)
        yield Figure("CPU time to write", time.process_time() - started, "s", "constructed")

        audio = (media / LISTENING_COPY).stat().st_size
        rest = sum(path.stat().st_size for path in draft.rglob("*") if path.is_file()) - audio
        yield Figure("Size without the audio", rest / 1e6, "MB", "constructed")
        yield Figure("Size of the listening copy", audio / 1e6, "MB", "constructed")

        if not has_browser():
            logger.warning("the time until the page is usable %s", NO_BROWSER)
            return
        with open_browser() as browser:
            seconds = statistics.median(_seconds_to_open(browser, draft / PAGE) for _ in range(5))
        yield Figure("Time until usable", seconds, "s", "constructed")


def has_browser() -> bool:
    return bool(find_spec("playwright") and shutil.which("chromium"))


@contextmanager
def open_browser(*flags: str) -> Iterator["Browser"]:
    """Headless Chromium that makes no connections of its own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        with playwright.chromium.launch(
            executable_path=program, args=[*QUIET_FLAGS, *flags]
        ) as browser:
            yield browser


def _seconds_to_open(browser: "Browser", page_file: Path) -> float:
    """Until the turns are drawn, the spectrogram has loaded and the audio can seek."""
    with browser.new_page() as page:
        page.goto(page_file.as_uri(), wait_until="commit")
        return float(page.wait_for_function(USABLE).json_value()) / 1000


def _busy_recording(duration: float) -> Recording:
    """Harder on the page than a real answer: short turns, votes, and a reference full of errors."""
    rng = np.random.default_rng(0)

    def turns() -> list[Turn]:
        return [
            Turn(start, start + rng.uniform(1, 3), f"s{rng.integers(6)}", confidence=rng.random())
            for start in range(0, int(duration) - 3, 3)
        ]

    found = turns()
    votes = {turn.start: int(rng.integers(15, 42)) for turn in found}
    return Recording("tape", "tape.wav", duration, found, votes, reference=turns())
