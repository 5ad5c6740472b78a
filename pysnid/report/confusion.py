"""The confusion matrix of an identification run, for both the page and the picture."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.report.results import Decision

MAX_NAMES = 40
"""The most names in a matrix. More would be unreadable, and its size grows as their square."""


@dataclass(frozen=True)
class Confusion:
    names: list[str]
    counts: Integers
    """The numbers of clips, with a row for each true singer and a column for each hypothesis."""
    shares: Floats
    """Each count divided by the number of clips of that true singer."""
    note: str
    """A caption that says so if some names were left out."""


def count_confusions(decisions: Sequence[Decision]) -> Confusion:
    """Count the confusions. If there are too many names, keep the most often confused pairs."""
    pairs = Counter((decision.singer, decision.answer) for decision in decisions)
    worst_first = sorted(pairs, key=lambda pair: (pair[0] == pair[1], -pairs[pair], pair))
    everyone = list(dict.fromkeys(name for pair in worst_first for name in pair))
    names = sorted(everyone[:MAX_NAMES], key=_with_padded_numbers)
    counts = np.array([pairs[singer, answer] for singer in names for answer in names], dtype=int)
    counts = counts.reshape(len(names), len(names))
    clips = Counter(decision.singer for decision in decisions)
    shares = counts / np.array([max(1, clips[name]) for name in names])[:, None]
    cut = len(names) < len(everyone)
    note = f"The {len(names)} most confused of {len(everyone):,} names" if cut else ""
    return Confusion(names, counts, shares, note)


def _with_padded_numbers(name: str) -> str:
    """Make a key by which "Actor 2" sorts before "actor 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
