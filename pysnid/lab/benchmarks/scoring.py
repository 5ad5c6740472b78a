"""How far our scorer is from md-eval and dscore, and what a trip through each format changes."""

import logging
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pysnid.formats.annotations import FORMATS, read_timelines
from pysnid.formats.rttm import read_rttm
from pysnid.lab.benchmarks.harness import Figure
from pysnid.pipelines.scoring import score
from pysnid.stages.conversion import convert

NO_MD_EVAL = "needs NIST's md-eval, from the package sctk"
SETTINGS = {
    "no collar": (0.0, False),
    "0.25 s collar": (0.25, False),
    "0.25 s collar, overlap ignored": (0.25, True),
}
_DSCORE_DER, _DSCORE_JER = 26.39, 33.25

logger = logging.getLogger(__name__)


def measure(data: Path) -> Iterator[Figure]:
    """md-eval and dscore print two decimals, so a difference up to 0.005 is their rounding."""
    ami = data / "der/ami"
    reference, hypothesis, uem = ami / "ref.rttm", ami / "vbx.rttm", ami / "all.uem"
    if shutil.which("sctk"):
        for name, setting in SETTINGS.items():
            ours = score(reference, hypothesis, uem, *setting).total.der
            difference = abs(ours - md_eval(reference, hypothesis, uem, *setting)["der"])
            yield Figure(f"AMI, {name}: DER against md-eval", difference, "points", "none")
    else:
        logger.warning("the comparison on AMI %s", NO_MD_EVAL)

    pair = score(data / "der/dscore/ref.rttm", data / "der/dscore/sys.rttm").total
    yield Figure("DER against dscore", abs(pair.der - _DSCORE_DER), "points", "none")
    yield Figure("JER against dscore", abs(pair.jer - _DSCORE_JER), "points", "none")

    for format_ in FORMATS:
        changed = _changed_by_round_trip(reference, format_)
        yield Figure(f"AMI through {format_} and back: changed", changed, "turns", "none")


def md_eval(
    reference: Path, hypothesis: Path, uem: Path, collar: float, ignore_overlap: bool
) -> dict[str, float]:
    """NIST's DER in percent, and its parts in seconds.

    The UEM is required, for without one md-eval would score less than we do.
    """
    command = ["sctk", "md-eval", "-r", str(reference), "-s", str(hypothesis), "-c", str(collar)]
    command += ["-u", str(uem)] + ["-1"] * ignore_overlap
    report = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    printed = dict(re.findall(r"([A-Z][A-Z ]+) =\s*([0-9.]+)", report))
    return {
        "der": float(printed["OVERALL SPEAKER DIARIZATION ERROR"]),
        "scored": float(printed["SCORED SPEAKER TIME"]),
        "missed": float(printed["MISSED SPEAKER TIME"]),
        "false_alarm": float(printed["FALARM SPEAKER TIME"]),
        "confusion": float(printed["SPEAKER ERROR TIME"]),
    }


def _changed_by_round_trip(rttm: Path, format_: str) -> int:
    """How many turns, to the millisecond and with their labels, are on one side only."""
    with tempfile.TemporaryDirectory() as folder:
        convert(rttm, Path(folder), format_=format_)
        sides = read_rttm(rttm), read_timelines(Path(folder))
    before, after = (
        {(id_, round(t.start, 3), round(t.end, 3), t.label) for id_ in side for t in side[id_]}
        for side in sides
    )
    return len(before ^ after)
