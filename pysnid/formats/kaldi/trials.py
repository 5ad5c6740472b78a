"""Kaldi's trials: on each line two ids and, if it is known, `target` or `nontarget`."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.formats.rttm import records

LABELS = {"target": True, "nontarget": False}


class Trial(NamedTuple):
    enrolled: str
    test: str
    is_target: bool | None = None


def read_trials(path: Path, ids: Container[str]) -> list[Trial]:
    """In the file's order. Either every line has a label or none has."""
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
    """Write to a draft."""
    endings = {None: "", True: " target", False: " nontarget"}
    write_text(path, "".join(f"{t.enrolled} {t.test}{endings[t.is_target]}\n" for t in trials))
