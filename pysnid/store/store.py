"""A project's folder: decisions.json, the blobs in history/, and which files we wrote.

decisions.json holds all that cannot be made again, and saving it commits a change. What is bulky
and never changes lies in history/, each piece under the digest of its content: the analyses, the
versions that we wrote, and the decisions before and after each edit.
"""

import hashlib
import itertools
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pysnid.errors import UserError
from pysnid.formats.annotations.turns import TURNS
from pysnid.formats.files import DIGEST_LENGTH, digest, replacing, write_text
from pysnid.formats.recording_list import RECORDING_LIST
from pysnid.store import schema
from pysnid.store.decisions import Corrections, Decisions, ItemId, RecordingId, SingerId
from pysnid.store.folders import BOOKKEEPING, DECISIONS, TRACKS, Ledger, Spellings
from pysnid.store.publishing import Manners, SpentFiles, publishing
from pysnid.store.records import (
    HistoryStep,
    Hypothesis,
    Identity,
    Recording,
    SavedFile,
    Settings,
    SourceOptions,
)
from pysnid.timeline import Span, Voices

HISTORY = "history"
ITEMS, SINGERS, TRACK_LIST = "items.csv", "singers.csv", "tracks.csv"
TABLES = ("rttm", "rttm.names", TURNS, ITEMS, SINGERS, TRACK_LIST, RECORDING_LIST)
"""Programs and people find these by name, so once their edits are taken in they are updated."""
MOST_VERSIONS = 50
"""Of each recording's turns and items. An edit is recognised in any of so many."""
OLDER_COPY = (
    "%s: is an older copy, which lacks some of your later edits. Those edits still stand. To "
    "take one back, change the latest file, or undo it in the browser or with `pysnid undo`"
)
BEFORE_FORGETTING = (
    "%s: was written before a person was forgotten, so it is not read for %s. "
    "Make any edit again in the new file"
)

Value = TypeVar("Value")

logger = logging.getLogger(__name__)


class Store:
    """One project's state in memory. Nothing is written until `save` or `publishing`.

    Attributes
    ----------
    command
        The folder's owner.
    decisions
        What people have decided.
    sources
        The options of each source, by its path. The one that was given last comes last.
    recordings, identities
        Every recording and singer that the project has ever had.
    columns
        The headings that people have added to each table.
    undoable, redoable
        The history, with the next step to undo or redo last.
    edition
        Counts the changes to the list of items.
    singer_versions
        The blob of each list of singers that we wrote, the latest last.
    saved
        The files whose edits have been taken in, by name or, if they lie elsewhere, by path.
    files, earlier_files
        The digests of the files that we wrote and people may edit, and all that they ever had.
    erased_versions
        Those of the lists and turns that were dropped because they showed a forgotten person, and
        the digests of the files from elsewhere that named them.
    restricted_files
        The restricted time in each file that has been taken out of a night, by the file's content.
    news
        What has been taken in and is not saved yet, in words.
    """

    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.command = folder, command
        self.decisions, self.settings = Decisions(), Settings()
        self.sources: dict[str, SourceOptions] = {}
        self.recordings: dict[RecordingId, Recording] = {}
        self.identities: dict[SingerId, Identity] = {}
        self.columns: dict[str, list[str]] = {}
        self.undoable: list[HistoryStep] = []
        self.redoable: list[HistoryStep] = []
        self.edition, self.last_item = 0, 0
        self.singer_versions: dict[str, str] = {}
        self.saved: dict[str, SavedFile] = {}
        self.files: Ledger = {}
        self.earlier_files: list[str] = []
        self.erased_versions: list[str] = []
        self.restricted_files: dict[str, list[Span]] = {}
        self.news: list[str] = []
        self._unsaved_blobs: dict[str, bytes] = {}
        self._set_aside: list[str] = []
        self._read_hypothesis = lru_cache(maxsize=4)(self._hypothesis)

    @property
    def is_night(self) -> bool:
        return self.command == TRACKS

    @property
    def item_noun(self) -> str:
        """What a message calls an item."""
        return "song" if self.is_night else "item"

    def corrections(self, recording: Recording) -> Corrections:
        return self.decisions.corrections(recording.id)

    def members(self) -> list[Recording]:
        """List the recordings that are in the project now, in the order of their labels."""
        members = []
        for recording in self.recordings.values():
            if recording.source and not self.corrections(recording).is_removed:
                members.append(recording)
        return sorted(members, key=lambda recording: recording.label)

    def listed(self) -> list[Recording]:
        """List those of the members that have a result."""
        return [recording for recording in self.members() if self.has_blob(recording.hypothesis)]

    def transfers_after(self, recording: Recording) -> list[Recording]:
        """List the transfer that has replaced a recording, and any that replaced that in turn."""
        later: list[Recording] = []
        corrections = self.corrections(recording)
        while corrections.is_removed and corrections.replacement:
            successor = self.recordings[corrections.replacement.recording]
            if successor is recording or successor in later:
                break
            later.append(successor)
            corrections = self.corrections(successor)
        return later

    def has_items(self, recording: Recording) -> bool:
        """Whether its items are known. A result that was read from turns.tsv has only turns."""
        is_known = recording.analysed or recording.list_versions
        return bool(is_known) and self.has_blob(recording.hypothesis)

    def hypothesis(self, recording: Recording) -> Hypothesis:
        """Get its last analysis, which is empty if it has had none."""
        return self._read_hypothesis(recording.hypothesis)

    def new_singer(self, voices: Voices | None = None) -> SingerId:
        id_ = len(self.identities) + 1
        self.identities[id_] = Identity(voices)
        return id_

    def new_item(self) -> ItemId:
        self.last_item += 1
        return self.last_item

    # Blobs

    def put(self, codec: schema.Codec[Value], value: Value) -> str:
        """Keep a value in history/, and return its blob's name."""
        content = json.dumps(codec.write(value), default=float, separators=(",", ":")).encode()
        name = hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]
        self._unsaved_blobs[name] = content
        return name

    def get(self, codec: schema.Codec[Value], blob: str) -> Value | None:
        """Read a blob. A copy of the project may lack it, and then this gives None."""
        try:
            content = self._unsaved_blobs.get(blob) or self._blob_path(blob).read_bytes()
            return codec.read(json.loads(content))
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError):
            raise UserError("is damaged; delete it, and run again", self._blob_path(blob)) from None

    def has_blob(self, blob: str) -> bool:
        return bool(blob) and (blob in self._unsaved_blobs or self._blob_path(blob).is_file())

    def drop_unused_blobs(self) -> None:
        wanted = set(self.singer_versions.values())
        for recording in self.recordings.values():
            wanted.update([recording.hypothesis], recording.turn_versions.values())
            wanted.update(version.blob for version in recording.list_versions)
            wanted.update(recording.fact_versions.values())
        for step in (*self.undoable, *self.redoable):
            wanted.update([step.before, step.after])
        for file in self.saved.values():
            wanted.update(blob for _, blob in (*file.turns.values(), *file.rows.values()))
        for path in (self.folder / HISTORY).glob("[0-9a-f]" * DIGEST_LENGTH + ".json"):
            if path.stem not in wanted:
                path.unlink()

    # Loading and saving

    def load(self, stored: schema.Json) -> None:
        """Fill the store from the content of decisions.json."""
        decided = {key: stored[key] for key in ("singers", "recordings")}
        self.decisions = schema.DECISIONS.read(decided)
        self.columns = {table: list(headings) for table, headings in stored["columns"].items()}
        self.settings = schema.SETTINGS.read(stored["settings"])
        self.sources = schema.dict_of(str, schema.SOURCE_OPTIONS).read(stored["sources"])
        self.undoable = schema.HISTORY.read(stored["history"]["undo"])
        self.redoable = schema.HISTORY.read(stored["history"]["redo"])
        self.recordings = schema.dict_of(str, schema.RECORDING).read(stored["known_recordings"])
        self.identities = schema.dict_of(int, schema.IDENTITY).read(stored["known_singers"])
        self.saved = schema.dict_of(str, schema.SAVED_FILE).read(stored["saved_files"])
        ours = stored["bookkeeping"]
        self.edition, self.last_item = int(ours["edition"]), int(ours["last_item"])
        self.singer_versions = dict(ours["singer_versions"])
        self.files, self.earlier_files = dict(ours["files"]), list(ours["earlier_files"])
        self.erased_versions = list(ours.get("erased_versions", ()))
        self.restricted_files = schema.SPANS_BY_FILE.read(ours.get("restricted_files", {}))
        mentioned = set(self.decisions.singers)
        for corrections in self.decisions.recordings.values():
            mentioned.update(turn.singer for turn in corrections.held if turn.singer)
        if unknown := mentioned - self.identities.keys():
            raise ValueError(f"there is no singer {min(unknown)}")

    def save(self) -> None:
        """Commit. The same state leaves the file untouched."""
        for name, content in self._unsaved_blobs.items():
            if not self._blob_path(name).is_file():
                with replacing(self._blob_path(name)) as draft:
                    draft.write_bytes(content)
        self._unsaved_blobs.clear()
        for text in self._set_aside:
            names = (f"decisions.old{number}.json" for number in itertools.count(1))
            path = next(self.folder / name for name in names if not (self.folder / name).exists())
            write_text(path, text)
            self.news.append(f"This run starts afresh. The old decisions are in {path}")
        self._set_aside.clear()
        path, text = self.folder / DECISIONS, self._as_text()
        if not (path.is_file() and path.read_bytes() == text.encode()):
            with replacing(path) as draft, draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())  # Or else a power cut could leave an empty file.
        for line in self.news:
            logger.info("%s", line)
        self.news.clear()

    def set_aside(self) -> None:
        """Keep a copy of the decisions as they stand, before some of them are dropped."""
        self._set_aside.append(self._as_text())
        self.undoable, self.redoable = [], []

    # The files that people read and edit

    def digest_of_file(self, name: str) -> str:
        """Get the digest of a file in the folder, which is empty if there is no such file."""
        return file_digest(self.folder / name)

    def is_edited(self, name: str) -> bool:
        """Whether a file is neither as we last wrote it nor as we last read it."""
        if not (content := self.digest_of_file(name)):
            return False
        if name in self.saved:
            return content != self.saved[name].digest and content not in self.files.get(name, ())
        return content not in self.files.get(name, ())

    def has_any_output(self) -> bool:
        """Whether any file that we wrote is there. A backup of the decisions alone has none."""
        return any((self.folder / name).exists() for name in self.files)

    def is_earlier(self, name: str) -> bool:
        """Whether a file is, to the byte, one that we wrote here at some time."""
        return self.digest_of_file(name) in self.earlier_files

    def forget_save(self, key: str, recording: RecordingId, version: str) -> None:
        """Forget a person's save that has been undone, so that the list is as it was before."""
        if key in self.saved and self.saved[key].rows.get(recording, ("",))[0] == version:
            del self.saved[key].rows[recording]

    def free_names(self, names: Sequence[str]) -> list[str]:
        """Find the names that files of ours will get, where a person's files have their own."""
        spent = SpentFiles(self.folder, self._spent())
        return list(map(spent.free_name, names))

    @contextmanager
    def publishing(self, is_kept: Callable[[str], bool] = lambda name: False) -> Iterator[Path]:
        """Give a draft of the results, which takes the place of all our files that are not kept."""
        manners = Manners(lambda name: "/" not in name, is_kept, self._spent(), self._on_written)
        with publishing(self.folder, self.command, manners=manners) as draft:
            yield draft
            for name in TABLES:
                if name in self.saved and (draft / name).exists() and name not in self._ours():
                    self._keep_as_saved(name)

    def note_files(self, ledger: Ledger) -> None:
        """Remember the digests of what we have written at the top of the folder."""
        files = {name: digests for name, digests in ledger.items() if "/" not in name}
        written = Spellings(self.folder, files)
        for name, digests in self.files.items():
            # A file that a person has edited is no longer in the ledger, yet its edits still count.
            if name not in files and not written.of(name) and self.digest_of_file(name):
                files[name] = sorted({self.digest_of_file(name)}.intersection(digests))
        self.files = dict(sorted(files.items()))
        every = itertools.chain(self.earlier_files, *self.files.values())
        self.earlier_files = list(dict.fromkeys(every))

    def _ours(self) -> set[str]:
        return {name for name in TABLES if self.digest_of_file(name) in self.files.get(name, ())}

    def _spent(self) -> dict[str, Collection[str]]:
        """The digests with which each file holds nothing that replacing it would lose."""
        earlier = set(self.earlier_files)
        spent: dict[str, Collection[str]] = dict.fromkeys(self.files, earlier)
        for name in self.saved.keys() & TABLES:
            spent[name] = earlier | {self.saved[name].digest}
        return spent

    def _keep_as_saved(self, name: str) -> None:
        """For whatever else a person put in a table, such as a comment."""
        if self.erased_versions:  # It may be an older copy, which names the forgotten person.
            return
        ending = f".{name}" if name in ("rttm", ITEMS, RECORDING_LIST) else Path(name).suffix
        with suppress(FileNotFoundError):
            shutil.copyfile(self.folder / name, self.folder / BOOKKEEPING / f"saved{ending}")

    def _on_written(self, ledger: Ledger) -> None:
        self.note_files(ledger)
        for name in self.saved.keys() & ledger.keys():
            if ledger[name] == [self.digest_of_file(name)]:
                # It is ours again, but a spreadsheet that has it open goes on from these rows.
                rows = self.saved.pop(name).rows
                if rows and name in TABLES:
                    self.saved[name] = SavedFile(rows=rows)
        self.save()

    def _as_text(self) -> str:
        return schema.laid_out(
            {
                "format_version": schema.FORMAT_VERSION,
                "command": self.command,
                "singers": {},
                "recordings": {},
                **schema.DECISIONS.write(self.decisions),
                "columns": self.columns,
                "settings": schema.SETTINGS.write(self.settings),
                "sources": schema.dict_of(str, schema.SOURCE_OPTIONS).write(self.sources),
                "history": {
                    "undo": schema.HISTORY.write(self.undoable),
                    "redo": schema.HISTORY.write(self.redoable),
                },
                "known_recordings": schema.dict_of(str, schema.RECORDING).write(self.recordings),
                "known_singers": schema.dict_of(int, schema.IDENTITY).write(self.identities),
                "saved_files": schema.dict_of(str, schema.SAVED_FILE).write(self.saved),
                "bookkeeping": {
                    "edition": self.edition,
                    "last_item": self.last_item,
                    "singer_versions": self.singer_versions,
                    "files": self.files,
                    "earlier_files": self.earlier_files,
                    "erased_versions": self.erased_versions,
                    "restricted_files": schema.SPANS_BY_FILE.write(self.restricted_files),
                },
            }
        )

    def _blob_path(self, blob: str) -> Path:
        return self.folder / HISTORY / f"{os.path.basename(blob)}.json"  # noqa: PTH119

    def _hypothesis(self, blob: str) -> Hypothesis:
        return self.get(schema.HYPOTHESIS, blob) or Hypothesis()


def file_digest(path: Path) -> str:
    """Get a file's digest, or nothing if there is no such file. An old one is read only once."""
    try:
        status = path.stat()
        changed = max(status.st_mtime_ns, status.st_ctime_ns)
        if time.time_ns() - changed < _SETTLED:
            return digest(path)
        return _settled_digest(path, status.st_ino, status.st_size, changed)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return ""


_SETTLED = 3 * 10**9
"""Nanoseconds. A younger file might change again within one tick of its disk's clock."""


@lru_cache(maxsize=2**16)
def _settled_digest(path: Path, *status: int) -> str:
    return digest(path)
