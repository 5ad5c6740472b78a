"""recordings.csv: a row for each recording, with facts in columns of the user's choosing."""

import re
from pathlib import Path

RECORDING_LIST = "recordings.csv"
RECORDING_COLUMNS = ("recording", "file", "duration", "checked", "version")


def is_recording_list(path: Path) -> bool:
    """Whether a file is the list that we write. A recording's own file may have the same name."""
    if not (re.fullmatch(r"recordings(\.new)*\.csv", path.name) and path.is_file()):
        return False
    with path.open("rb") as stream:
        return b"pysnid:00000:" not in stream.read()
