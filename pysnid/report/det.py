"""The detection error trade-off, on axes where two Gaussians of scores give a straight line."""

from pathlib import Path

import numpy as np
from scipy.special import ndtri

from pysnid.metrics.detection import Detection
from pysnid.report.pictures import picture
from pysnid.report.style import GREY, colour

TICKS = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])
"""In percent."""


def draw_det(detection: Detection, path: Path) -> None:
    places = ndtri(TICKS / 100)
    ends = places[0], places[-1]
    misses, alarms = np.clip(ndtri(detection.curve()), -9, 9)  # A rate of 0 lies at infinity.
    equal = np.clip(ndtri(detection.eer / 100), *ends)
    title = f"{len(detection.targets)} target and {len(detection.nontargets)} nontarget trials"
    with picture(path, 4.8, 4.8, [title]) as axes:
        axes.plot(ends, ends, color=GREY, linewidth=0.6, linestyle=":")
        axes.plot(alarms, misses, color=colour(0))
        axes.plot(equal, equal, "o", color=colour(1), clip_on=False)
        axes.annotate(
            f"EER {detection.eer:.1f} %", (equal, equal), (12, 2), textcoords="offset points"
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(places, [f"{tick:g}" for tick in TICKS])
        axes.set(xlim=ends, ylim=ends, aspect="equal", title=title)
        axes.set(xlabel="False alarms (%)", ylabel="Misses (%)")
        axes.grid()
