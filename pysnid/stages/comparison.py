"""Compare every system in a work folder, from the tallies that each one's scoring has left."""

from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.formats.spreadsheet import read_spreadsheet, write_spreadsheet
from pysnid.metrics.comparison import Tallies, Tally, compare_tallies
from pysnid.stages.runner import Run

TALLIES = "tallies.csv"
_COLUMNS = ("measure", "unit", "part", "whole")
_MAIN = ("results", "scores")
"""Measures from any other folder, such as accompanied/, are called after it."""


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
    if units not in ("recordings", "singers"):
        raise UserError(f"--units takes recordings or singers, not {units!r}")
    baseline = baseline.absolute()
    systems = {baseline.name: _read_tallies(baseline)}
    if not systems[baseline.name]:
        raise UserError("has no scores to compare; run its recipe with a reference", baseline)
    for folder in sorted(baseline.parent.iterdir()):
        if folder != baseline:
            systems[folder.name] = _read_tallies(folder)

    def write(draft: Path) -> None:
        comparison = compare_tallies(systems, units)
        write_text(draft / "comparison.txt", comparison.table() + "\n")
        if records := comparison.records():
            rows = [tuple(record.values()) for record in records]
            write_spreadsheet(draft / "comparison.csv", tuple(records[0]), rows)

    run.publish(write, (systems, units), is_only_a_listing=True)


def _read_tallies(system: Path) -> Tallies:
    tallies: Tallies = {}
    for path in sorted(system.glob(f"*/{TALLIES}"), key=lambda p: (p.parent.name not in _MAIN, p)):
        prefix = "" if path.parent.name in _MAIN else f"{path.parent.name}: "
        for row in read_spreadsheet(path, _COLUMNS):
            try:
                tally = Tally(float(row["part"]), float(row["whole"]), row["reference"])
            except ValueError:
                problem = "`part` and `whole` must be numbers"
                raise row.error(f"{problem}; correct them, or delete the file") from None
            tallies.setdefault(prefix + row["measure"], {})[row["unit"]] = tally
    return tallies
