"""Beside each fit on everything, one for each fold, which leaves some corpora out."""

from collections.abc import Iterable

EVERYTHING = "all"


def folds_of(numbers: Iterable[int]) -> dict[str, int | None]:
    """Each fit's folder, and the number of the sets that it leaves out. None leaves out 0."""
    return {EVERYTHING: None} | {f"fold{number}": number for number in sorted(set(numbers) - {0})}
