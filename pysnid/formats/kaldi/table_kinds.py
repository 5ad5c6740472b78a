"""What the name of a table in a data directory says about it, even if we do not interpret it."""

import logging
import re
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path

ARK_TABLES = ("feats.scp", "vad.scp", "cmvn.scp")
DERIVED = (*ARK_TABLES, "utt2num_frames", "utt2dur", "reco2dur")
"""Tables that can be computed again, so no utterance is ever dropped for their sake."""
PARTIAL = ("reco2name", "spk2name", "utt2song", "reco2num_spk", "rttm.names")
"""Tables that need not have every key."""

logger = logging.getLogger(__name__)


class Key(Enum):
    """What a table is keyed by, with the names of such tables."""

    UTTERANCE = ("utt2*", "segments", "text", "feats.scp", "vad.scp")
    SPEAKER = ("spk2*", "cmvn.scp")
    RECORDING = ("reco2*", "wav.scp", "rttm", "*.rttm", "uem", "*.uem", "*rttm.names")

    @classmethod
    def of(cls, name: str) -> "Key | None":
        if re.search(r"^(utt|spk|reco)2.*[.~]", name):
            return None  # A copy, such as utt2spk.old.
        return next((key for key in cls if any(fnmatchcase(name, p) for p in key.value)), None)


def table_names(folder: Path) -> list[str]:
    files = (path for path in sorted(folder.iterdir()) if path.is_file())
    return [path.name for path in files if Key.of(path.name) and not path.name.startswith(".")]


def id_field(name: str) -> int | None:
    """In a file with many lines to a recording, the field that holds its id."""
    return {"rttm": 1, "uem": 0, "names": 0}.get(name.rpartition(".")[2])


def note_unused_features(folder: Path) -> None:
    if names := [name for name in ("feats.scp", "vad.scp") if (folder / name).is_file()]:
        logger.warning(
            "%s: features come from the audio, and not from %s; "
            "a recipe reads yours with --method paper --own-features true",
            *(folder, " and ".join(names)),
        )
