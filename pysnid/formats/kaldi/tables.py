"""Kaldi's text files: tables, configuration files and lists of trials.

A table has on each line a key, then a value that is the whole rest of the line. A configuration
file has one `--name=value` to a line, and `#` for comments. A trial is two ids and, if it is known,
`target` or `nontarget`.
"""

import logging
import os
import re
from collections.abc import Callable, Container, Iterable, Mapping
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.formats.rttm import records

OnProblem: TypeAlias = Callable[[UserError], None]
"""A function that is given the error of each bad line. The line is skipped unless it raises."""

Tables: TypeAlias = dict[str, dict[str, str]]
"""Tables by their file names. In RTTM and UEM, a value is all the lines of one recording."""

_LINE = re.compile(r"(\S+)\s*(.*)", re.DOTALL)


ARK_TABLES = ("feats.scp", "vad.scp", "cmvn.scp")
DERIVED = (*ARK_TABLES, "utt2num_frames", "utt2dur", "reco2dur")
"""Tables that can be computed again, so no utterance is ever dropped for their sake."""
PARTIAL = ("reco2name", "spk2name", "utt2song", "reco2num_spk", "rttm.names")
"""Tables that need not have every key."""


_OPTION = re.compile(r"--([\w.-]+)(?:\s*=\s*|\s+)(.*)")
_UNTIL_COMMENT = re.compile(r"""[^#=]*=\s*(".*?"|'.*?')(?=\s*(#|$))|[^#]*""")
"""A value in quotes, such as a path, may hold a `#`."""


LABELS = {"target": True, "nontarget": False}

logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    value: str
    line: int


def refuse(problem: UserError) -> None:
    raise problem


def read_entries(path: Path, on_problem: OnProblem = refuse) -> dict[str, Entry]:
    """Read a table in the file's order. A line that is repeated exactly counts once."""
    entries: dict[str, Entry] = {}
    # Tables joined with `cat` can hold a byte-order mark on any line.
    for line, text in enumerate(read_text(path).replace("\ufeff", "").split("\n"), 1):
        if not (fields := _LINE.match(text.strip())):
            continue
        key, value = fields.groups()
        if "\0" in text:
            on_problem(UserError("holds a NUL byte; save the table as UTF-8 text", path, line))
        elif (first := entries.setdefault(key, Entry(value, line))).value != value:
            on_problem(UserError(f"{key} has another value on line {first.line}", path, line))
    return entries


def read_table(path: Path) -> dict[str, str]:
    return {key: entry.value for key, entry in read_entries(path).items()}


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Write a table sorted by code point, which is the order of UTF-8 bytes that Kaldi wants."""
    write_text(path, "".join(f"{key} {table[key]}".rstrip() + "\n" for key in sorted(table)))


def invert(utt2spk: Mapping[str, str]) -> dict[str, str]:
    """Compute spk2utt from utt2spk."""
    utterances: dict[str, list[str]] = {}
    for utterance in sorted(utt2spk):
        utterances.setdefault(utt2spk[utterance], []).append(utterance)
    return {speaker: " ".join(ids) for speaker, ids in utterances.items()}


def first_out_of_speaker_order(utt2spk: Mapping[str, str]) -> str | None:
    """Find the first utterance that breaks Kaldi's rule that sorted ids have sorted speakers."""
    previous = ""
    for utterance in sorted(utt2spk):
        if utt2spk[utterance] < previous:
            return utterance
        previous = utt2spk[utterance]
    return None


def locate(written: str, folder: Path) -> Path:
    """Resolve a path in a table from the working directory, as in Kaldi, or else from `folder`."""
    path = Path(written)
    # Unlike Path.exists, this does not raise on a name that is too long.
    is_here = path.is_absolute() or os.path.exists(path)  # noqa: PTH110
    return (path if is_here else folder / path).absolute()


class Key(Enum):
    """What a table is keyed by, with the names of such tables."""

    UTTERANCE = ("utt2*", "segments", "text", "feats.scp", "vad.scp")
    SPEAKER = ("spk2*", "cmvn.scp")
    RECORDING = ("reco2*", "wav.scp", "rttm", "*.rttm", "uem", "*.uem", "*rttm.names")

    @classmethod
    def of(cls, name: str) -> "Key | None":
        if re.search(r"^(utt|spk|reco)2.*[.~]", name):
            return None  # A copy, such as utt2spk.old.
        for key in cls:
            if any(fnmatchcase(name, pattern) for pattern in key.value):
                return key
        return None


def table_names(folder: Path) -> list[str]:
    files = (path for path in sorted(folder.iterdir()) if path.is_file())
    return [path.name for path in files if Key.of(path.name) and not path.name.startswith(".")]


def id_field(name: str) -> int | None:
    """Give the index of the recording id's field, or None if the file has one line per key."""
    return {"rttm": 1, "uem": 0, "names": 0}.get(name.rpartition(".")[2])


def note_unused_features(folder: Path) -> None:
    if names := [name for name in ("feats.scp", "vad.scp") if (folder / name).is_file()]:
        logger.warning(
            "%s: features come from the audio, and not from %s; "
            "a recipe reads yours with --method paper --own-features true",
            folder,
            " and ".join(names),
        )


def read_config(path: Path) -> dict[str, Entry]:
    """Read each option's text and line. As in Kaldi, the last of a repeated option wins."""
    options = {}
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if text := next(_UNTIL_COMMENT.finditer(text))[0].strip():
            if not (option := _OPTION.fullmatch(text)):
                raise UserError(f"expected --name=value, not {text[:60]!r}", path, line)
            options[option[1].replace("_", "-")] = Entry(option[2], line)
    return options


def write_config(path: Path, options: Mapping[str, str], comment: str = "") -> None:
    lines = [f"# {line}" for line in comment.splitlines()]
    for name, value in options.items():
        lines.append(f'--{name}="{value}"' if "#" in value or not value else f"--{name}={value}")
    write_text(path, "\n".join(lines) + "\n")


class Trial(NamedTuple):
    enrolled: str
    test: str
    is_target: bool | None = None


def read_trials(path: Path, ids: Container[str]) -> list[Trial]:
    """Read trials in the file's order. Either every line has a label or none has."""
    trials: list[Trial] = []
    for line, fields in records(path):
        label = LABELS.get(fields[-1].lower().replace("-", "")) if len(fields) == 3 else None
        if len(fields) != 2 and label is None:
            found = " ".join(fields)[:100]
            message = f"expected 'id id' or 'id id target|nontarget', with spaces, not {found!r}"
            raise UserError(message, path, line)
        if trials and (label is None) != (trials[0].is_target is None):
            raise UserError("label every trial as target or nontarget, or none", path, line)
        trials.append(Trial(fields[0], fields[1], label))
        check_ids(trials[-1], ids, path, line)
    if not trials:
        raise UserError("lists no trials; each line is 'id id [target|nontarget]'", path)
    return trials


def check_ids(
    trial: Trial, ids: Container[str], path: Path | None = None, line: int | None = None
) -> None:
    for id_ in (trial.enrolled, trial.test):
        if id_ not in ids:
            message = "is no utterance or speaker here; `pysnid embed` lists them in utt2spk"
            raise UserError(f"{id_[:100]!r} {message}", path, line)


def write_trials(path: Path, trials: Iterable[Trial]) -> None:
    endings = {None: "", True: " target", False: " nontarget"}
    lines = [f"{trial.enrolled} {trial.test}{endings[trial.is_target]}\n" for trial in trials]
    write_text(path, "".join(lines))
