"""What the application remembers of a project between days. None of it is a person's work."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pysnid.formats.files import replacing, write_text
from pysnid.store.folders import BOOKKEEPING


@dataclass
class Notes:
    """One project's notes.

    Attributes
    ----------
    waiting
        The files and folders that have been added, and whose analysis has not ended.
    copies
        Those of them that are copies which the application has made of dropped files.
    is_paused
        Whether a person has cancelled that analysis.
    failures
        A message for each file that could not be read, until a person dismisses it.
    last, places
        The recording that was open last, and the time that was reached in each, by key.
    colours
        Each singer's, by id.
    """

    waiting: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    is_paused: bool = False
    failures: list[str] = field(default_factory=list)
    last: str = ""
    places: dict[str, float] = field(default_factory=dict)
    colours: dict[str, str] = field(default_factory=dict)


class Notebook:
    """Keeps the notes in a file. If that is lost or cannot be written, the project still works."""

    def __init__(self, project: Path) -> None:
        self._path = project / BOOKKEEPING / "app.json"
        self._lock = threading.RLock()
        try:
            self.notes = Notes(**json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            self.notes = Notes()
        self._saved = asdict(self.notes)

    @contextmanager
    def writing(self) -> Iterator[Notes]:
        with self._lock:
            yield self.notes
            if (content := asdict(self.notes)) != self._saved:
                with suppress(OSError), replacing(self._path) as draft:
                    write_text(draft, json.dumps(content))
                self._saved = content
