"""What pages and pictures have in common: colours, and how a time is written."""

from collections import Counter
from collections.abc import Sequence

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288")
"""Okabe and Ito's palette for colour-blind readers, with indigo for its pale yellow.

A colour is never the only cue: each singer also has a named lane, and each system a marker.
"""
INK = "#23272e"
GREY = "#8d939c"
FAINT = "#e4e2dc"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


class Palette:
    """A colour for each of a linked collection's singers, which they keep in every recording."""

    def __init__(self, given: dict[str, str] | None = None) -> None:
        """`given` has the colours that were handed out before, and takes the new ones."""
        self._given = {} if given is None else given
        self._uses = Counter(self._given.values())

    def colours(self, labels: Sequence[str]) -> dict[str, str]:
        """Give each singer of one recording their colour.

        A new singer takes a colour that is least used in this recording, and then least overall.
        """
        uses_here = Counter(self._given[label] for label in labels if label in self._given)
        for label in labels:
            if label not in self._given:
                chosen = min(COLOURS, key=lambda shade: (uses_here[shade], self._uses[shade]))
                self._given[label] = chosen
                uses_here[chosen] += 1
                self._uses[chosen] += 1
        return {label: self._given[label] for label in labels}


TICK_STEPS = (0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
"""Seconds between the ticks of a time axis."""


def ticks(duration: float, most: int) -> range:
    """Choose round times, in whole seconds, that divide an axis into at most `most` steps."""
    step = next((step for step in TICK_STEPS if step >= max(1, duration / most)), duration / most)
    return range(0, int(duration) + 1, int(step))
