"""One table of every system in a work folder, with intervals and paired differences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.formats.spreadsheet import read_spreadsheet, write_spreadsheet
from pysnid.metrics.bootstrap import Interval, bootstrap
from pysnid.stages.runner import Run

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
    percent: Interval
    difference: Interval | None


def write_tallies(tallies: Tallies, draft: Path) -> None:
    rows = []
    for measure, units in tallies.items():
        for unit, (part, whole, reference) in units.items():
            rows.append((measure, unit, round(part, 3), round(whole, 3), reference))
    write_spreadsheet(draft / TALLIES, (*_COLUMNS, "reference"), rows)


def compare(run: Run, baseline: Path, units: str = "recordings") -> None:
    """Set one system's scores beside those of the folders next to it.

    `units` is what to call the things that are resampled: recordings or singers.
    """
    baseline = baseline.absolute()
    systems = {baseline.name: _read_tallies(baseline)}
    if not systems[baseline.name]:
        raise UserError("has no scores; run its recipe with a reference", baseline)
    for folder in sorted(baseline.parent.iterdir()):
        if folder != baseline:
            systems[folder.name] = _read_tallies(folder)

    def write(draft: Path) -> None:
        rows = list(_rows(systems, baseline.name))
        lines = _table(rows, baseline.name)
        count = max((row.units for row in rows), default=0)
        lines.append(f"Intervals are from resampling the {units}, of which there are {count}.")
        shown = {row.system for row in rows}
        for name, tallies in systems.items():
            if tallies and name not in shown:
                reason = _mismatch(systems[baseline.name], tallies)
                lines.append(f"{name} is left out, since {reason}.")
        write_text(draft / "comparison.txt", "\n".join(lines) + "\n")
        _write_csv(draft / "comparison.csv", rows, units)

    run.publish(write, (systems, units), is_only_a_listing=True)


def _rows(systems: Mapping[str, Tallies], baseline: str) -> Iterator[_Row]:
    """For each of the baseline's measures, give a row to every system that pairs with it."""
    for measure, baseline_tallies in systems[baseline].items():
        baseline_pairs = np.array([(part, whole) for part, whole, _ in baseline_tallies.values()])
        if not baseline_pairs[:, 1].any():
            continue
        for name, measures in systems.items():
            tallies = measures.get(measure, {})
            if _unpaired(baseline_tallies, tallies):
                continue
            pairs = np.array([tallies[unit][:2] for unit in baseline_tallies])
            # A difference of the parts, over the same wholes.
            difference = None if name == baseline else bootstrap(pairs - baseline_pairs * (1, 0))
            yield _Row(measure, name, len(tallies), bootstrap(pairs), difference)


def _table(rows: Sequence[_Row], baseline: str) -> list[str]:
    table = [("", "system", "%", "95 % interval", f"less {baseline}", "95 % interval")]
    for row in rows:
        measure = row.measure if row.system == baseline else ""
        table.append((measure, row.system, *_cells(row.percent), *_cells(row.difference, "+")))
    alignments = "<<>>>>" if any(row.difference for row in rows) else "<<>>"
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for cells in table:
        columns = zip(cells, alignments, widths, strict=False)
        lines.append("  ".join(f"{cell:{side}{width}}" for cell, side, width in columns).rstrip())
    return lines


def _write_csv(path: Path, rows: Sequence[_Row], units: str) -> None:
    columns = ("measure", "system", units, "percent", "low", "high")
    table = []
    for row in rows:
        figures = (*row.percent, *(row.difference or (0.0, 0.0, 0.0)))
        table.append((row.measure, row.system, row.units, *(round(n, 2) for n in figures)))
    write_spreadsheet(path, (*columns, "difference", "difference_low", "difference_high"), table)


def _mismatch(baseline: Tallies, tallies: Tallies) -> str:
    for measure, baseline_tallies in baseline.items():
        if measure in tallies and (units := _unpaired(baseline_tallies, tallies[measure])):
            return f"it was scored on other data or another reference, as for {units[0]}"
    return "it has none of these measures"


def _unpaired(one: Mapping[str, Tally], other: Mapping[str, Tally]) -> list[str]:
    paired = {unit for unit in one.keys() & other.keys() if one[unit].pairs_with(other[unit])}
    return sorted({*one, *other} - paired)


def _read_tallies(system: Path) -> Tallies:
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
