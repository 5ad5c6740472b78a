"""PNG pictures for papers and slides. The same results give the same bytes."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from scipy.special import ndtri

from pysnid.metrics.detection import Detection
from pysnid.report.confusion import count_confusions
from pysnid.report.lanes import Lane, lay_out
from pysnid.report.results import Accuracy, Decision, Recording
from pysnid.report.style import FAINT, GREY, INK, colour, ticks
from pysnid.timeline import clock

FONT = "DejaVu Sans"
STYLE = {
    "text.parse_math": False,  # A singer may be called "A$AP & Ke$ha".
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}


TICKS = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])
"""The ticks on both axes of a DET curve, in percent."""


def draw_timeline(recording: Recording, path: Path, *, collar: float = 0.0) -> None:
    """Draw a lane for each singer, followed by any reference and the errors against it."""
    layout = lay_out(recording, collar)
    rows: list[Lane | str] = [*layout.singers] or ["No singing found"]
    rows += layout.sounds
    title = _shorten(recording.name, 60)
    if layout.comparison:
        rows = ["Found", *rows, "Reference", *layout.reference, "Errors", *layout.errors]
        title += f"   DER {layout.comparison.times.der:.1f} %, collar {collar:g} s"
    names = [_shorten(row.name, 28) if isinstance(row, Lane) else row for row in rows]

    with picture(path, 10, min(0.9 + 0.24 * len(rows), 60), [title, *names]) as axes:
        axes.set_yticks(range(len(rows)), names)
        for y, (row, label) in enumerate(zip(rows, axes.get_yticklabels(), strict=True)):
            if isinstance(row, str):
                label.set_fontweight("bold")
                continue
            axes.axhline(y, color=FAINT, linewidth=0.6, zorder=0)
            bars = [(turn.start, turn.duration) for turn in row.turns]
            # Snapped to pixels, the short turns of a long tape would vanish.
            axes.broken_barh(bars, (y - 0.36, 0.72), color=row.colour, linewidth=0.2, snap=False)
        times = ticks(recording.duration, most=10)
        axes.set_xticks(times, map(clock, times))
        axes.set(xlim=(0, recording.duration or 1), ylim=(len(rows) - 0.4, -0.6), title=title)
        axes.tick_params(left=False, labelsize=9)
        axes.spines.left.set_visible(False)


def draw_accuracy(accuracies: Sequence[Accuracy], path: Path) -> None:
    """Draw Tsai and Lee's figure of accuracy against J. A system that ignores J is a level line."""
    systems = list(dict.fromkeys(accuracy.system for accuracy in accuracies))
    with picture(path, 6, 3.9, systems) as axes:
        lines, markers, dashes = [], cycle("os^Dv"), cycle(["--", ":", "-."])
        for index, system in enumerate(systems):
            of_system = [accuracy for accuracy in accuracies if accuracy.system == system]
            points = sorted(
                (accuracy.clips, accuracy.percent)
                for accuracy in of_system
                if accuracy.clips is not None
            )
            if points:
                lines += axes.plot(*np.transpose(points), marker=next(markers), clip_on=False)
            else:
                lines.append(
                    axes.axhline(of_system[0].percent, linestyle=next(dashes), clip_on=False)
                )
            lines[-1].set_color(colour(index))
        lowest = min((accuracy.percent for accuracy in accuracies), default=0)
        axes.set_ylim(max(0, (lowest - 5) // 10 * 10), 100)
        axes.set_xticks(
            sorted({accuracy.clips for accuracy in accuracies if accuracy.clips is not None})
        )
        axes.set(xlabel="J, sung clips per singer", ylabel="Accuracy (%)")
        axes.grid(axis="y")
        labels = [_shorten(system, 24) for system in systems]
        columns = 3 if len("".join(labels)) < 45 else 2
        axes.figure.legend(lines, labels, loc="outside upper center", ncols=columns, frameon=False)


def draw_confusion(decisions: Sequence[Decision], path: Path) -> None:
    """Draw the confusion matrix, with right answers in blue and mistakes in orange.

    A cell shows its number of clips, and is shaded by its share of the row.
    """
    confusion = count_confusions(decisions)
    names = [_shorten(name, 20) for name in confusion.names]
    size = len(names)
    side = 2.6 + 0.28 * size
    shading = LinearSegmentedColormap.from_list("", [colour(1), "white", colour(0)])
    with picture(path, side, side, names) as axes:
        # The root lets a single mistake show.
        signed = np.sqrt(confusion.shares) * (2 * np.eye(size) - 1)
        edges = np.arange(size + 1) - 0.5
        axes.pcolormesh(edges, edges, signed, cmap=shading, vmin=-1, vmax=1, ec=FAINT, lw=0.4)
        for row, column in np.argwhere(confusion.counts):
            ink = "white" if signed[row, column] > 0.75 else INK
            count = str(confusion.counts[row, column])
            axes.text(column, row, count, ha="center", va="center", color=ink, fontsize=8)
        axes.set_xticks(range(size), names, rotation=90)
        axes.set_yticks(range(size), names)
        axes.set(xlabel="Answer", ylabel="True singer", title=confusion.note, aspect="equal")
        axes.invert_yaxis()
        axes.tick_params(length=0, labelsize=9)
        axes.spines[:].set_visible(False)


@contextmanager
def picture(path: Path, width: float, height: float, texts: Iterable[str]) -> Iterator[Axes]:
    """Yield axes, sized in inches, and save their figure at the end.

    Fonts are chosen to cover the characters of `texts`. The user's matplotlibrc is ignored.
    """
    fonts = {"font.family": _font_families("".join(texts))}
    with matplotlib.style.context(["default", STYLE, fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # It is drawn as a box.
        figure = Figure(figsize=(width, height), dpi=150, layout="compressed")
        yield figure.add_subplot()
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, format="png", metadata={"Software": None})


def _font_families(text: str) -> list[str]:
    """List Matplotlib's font, and then installed fonts for the characters that it lacks."""
    missing, families = set(map(ord, text)), [FONT]
    regular = [font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    for font in sorted(regular, key=lambda font: (font.name != FONT, font.name)):
        if not missing:
            break
        drawn = set(filter(get_font(font.fname).get_char_index, missing))
        if drawn and font.name not in families and "Last Resort" not in font.name:
            families.append(font.name)
        if font.name in families:
            missing -= drawn
    return families


def _shorten(text: str, length: int) -> str:
    """Shorten a text by its middle, since names in a series often differ only at the end."""
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 9]}…{text[-8:]}"


def draw_det(detection: Detection, path: Path) -> None:
    """Draw the DET curve, and mark the equal error rate."""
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
