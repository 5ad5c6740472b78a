"""What the commands show on stderr: notes, errors and progress."""

import logging
import sys
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

import typer

SECONDS_BETWEEN_LINES = 10


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            print(message, file=sys.stderr)
        elif message not in self._warned:  # A file may be read more than once.
            self._warned.add(message)
            print(f"warning: {message}", file=sys.stderr)


def show_notes() -> None:
    logger = logging.getLogger("pysnid")
    logger.handlers, logger.propagate = [_Notes()], False
    logger.setLevel(logging.INFO)


def show_error(error: object) -> None:
    print(f"error: {error}", file=sys.stderr)


def naming_option(message: str, words: Sequence[str], flags: Container[str]) -> str:
    """If a message is about a path that one of these options gave, put that option before it."""
    for word, following in zip_longest(words, words[1:], fillvalue=""):
        option, has_value, value = word.partition("=")
        path = Path(value if has_value else following)
        is_about = message.startswith((f"{path}: ", f"{path.absolute()}: "))
        if option.startswith("--") and is_about and option not in flags and option not in message:
            return f"{option} {message}"
    return message


@contextmanager
def carrying_on() -> Iterator[Callable[[object], None]]:
    """A place to report errors that do not stop the work. Any of them fails the command."""
    errors = set()

    def report(error: object) -> None:
        if str(error) not in errors:
            errors.add(str(error))
            show_error(error)

    yield report
    if errors:
        raise typer.Exit(1)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show how far a job of one stage has come."""
    with staged_progress() as tell:
        yield lambda done, total: tell((title, done, total))


@contextmanager
def staged_progress() -> Iterator[Callable[[tuple[str, int, int]], None]]:
    """A bar in a terminal, and a plain line now and then in a log. It takes a stage and counts."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        # Rich sends stdout through stderr while it draws, which is right only if both are shown.
        shown = sys.stdout.isatty()
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=shown) as bar:
            task = bar.add_task("", total=None)

            def move_bar(progress: tuple[str, int, int]) -> None:
                stage, done, total = progress
                bar.update(task, description=stage, completed=done, total=total)

            yield move_bar
        return

    last = time.monotonic()

    def write_line(progress: tuple[str, int, int]) -> None:
        nonlocal last
        stage, done, total = progress
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{stage}: {100 * done // max(total, 1)} %", file=sys.stderr)

    yield write_line
