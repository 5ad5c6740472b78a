"""One measured figure, and shares with their spread."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pysnid.metrics.bootstrap import bootstrap
from pysnid.metrics.der import ErrorTimes


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float
    unit: str
    audio: Literal["real", "constructed", "synthetic", "none"]

    def __str__(self) -> str:
        audio = "" if self.audio == "none" else f" [{self.audio} audio]"
        return f"{self.value:9.2f} {self.unit:<7} {self.measure}{audio}"


def share(
    measure: str,
    parts: Sequence[tuple[float, float]],
    audio: Literal["real", "constructed"] = "real",
    seed: int = 0,
) -> Figure:
    """The sum of the parts over that of their wholes, with a bootstrap interval of 95 %."""
    value, low, high = bootstrap(parts, seed)
    spread = f" ({low:.1f} to {high:.1f}, over {len(parts)})" if len(parts) > 1 else ""
    return Figure(measure + spread, value, "%", audio)


def rate(measure: str, outcomes: Iterable[bool]) -> Figure:
    return share(measure, [(outcome, 1) for outcome in outcomes])


def rate_by_person(
    measure: str,
    outcomes: Iterable[tuple[str, bool]],
    audio: Literal["real", "constructed"] = "real",
) -> Figure:
    """One person's trials are alike, so the interval resamples the people."""
    by_person = defaultdict(list)
    for person, is_right in outcomes:
        by_person[person].append(is_right)
    return share(measure, [(sum(own), len(own)) for own in by_person.values()], audio)


def error_rate(measure: str, errors: Iterable[ErrorTimes]) -> Figure:
    """DER on constructed recordings."""
    return share(measure, [(each.wrong, each.scored) for each in errors], "constructed")
