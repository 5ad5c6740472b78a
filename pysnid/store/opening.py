"""Open a project's folder, whichever release wrote it."""

import json
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.files import read_text
from pysnid.store import schema
from pysnid.store.folders import DECISIONS, DIARIZE, RECIPE_RESULTS, TRACKS, owner_of, written_files
from pysnid.store.importers.intake import Intake
from pysnid.store.store import Store

PROJECT_OWNERS = DIARIZE, RECIPE_RESULTS, TRACKS


def load_store(folder: Path, command: str | None = None) -> Store:
    """Read a folder's state, or begin a new one for a `command`. Nothing is written."""
    owner = owner_of(folder)
    store, path = Store(folder, command or owner or DIARIZE), folder / DECISIONS
    if not path.exists():
        store.note_files(written_files(folder))
        if owner == store.command:
            from pysnid.store.migrations import unversioned

            adopt = unversioned.adopt_night_options if store.is_night else unversioned.adopt_results
            adopt(store)
        return store
    try:
        stored = json.loads(read_text(path))
        if stored["format_version"] == schema.FORMAT_VERSION:
            store.load(stored)
        elif stored["format_version"] == 1:
            from pysnid.store.migrations import format_1

            format_1.migrate(store, stored)
        else:
            version = str(stored["format_version"])[:20]
            raise UserError(f"has format version {version}; upgrade pysnid to read it", path)
    except json.JSONDecodeError as error:
        raise UserError(_damaged(error.msg), path, error.lineno) from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UserError(_damaged(f"{error!r:.80}"), path) from None
    return store


def read_results(folder: Path) -> Store | None:
    """Read a diarization's folder with any edits to its files, if that is what the folder holds."""
    if owner_of(folder) not in (DIARIZE, RECIPE_RESULTS):
        return None
    store = load_store(folder)
    Intake(store).take_folder()
    return store


def _damaged(cause: str) -> str:
    return (
        f"is damaged ({cause}). Correct it or restore it from a backup. If you move it away, "
        "pysnid gathers what it can from the other files"
    )
