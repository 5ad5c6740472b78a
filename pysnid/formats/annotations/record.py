"""A record of what pysnid wrote in an annotation file.

The record is kept inside the file, so that corrections can be told from the hypothesis even after
the file has been moved or saved again.
"""

import base64
import json
import textwrap
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from pysnid.errors import UserError
from pysnid.formats.annotations.tiers import MAX_BYTES, RECORD, Interval
from pysnid.formats.files import DIGEST_LENGTH
from pysnid.timeline import Turn

_LINE_LENGTH = 200  # Short enough for any editor's label or cell.


@dataclass(frozen=True)
class Record:
    recording: str
    file_name: str
    turns: tuple[Turn, ...]
    other_tiers: tuple[str, ...] = ()
    """The names of the tiers that a person added, and that were carried into this file."""
    given_names: tuple[str, ...] = ()
    """The names that the person gave to pysnid's tiers in earlier rounds of correction."""
    supersedes: tuple[str, ...] = ()
    """The digests of the earlier files whose corrections were carried into this one."""
    marks: tuple[Interval, ...] = ()
    tier_digests: tuple[str, ...] = ()
    """The digests of `other_tiers`, as they were written."""
    version: str = ""
    """A digest of the result that this file shows, which is the same in every format."""
    items: tuple[Interval, ...] = ()
    item_version: str = ""
    """The version of the list of items. It is empty if the file has no tier of items."""

    def encode(self) -> tuple[str, ...]:
        """Pack the record into numbered lines.

        They are compressed, so that replacing a name throughout the file leaves them alone.
        """
        fields = asdict(self)
        for turn in fields["turns"]:
            del turn["singer"]  # An id means nothing in another project.
        packed = base64.b32encode(zlib.compress(json.dumps(fields).encode())).decode()
        lines = textwrap.wrap(packed, _LINE_LENGTH)
        return tuple(f"{RECORD}:{index:05}:{line}" for index, line in enumerate(lines))

    @classmethod
    def decode(cls, lines: Iterable[str], path: Path) -> Self:
        """Unpack a record from its lines, which may come in any order."""
        packed = "".join(line.rpartition(":")[2] for line in sorted(set(map(str.strip, lines))))
        try:
            text = zlib.decompressobj().decompress(base64.b32decode(packed), MAX_BYTES)
            fields = json.loads(text)
            return cls(
                fields["recording"],
                fields["file_name"],
                tuple(map(Turn.from_json, fields["turns"])),
                tuple(fields["other_tiers"]),
                tuple(fields["given_names"]),
                tuple(digest[:DIGEST_LENGTH] for digest in fields["supersedes"]),
                tuple(Interval(*mark) for mark in fields.get("marks", ())),
                tuple(fields.get("tier_digests", ())),
                fields.get("version", ""),
                tuple(Interval(*item) for item in fields.get("items", ())),
                fields.get("item_version", ""),
            )
        except (ValueError, TypeError, KeyError, zlib.error):
            raise UserError(
                f"the '{RECORD}:' entries, which tell pysnid's guesses from your work, are "
                "damaged; copy them back from the original, or delete them all",
                path,
            ) from None
