"""One table of every system in a work folder, with intervals and paired differences."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.formats.spreadsheet import read_spreadsheet, write_spreadsheet
from pysnid.metrics.bootstrap import Interval, bootstrap
from pysnid.stages.runner import Step
from pysnid.store.code import METHODS

TALLIES = "tallies.csv"
_COLUMNS = ("measure", "unit", "part", "whole")
_MAIN = ("results", "scores")
"""Measures from any other folder, such as accompanied/, are called after it."""


class Tally(NamedTuple):
    part: float
    whole: float
    reference: str = ""
    """A digest of what it was scored against. Another tool's tallies have none."""

    def pairs_with(self, other: "Tally") -> bool:
        """Another scorer rounds its seconds in its own way."""
        references = {self.reference, other.reference} - {""}
        return len(references) < 2 and math.isclose(self.whole, other.whole, rel_tol=0.01)


Tallies: TypeAlias = dict[str, dict[str, Tally]]
"""By measure, and then by recording or singer."""


class _Row(NamedTuple):
    measure: str
    system: str
    units: int
    own: Interval
    difference: Interval | None


def write_tallies(tallies: Tallies, draft: Path) -> None:
    rows = (
        (measure, unit, round(part, 3), round(whole, 3), reference)
        for measure, units in tallies.items()
        for unit, (part, whole, reference) in units.items()
    )
    write_spreadsheet(draft / TALLIES, (*_COLUMNS, "reference"), rows)


@dataclass(frozen=True, kw_only=True)
class Compare(Step):
    unaffected_by = METHODS
    is_only_a_listing = True

    baseline: Path
    """A system's folder. The other systems are the folders beside it."""
    units: str = "recordings"

    @cached_property
    def systems(self) -> dict[str, Tallies]:
        """The baseline comes first."""
        first = self.baseline.absolute()
        if not (own := _read(first)):
            raise UserError("has no scores; run its recipe with a reference", first)
        return {first.name: own} | {at.name: _read(at) for at in sorted(first.parent.iterdir())}

    def inputs(self) -> object:
        return self.systems, self.units

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        rows, baseline = [*self._rows()], next(iter(self.systems))
        table = [("", "system", "%", "95 % interval", f"less {baseline}", "95 % interval")]
        for row in rows:
            measure = row.measure if row.system == baseline else ""
            table.append((measure, row.system, *_cells(row.own), *_cells(row.difference, "+")))
        columns = 6 if any(row.difference for row in rows) else 4
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join(map("{:{}{}}".format, cells[:columns], "<<>>>>", widths)) for cells in table
        ]
        count = max((row.units for row in rows), default=0)
        lines.append(f"Intervals are from resampling the {self.units}, of which there are {count}.")
        shown = {row.system for row in rows}
        for name, own in self.systems.items():
            if own and name not in shown:
                lines.append(f"{name} is left out, since {self._mismatch(own)}.")
        write_text(draft / "comparison.txt", "".join(f"{line.rstrip()}\n" for line in lines))
        ends = ("low", "high", "difference", "difference_low", "difference_high")
        write_spreadsheet(
            draft / "comparison.csv",
            ("measure", "system", self.units, "percent", *ends),
            [
                (*r[:3], *(round(n, 2) for n in (*r.own, *(r.difference or [0.0] * 3))))
                for r in rows
            ],
        )

    def _rows(self) -> Iterator[_Row]:
        baseline = next(iter(self.systems.values()))
        for measure, first in baseline.items():
            usual = np.array([each[:2] for each in first.values()])
            for name, tallies in self.systems.items() if usual[:, 1].any() else ():
                if not _unpaired(first, own := tallies.get(measure, {})):
                    pairs = np.array([own[unit][:2] for unit in first])
                    apart = pairs - usual * (1, 0)
                    difference = None if tallies is baseline else bootstrap(apart)
                    yield _Row(measure, name, len(own), bootstrap(pairs), difference)

    def _mismatch(self, tallies: Tallies) -> str:
        for measure, first in next(iter(self.systems.values())).items():
            if measure in tallies and (units := _unpaired(first, tallies[measure])):
                return f"it was scored on other data or another reference, as for {units[0]}"
        return "it has none of these measures"


def _unpaired(one: Mapping[str, Tally], other: Mapping[str, Tally]) -> list[str]:
    paired = {unit for unit in one.keys() & other.keys() if one[unit].pairs_with(other[unit])}
    return sorted({*one, *other} - paired)


def _read(system: Path) -> Tallies:
    tallies: Tallies = {}
    for path in sorted(system.glob(f"*/{TALLIES}"), key=lambda p: (p.parent.name not in _MAIN, p)):
        prefix = "" if path.parent.name in _MAIN else f"{path.parent.name}: "
        for row in read_spreadsheet(path, _COLUMNS):
            try:
                tally = Tally(float(row["part"]), float(row["whole"]), row["reference"])
            except ValueError:
                raise row.error("expected two numbers; delete the file, and score again") from None
            tallies.setdefault(prefix + row["measure"], {})[row["unit"]] = tally
    return tallies


def _cells(found: Interval | None, sign: str = "") -> tuple[str, str]:
    if found is None:
        return "", ""
    return f"{found.value:{sign}.1f}", f"{found.low:{sign}.1f} to {found.high:{sign}.1f}"
