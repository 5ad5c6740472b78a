"""SeFiRe (Marolt, Bohak, Kavčič and Pesek 2019): field recordings of 5 s, each with one label."""

import csv
import logging
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.datadir import DataDir, Utterance
from pysnid.lab.training.sound_sets import NAMED_LABELS, SoundLabel, SoundSet, labelled
from pysnid.store.sources import find_audio

_CODES = {"1": "solo", "2": "group", "s": "speech", "i": "instrumental", "x": "noise"}

logger = logging.getLogger(__name__)


def read_sefire(folder: Path, part: str, parts: Path | None = None) -> SoundSet:
    """The `train` or `test` part, from the authors' repository or from clips with a labels.tsv.

    `parts` has our columns `part` and `voiceless`, and clips that it does not list are left out.
    So is `noise`, which may hold anything.
    """
    if (theirs := folder / "samples" / "sample labels.txt").is_file():
        rows = _rows(theirs, "Filename", "Label")
        sounds = {Path(row["Filename"]).stem: _CODES.get(row["Label"].strip()) for row in rows}
        folder = theirs.parent
    elif (folder / "labels.tsv").is_file():
        sounds = {
            row["clip"]: row["sound"] for row in _rows(folder / "labels.tsv", "clip", "sound")
        }
    else:
        raise UserError("has neither samples/sample labels.txt nor labels.tsv", folder)
    files = {file.stem: file for file in find_audio(folder)}
    clips, labels, lacking = {}, {}, []
    for row in _rows(parts or folder / "labels.tsv", "clip", "part", "voiceless"):
        id_, sound = row["clip"], sounds.get(row["clip"]) or ""
        if row["part"] != part or sound == "noise":
            continue
        if id_ not in files or sound not in _CODES.values():
            lacking.append(id_)
            continue
        clips[id_] = Utterance(id_, id_, id_, Audio(files[id_].path), files[id_].name)
        if sound != "instrumental":
            labels[id_] = NAMED_LABELS[sound]
        else:
            is_voiceless = row["voiceless"] == "1"
            labels[id_] = NAMED_LABELS["instrument"] if is_voiceless else SoundLabel(None, True)
    if lacking:
        logger.warning("%s: lacks %d clips, such as %s", folder, len(lacking), lacking[0])
    return labelled(DataDir(clips), lambda clip: labels[clip.id])


def _rows(path: Path, *columns: str) -> list[dict[str, str]]:
    table = csv.DictReader(read_text(path).splitlines(), delimiter="\t", restval="")
    if not set(columns) <= set(table.fieldnames or ()):
        raise UserError(f"needs the columns {', '.join(columns)}, with tabs between", path)
    return list(table)
