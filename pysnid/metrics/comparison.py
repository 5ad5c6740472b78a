"""One table of several systems, with confidence intervals and paired differences."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from pysnid.metrics.bootstrap import Interval, bootstrap

FEWEST_UNITS = 10
"""With fewer recordings or singers, the bootstrap's intervals are too narrow."""


class Tally(NamedTuple):
    """One recording's or singer's share of a rate, such as seconds in error of seconds scored."""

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


class Row(NamedTuple):
    """One measure of one system. The baseline's own rows have no difference."""

    measure: str
    system: str
    num_units: int
    percent: Interval
    difference: Interval | None


@dataclass(frozen=True)
class Comparison:
    """Several systems beside a baseline.

    Attributes
    ----------
    baseline
        The name of the system that the differences are from.
    rows
        For each measure, the baseline and then every system that was scored on the same data.
    units
        What was resampled: "recordings" or "singers".
    left_out
        For each system that has no row, the reason.
    """

    baseline: str
    rows: list[Row]
    units: str
    left_out: dict[str, str]

    def table(self) -> str:
        """Format the rows, and the notes that it takes to read them."""
        has_differences = any(row.difference for row in self.rows)
        table = [("", "system", "%", "95 % interval", "difference", "95 % interval")]
        for row in self.rows:
            measure = row.measure if row.system == self.baseline else ""
            table.append((measure, row.system, *_cells(row.percent), *_cells(row.difference, "+")))
        alignments = "<<>>>>" if has_differences else "<<>>"
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = []
        for cells in table:
            columns = zip(cells, alignments, widths, strict=False)
            padded = [f"{cell:{side}{width}}" for cell, side, width in columns]
            lines.append("  ".join(padded).rstrip())

        count = max((row.num_units for row in self.rows), default=0)
        lines.append(f"The intervals come from resampling the {self.units}, {count} in all.")
        if count < FEWEST_UNITS:
            lines.append(f"With fewer than {FEWEST_UNITS} {self.units}, they are too narrow.")
        if has_differences:
            lines.append(
                f"A difference is from {self.baseline}. "
                "If its interval includes 0, it may be chance."
            )
        for name, reason in self.left_out.items():
            lines.append(f"{name} is left out, because {reason}.")
        return "\n".join(lines)

    def records(self) -> list[dict[str, str | float]]:
        """Give each row as the columns of a spreadsheet, or as an object of JSON."""
        names = ("percent", "low", "high", "difference", "difference_low", "difference_high")
        records = []
        for row in self.rows:
            record: dict[str, str | float] = {"measure": row.measure, "system": row.system}
            record[self.units] = row.num_units
            figures = (*row.percent, *(row.difference or (0.0, 0.0, 0.0)))
            for name, figure in zip(names, figures, strict=True):
                record[name] = round(figure, 2)
            records.append(record)
        return records


def compare_tallies(systems: Mapping[str, Tallies], units: str = "recordings") -> Comparison:
    """Compare systems with the first of them, on each of that one's measures.

    Parameters
    ----------
    systems
        Each system's tallies, by its name.
    units
        What to call the things that are resampled.
    """
    baseline, rows = next(iter(systems)), []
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
            rows.append(Row(measure, name, len(tallies), bootstrap(pairs), difference))

    shown, left_out = {row.system for row in rows}, {}
    for name, measures in systems.items():
        if measures and name not in shown:
            left_out[name] = _mismatch(systems[baseline], measures)
    return Comparison(baseline, rows, units, left_out)


def _mismatch(baseline: Tallies, tallies: Tallies) -> str:
    for measure, baseline_tallies in baseline.items():
        if measure in tallies and (units := _unpaired(baseline_tallies, tallies[measure])):
            return f"it was scored on other data or another reference, as for {units[0]}"
    if baseline.keys() & tallies.keys():
        return "the reference has nothing to score"
    return "it has none of these measures"


def _unpaired(one: Mapping[str, Tally], other: Mapping[str, Tally]) -> list[str]:
    paired = {unit for unit in one.keys() & other.keys() if one[unit].pairs_with(other[unit])}
    return sorted({*one, *other} - paired)


def _cells(interval: Interval | None, sign: str = "") -> tuple[str, str]:
    if interval is None:
        return "", ""
    value, low, high = (f"{figure:{sign}z.1f}" for figure in interval)
    return value, f"{low} to {high}"
