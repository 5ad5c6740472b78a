"""Files that a person drops on the page. They stream to a folder inside the project."""

import itertools
import shutil
import threading
import uuid
from collections.abc import AsyncIterator, Callable
from pathlib import Path, PurePosixPath

from starlette.concurrency import run_in_threadpool

from pysnid.app.adding import RECORDINGS
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.media import is_recording
from pysnid.formats.ids import safe_file_name
from pysnid.store.folders import CACHE, remove

LISTS, CLIPS = "lists", "clips"
LIMITS = {RECORDINGS: 200 * 10**9, LISTS: 50 * 10**6, CLIPS: 2 * 10**9}
"""The most bytes that one file of each kind may have."""
DEEPEST = 8
"""Folders. A file that lies deeper in a dropped folder keeps only the last so many."""
INCOMING = f"{CACHE}/incoming"


class Uploads:
    """Recordings and lists stay in the project. A clip is deleted as soon as it has been used.

    `add_recording` is given a recording that has arrived and a free place for it, and returns
    where the project has it then.
    """

    def __init__(self, project: Path, add_recording: Callable[[Path, Path], Path]) -> None:
        self._project, self._add_recording = project, add_recording
        self._received: dict[str, Path] = {}
        self._lock = threading.Lock()
        remove(project / INCOMING)

    def path_of(self, ticket: str) -> Path:
        if ticket not in self._received:
            raise UserError("that file is no longer here; choose it again")
        return self._received[ticket]

    def discard(self, ticket: str) -> None:
        self._received.pop(ticket, None)
        remove(self._project / INCOMING / ticket)

    async def receive(self, kind: str, name: str, size: int, chunks: AsyncIterator[bytes]) -> str:
        """Store a file, and return the ticket by which the page refers to it.

        `name` may have folders, as in "1987/side A.wav".
        """
        ticket, path = uuid.uuid4().hex, _safe_path(name)
        draft = self._project / INCOMING / ticket / path.name
        self._check_size(kind, path.name, size)
        draft.parent.mkdir(parents=True)
        try:
            with draft.open("wb") as file:
                async for chunk in chunks:
                    await run_in_threadpool(file.write, chunk)
                    if file.tell() > size:
                        raise UserError("is longer than the browser said; try again", path.name)
            self._received[ticket] = await run_in_threadpool(self._keep, kind, draft, path)
        finally:
            if self._received.get(ticket) != draft:
                remove(draft.parent)
        return ticket

    def _check_size(self, kind: str, name: str, size: int) -> None:
        if size > LIMITS[kind]:
            raise UserError(f"is larger than the limit of {LIMITS[kind] / 10**9:g} GB", name)
        if size > shutil.disk_usage(self._project).free:
            raise UserError("does not fit on the disk; make room, or choose its folder", name)

    def _keep(self, kind: str, draft: Path, path: PurePosixPath) -> Path:
        if kind != LISTS and not _can_be_heard(draft):
            raise UserError("is not a sound or video file that pysnid can read", path.name)
        if kind == CLIPS:
            return draft
        wanted = self._project / kind / path
        if not wanted.resolve().is_relative_to(self._project.resolve()):
            raise UserError("leads out of the project, so nothing is put there", wanted.parent)
        if kind == LISTS:  # A list is known by its path, so a newer one brings only its changes.
            wanted.parent.mkdir(parents=True, exist_ok=True)
            return draft.replace(wanted)
        numbered = (wanted.with_stem(f"{wanted.stem} ({n})") for n in itertools.count(2))
        places = itertools.chain([wanted], numbered)
        with self._lock:  # Two tabs may each bring a file of one name.
            return self._add_recording(draft, next(each for each in places if not each.exists()))


def _safe_path(name: str) -> PurePosixPath:
    *folders, file = name.split("/")
    stem, dot, suffix = file.rpartition(".")
    has_suffix = stem and suffix.isalnum() and len(suffix) < 8
    file = f"{safe_file_name(stem)}{dot}{suffix}" if has_suffix else safe_file_name(file)
    return PurePosixPath(*map(safe_file_name, folders[-DEEPEST:]), file)


def _can_be_heard(path: Path) -> bool:
    try:
        return is_recording(path) and bool(Audio(path).header())
    except UserError:
        return False
