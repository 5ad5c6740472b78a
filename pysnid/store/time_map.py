"""Where the times of one transfer of a tape lie in another."""

from typing import NamedTuple

import numpy as np

from pysnid.timeline import Span


class TimeMap(NamedTuple):
    """A piecewise linear map, which never runs backwards.

    Attributes
    ----------
    old, new
        The same moments in both transfers, in seconds. They reach over all of the old one, so the
        new times are negative, or too late, where the new transfer lacks a part of it.
    duration
        The length of the new transfer.
    """

    old: tuple[float, ...]
    new: tuple[float, ...]
    duration: float

    def time(self, seconds: float) -> float:
        """Map a time, to the nearest millisecond within the new transfer."""
        return round(float(np.interp(seconds, self.old, self.new).clip(0, self.duration)), 3)

    def span(self, span: Span) -> Span:
        """Map a span. It has no duration if the new transfer lacks it."""
        return Span(self.time(span.start), self.time(span.end))

    def reversed(self, old_duration: float) -> "TimeMap":
        return TimeMap(self.new, self.old, old_duration)
