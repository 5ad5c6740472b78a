"""What pages and pictures have in common: colours, and how a time is written."""

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288")
"""Okabe and Ito's palette for colour-blind readers, with indigo for its pale yellow.

A colour is never the only cue: each singer also has a named lane, and each system a marker.
"""
INK = "#23272e"
GREY = "#8d939c"
FAINT = "#e4e2dc"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def clock(seconds: float) -> str:
    """As a player shows it: 2:03, or 1:02:03."""
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


TICK_STEPS = (0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
"""Seconds between the ticks of a time axis."""


def ticks(duration: float, most: int) -> range:
    """Round times, in whole seconds, to mark on an axis."""
    step = next((s for s in TICK_STEPS if s >= max(1, duration / most)), duration / most)
    return range(0, int(duration) + 1, int(step))
