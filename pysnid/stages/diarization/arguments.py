"""What a folder of results was made with, as plain values, so that it can be made again."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from pysnid.formats.files import read_text, replacing, write_text
from pysnid.stages.runner import Step
from pysnid.store.locks import BOOKKEEPING

_NOTE = f"{BOOKKEEPING}/arguments.json"


def arguments_of(step: Step) -> dict[str, Any]:
    """Those that are given, with whole paths."""

    def plain(value: object) -> object:
        if isinstance(value, tuple):
            return [*map(plain, value)]
        return str(value.absolute()) if isinstance(value, Path) else value

    given = {field.name: getattr(step, field.name) for field in fields(step) if field.init}
    kinds = (Path, str, int, tuple)
    return {
        name: plain(v) for name, v in given.items() if isinstance(v, kinds) and v not in ("", ())
    }


def note_arguments(step: Step) -> None:
    """In the step's folder, for the recipe's last step to gather."""
    with replacing(step.out / _NOTE) as draft:
        write_text(draft, json.dumps([step.command.split()[-1], arguments_of(step)]))


def steps_before(answers: Path) -> dict[str, dict[str, Any]]:
    """The arguments of each step that led to a folder of answers, the first step first."""
    steps: dict[str, dict[str, Any]] = {}
    place: str | None = str(answers)
    while place and Path(place, _NOTE).is_file():
        name, arguments = json.loads(read_text(Path(place, _NOTE)))
        if name in steps:
            break
        steps, place = {name: arguments} | steps, arguments.get("answers")
    return steps
