"""The one cache. It holds only what can be computed again, and any part of it may be deleted.

A key covers the audio, the settings, the weights and the version of the computation. The code
itself is no part of a key, so a changed comment throws nothing away.
"""

import json
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pysnid.formats.files import digest_of, write_text
from pysnid.store.folders import remove

VERSIONS = {
    # Each front end has the name of its class, and depends on decoding too.
    "decoding": 1,
    "Fbank": 1,
    "Harmonics": 1,
    "Mfcc": 1,
    "Music": 1,
    "SoundNetwork": 1,
    "Timbre": 1,
    "diarization": 3,
    "identification": 1,
    "index": 1,
    "media": 2,
    "simulation": 1,
    "voiceprints": 2,
}
"""Raise a number when that computation gives other results. One that is not listed is at 1.

tests/store/test_cache.py holds known outputs, and fails if they change while the number does not.
"""

_CONTENTS = "contents.json"


def version_of(computation: str) -> int:
    return VERSIONS.get(computation, 1)


@dataclass(frozen=True)
class Cache:
    """A folder with a subfolder for each owner, such as a recording."""

    folder: Path

    def entry(self, owner: str, kind: str, *inputs: object) -> "Entry":
        """Find the place of one result.

        Parameters
        ----------
        owner
            What the result is about.
        kind
            What it is. An owner keeps only its latest result of each kind.
        inputs
            All that the result depends on, as values whose repr says all there is to them.
        """
        name = f"{digest_of(kind)}-{digest_of(*inputs)}"
        return Entry(self.folder.absolute() / digest_of(owner) / name)

    def prune(self, owners: Collection[str]) -> None:
        """Remove the results of all other owners, and those that earlier releases left."""
        wanted = {digest_of(owner) for owner in owners}
        for path in self.folder.glob("[0-9a-f]" * len(digest_of()) + "*"):
            if path.name not in wanted:
                remove(path)


@dataclass(frozen=True)
class Entry:
    """One result: a folder at `path`, or a single file that has that path and a suffix."""

    path: Path

    def files(self) -> list[Path] | None:
        """List the folder's files, or give None if it is missing or any of them is."""
        try:
            sizes = json.loads((self.path / _CONTENTS).read_bytes())
            # A cluster's purge of old files leaves their folders behind.
            if all((self.path / name).stat().st_size == size for name, size in sizes.items()):
                return [self.path / name for name in sizes]
        except (OSError, ValueError, AttributeError):
            pass
        return None

    def is_whole(self) -> bool:
        return self.files() is not None

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Give a draft, which becomes the folder. Several jobs may write one entry at once."""
        draft = self.path.with_name(f".{uuid.uuid4().hex}.part.folder")
        draft.mkdir(parents=True)
        try:
            yield draft
            sizes = {}
            for file in sorted(draft.rglob("*")):
                if file.is_file():
                    sizes[file.relative_to(draft).as_posix()] = file.stat().st_size
            write_text(draft / _CONTENTS, json.dumps(sizes))
            if not self.is_whole():
                remove(self.path)
                try:
                    draft.rename(self.path)
                except OSError:
                    if not self.is_whole():  # If it is, another job has just finished it.
                        raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def drop_older(self) -> None:
        """Remove the owner's other results of this kind, and the drafts of runs that stopped."""
        kind = self.path.name.partition("-")[0]
        written = 0
        for other in self.path.parent.glob(f"{kind}-*"):
            with suppress(FileNotFoundError):
                if other.name.partition(".")[0] == self.path.name:
                    written = other.stat().st_mtime_ns
                else:
                    remove(other)
        for draft in self.path.parent.glob(".*.part.*"):
            with suppress(FileNotFoundError):
                if written - draft.stat().st_mtime_ns > _ABANDONED:
                    remove(draft)


_ABANDONED = 24 * 3600 * 10**9
"""Nanoseconds. Nobody is still working on a draft that has been untouched for a day."""
