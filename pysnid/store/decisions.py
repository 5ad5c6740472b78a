"""decisions.json: all that people have decided in an output folder, and what we showed them.

What we showed is kept because only a difference from it is a person's edit.
"""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pysnid.errors import UserError
from pysnid.formats.annotations.writing import rounded, version_of
from pysnid.formats.files import read_text, replacing, write_text
from pysnid.formats.item_list import version_of as item_version_of
from pysnid.items.item import Item, Kind
from pysnid.store.folders import DECISIONS, Ledger
from pysnid.store.work import Statement, Work
from pysnid.store.work_json import Row, read_statement, read_work, statement_as_json, work_as_json
from pysnid.timeline import Turn

FORMAT_VERSION = 1
MOST_VERSIONS = 50
"""Of a recording's result or a night's list. An edit is told from any of so many."""


@dataclass
class KnownRecording:
    """One recording that the folder is, or has been, about."""

    file: str = ""
    path: str = ""
    content: str = ""
    """A digest of parts of the file, by which it is found under another name."""
    fingerprint: str = ""
    """Its acoustic `Fingerprint`, packed. It is taken once a person has decided something."""
    state: str = ""
    """Of the audio that last matched the fingerprint, which need not be decoded again."""
    channel: int | None = None
    """The one that was last analysed, or None for the mix of all."""
    chosen_channel: int | None = None
    """The last single channel that was analysed. Another may hold another programme."""
    outline: list[int] = field(default_factory=list)
    """The loudness of its first minute, which has to do where there is no fingerprint."""
    seconds: float | None = None
    former_ids: list[str] = field(default_factory=list)
    work: Work = field(default_factory=Work)
    versions: dict[str, str] = field(default_factory=dict)
    """Our results, packed, the latest last."""
    shown: str = ""
    """The version that the last run wrote. Empty if that run left the recording out."""
    applied: str = ""
    """The digest of the work that it was made with."""
    lists: dict[str, str] = field(default_factory=dict)
    """Our lists of its items, packed, by version, the latest last."""
    companies: list[str] = field(default_factory=list)
    """A digest of each set of recordings that it has shared items.csv with."""
    saves: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each file, the version that its items were made from, and those as last saved."""
    aliases: dict[str, str] | None = field(default=None, compare=False)
    """What the last result calls the singers of the work. It is not stored."""

    @property
    def is_behind(self) -> bool:
        """Whether there is work that the last result did not know of."""
        return bool(self.shown) and (self.applied or Work().digest) != self.work.digest

    def remember(self, turns: Iterable[Turn]) -> str:
        kept = sorted(map(rounded, turns), key=lambda turn: (turn.span, turn.label))
        version = version_of(kept)
        self.versions.pop(version, None)
        self.versions[version] = pack([*map(vars, kept)])
        for old in [*self.versions][:-MOST_VERSIONS]:
            if old != self.shown:
                del self.versions[old]
        return version

    def turns(self, version: str | None = None) -> list[Turn]:
        """One of our results, by default the latest."""
        packed = self.versions.get(version or self.shown or next(reversed(self.versions), ""))
        return [*map(Turn.from_json, unpack(packed))] if packed else []

    def corrected(self) -> list[Turn]:
        """The last result with any edits since."""
        return self.work.laid_over(self.turns()) if self.is_behind else self.turns()

    def remember_items(self, items: Sequence[Item], company: str) -> str:
        version = item_version_of(items, self.work.items is not None)
        self.lists.pop(version, None)
        self.lists = dict([*self.lists.items(), (version, pack_items(items))][-MOST_VERSIONS:])
        self.companies = [*dict.fromkeys([*self.companies, company])][-MOST_VERSIONS:]
        return version

    def items(self, version: str | None = None) -> list[Item]:
        """One of our lists, by default the latest."""
        packed = self.lists.get(version or next(reversed(self.lists), ""))
        return unpack_items(packed) if packed else []

    def history(self) -> Iterator[tuple[str, list[Turn]]]:
        """Each version, the latest first."""
        return ((version, self.turns(version)) for version in reversed(self.versions))


@dataclass
class SingerRow:
    """A row of singers.csv."""

    name: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    """The cells of any columns that the person added there."""


@dataclass
class Taken:
    """A file as it was when its edits were taken in."""

    digest: str
    said: dict[str, tuple[str, Statement]] = field(default_factory=dict)
    """For each recording, the version that the file was made from and what it said."""


@dataclass
class Decisions:
    command: str
    recordings: dict[str, KnownRecording] = field(default_factory=dict)
    singers: dict[str, SingerRow] = field(default_factory=dict)
    """By label, across a linked collection."""
    songs: list[Row] | None = None
    """A night's list, from a person's first edit of it."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The headings that a person added to each table."""
    options: dict[str, Any] = field(default_factory=dict)
    """What the last run was given, where the next needs only the folder."""
    lists: list[str] = field(default_factory=list)
    """The lists of songs that we wrote or a person saved, packed, our latest last."""
    taken: dict[str, Taken] = field(default_factory=dict)
    """By the file's name, or its whole path if it lies elsewhere."""
    files: Ledger = field(default_factory=dict)
    """The files that we wrote and people may edit."""
    earlier_files: list[str] = field(default_factory=list)
    """The digests that any of those has ever had."""

    @property
    def is_uncut(self) -> bool:
        """Whether a night's songs have been changed since its tracks were cut."""
        if self.songs is None or not self.lists:
            return False

        def plain(rows: Iterable[Row]) -> list[tuple[str, Item]]:
            return [(row["recording"], read_item(row)) for row in rows]

        return plain(self.songs) != plain(unpack(self.lists[-1]))


def read_decisions(path: Path) -> Decisions:
    try:
        stored = json.loads(read_text(path))
        if stored["format_version"] != FORMAT_VERSION:
            version = str(stored["format_version"])[:20]
            raise UserError(f"has format version {version}; upgrade pysnid to read it", path)
        ours = stored["bookkeeping"]
        # Older files have the channel only among the command's options.
        channels = dict.fromkeys(("channel", "chosen_channel"), ours["options"].get("channel"))
        return Decisions(
            stored["command"],
            {
                id_: KnownRecording(
                    **channels | own, work=read_work(stored["recordings"].get(id_, {}))
                )
                for id_, own in ours["recordings"].items()
            },
            {label: SingerRow(**own) for label, own in stored["singers"].items()},
            stored["songs"],
            stored["columns"],
            ours["options"],
            ours["lists"],
            {name: _read_taken(*own) for name, own in ours["taken"].items()},
            ours["files"],
            ours["earlier_files"],
        )
    except json.JSONDecodeError as error:
        raise UserError(_damaged(error.msg), path, error.lineno) from None
    except (LookupError, TypeError, ValueError, AttributeError, zlib.error) as error:
        raise UserError(_damaged(f"{error!r:.80}"), path) from None


def write_decisions(decisions: Decisions, path: Path) -> None:
    """The same decisions leave the file untouched."""
    recordings = decisions.recordings.items()
    stored = {
        "format_version": FORMAT_VERSION,
        "command": decisions.command,
        "recordings": {id_: _recording_as_json(own) for id_, own in recordings if own.work},
        "singers": {label: vars(singer) for label, singer in decisions.singers.items()},
        "songs": decisions.songs,
        "columns": decisions.columns,
        "bookkeeping": {
            "options": decisions.options,
            "recordings": {
                id_: {
                    key: value for key, value in vars(own).items() if key not in ("work", "aliases")
                }
                for id_, own in recordings
            },
            "lists": decisions.lists,
            "taken": {name: _taken_as_json(own) for name, own in decisions.taken.items()},
            "files": dict(sorted(decisions.files.items())),
            "earlier_files": decisions.earlier_files,
        },
    }
    # A path that is not UTF-8 holds lone surrogates, which only an escape can keep.
    text = (_laid_out(stored) + "\n").encode(errors="backslashreplace").decode()
    if not (path.is_file() and path.read_bytes() == text.encode()):
        with replacing(path) as draft:
            write_text(draft, text)


def as_stored(recording: KnownRecording) -> Work:
    """Its work as the next run will read it, to the last digit of its digest."""
    return read_work(json.loads(json.dumps(work_as_json(recording.work))))


def pack(value: object) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()


def unpack(text: str) -> Any:
    try:
        return json.loads(zlib.decompress(base64.b64decode(text)))
    except (ValueError, zlib.error) as error:
        raise UserError(_damaged(f"{error!r:.80}"), DECISIONS) from None


def pack_items(items: Iterable[Item]) -> str:
    return pack([*map(item_as_json, items)])


def unpack_items(text: str) -> list[Item]:
    return [*map(read_item, unpack(text))]


def item_as_json(item: Item) -> Row:
    return {k: v for k, v in vars(item).items() if k != "turns"} | {"singers": [*item.singers]}


def read_item(row: Row) -> Item:
    fields = {key: value for key, value in row.items() if key in Item.__annotations__}
    kind = Kind(row.get("kind", Kind.DUET if row["singers"][1:] else Kind.SOLO))
    return replace(Item(**fields), singers=tuple(row["singers"]), kind=kind)


def _damaged(cause: str) -> str:
    return f"is damaged ({cause}); mend it, or move it away to go by the other files alone"


def _laid_out(value: Any, indent: str = "\n") -> str:
    """JSON with a line for each turn, song or singer."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not any(isinstance(part, dict | list) and part for part in parts):
        return json.dumps(value, ensure_ascii=False)
    inner = f"{indent} "
    if isinstance(value, list):
        return f"[{','.join(inner + _laid_out(part, inner) for part in value)}{indent}]"
    lines = (f"{inner}{_laid_out(key)}: {_laid_out(part, inner)}" for key, part in value.items())
    return f"{{{','.join(lines)}{indent}}}"


def _recording_as_json(recording: KnownRecording) -> Row:
    return ({"file": recording.file} if recording.file else {}) | work_as_json(recording.work)


def _taken_as_json(taken: Taken) -> list[str]:
    said = {id_: [version, *statement_as_json(own)] for id_, (version, own) in taken.said.items()}
    return [taken.digest, pack(said)]


def _read_taken(digest: str, packed: str) -> Taken:
    said = {id_: (version, read_statement(own)) for id_, (version, *own) in unpack(packed).items()}
    return Taken(digest, said)
