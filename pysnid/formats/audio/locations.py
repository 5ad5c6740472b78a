"""Audio in a wav.scp that is not a plain file: an entry of an ark, or the output of a command.

These commands are the only thing in any input that is ever run.
"""

import atexit
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pysnid.errors import UserError
from pysnid.formats.audio.decoder import read_at, size_of, spliced

_idle: list[tuple[str, IO[bytes]]] = []
"""The latest outputs that nobody is reading, so that each segment need not run its command."""
_MAX_IDLE = 4
_lock = threading.Lock()


@dataclass(frozen=True)
class ArkEntry:
    """One WAV among the several in a Kaldi ark, as `wav-copy` writes them."""

    path: Path
    offset: int

    def __str__(self) -> str:
        return f"{self.path}:{self.offset}"

    def files(self) -> list[Path]:
        return [self.path]

    @contextmanager
    def output(self) -> Iterator[IO[bytes]]:
        """Open the WAV alone. Its header is all that says where the next one starts."""
        with self.path.open("rb") as file:
            size = size_of(file)
            head = read_at(file, min(self.offset, size), 12)
            if head[:4] != b"RIFF" or head[8:] != b"WAVE":
                message = "no WAV starts at this byte; was wav.scp written for another ark?"
                raise UserError(message, str(self))
            stated = int.from_bytes(head[4:8], "little")
            # A WAV that was streamed gives no size.
            end = min(self.offset + 8 + stated, size) if stated else size
            yield spliced(file, [range(self.offset, end)], str(self))


@dataclass(frozen=True)
class Command:
    """A shell command that writes audio to its standard output."""

    text: str
    """Without the final `|`."""

    def __str__(self) -> str:
        return f"{self.text} |"

    def files(self) -> list[Path]:
        """The existing files that the command mentions."""
        try:
            words = shlex.split(self.text)
        except ValueError:
            words = self.text.split()
        return [Path(word) for word in words if _is_file(word)]

    @contextmanager
    def output(self) -> Iterator[IO[bytes]]:
        """Run the command, or reuse a recent run, and give its output as a temporary file."""
        key = repr((self.text, Path.cwd(), [path.stat().st_ctime_ns for path in self.files()]))
        with _lock:
            if file := dict(_idle).get(key):
                _idle.remove((key, file))
        file = file or self._run()
        try:
            yield file
        finally:
            with _lock:
                _idle.append((key, file))
            _forget(keep=_MAX_IDLE)

    def _run(self) -> IO[bytes]:
        import subprocess
        import tempfile

        file = tempfile.TemporaryFile()  # noqa: SIM115  It outlives this call.
        ended = subprocess.run(
            self.text, shell=True, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE
        )
        if ended.returncode != 0:
            file.close()
            said = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            cause = f"the command failed with status {ended.returncode}: {said}"
            raise UserError(cause.removesuffix(": "), str(self))
        return file


@atexit.register
def _forget(keep: int = 0) -> None:
    with _lock:
        while len(_idle) > keep:
            _idle.pop(0)[1].close()


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:
        return False
