"""The two parts into which a song falls most easily. The scorer says if they are two voices."""

from typing import NamedTuple

import numpy as np

from pysnid.arrays import Floats, Frames, Mask
from pysnid.voice.neighbours import Sample, squared_distances

WINDOW = 100
"""Rows of `Harmonics` that go to one voice or the other together: two seconds."""
NUM_NEAREST = 8
SHORTEST_PART = 6 * 50
SMALLEST_SHARE = 0.15


class Split(NamedTuple):
    second: Mask
    """The rows of the likeliest second voice."""
    cut: float
    """The normalised cut: from 0, if no frame has a neighbour in the other part, to about 1."""


def split_song(harmonics: Frames) -> Split | None:
    """Unless one part is too little to be a singer."""
    if len(harmonics) < 2 * SHORTEST_PART:
        return None
    links = _links(Sample.of(harmonics), -(-len(harmonics) // WINDOW))
    sides = _bisect(links)
    second: Mask = (sides != sides[0]).repeat(WINDOW)[: len(harmonics)]
    if min(second.sum(), (~second).sum()) < max(SHORTEST_PART, SMALLEST_SHARE * len(second)):
        return None
    between = links[sides][:, ~sides].sum()
    return Split(second, float(between / links[sides].sum() + between / links[~sides].sum()))


def _links(sample: Sample, num_windows: int) -> Floats:
    """Windows by windows: how many of the frames in one have a near neighbour in the other."""
    squares = squared_distances(sample.cepstra, sample.cepstra)
    squares[np.abs(sample.rows[:, None] - sample.rows) < WINDOW // 2] = np.inf
    neighbours = np.argsort(squares, axis=1)[:, :NUM_NEAREST]
    windows = sample.rows // WINDOW
    links = np.full((num_windows, num_windows), 30 / num_windows**2)  # A hundredth of the rest.
    np.add.at(links, (windows[:, None], windows[neighbours]), 1)
    links += links.T
    # A singer mostly carries on into the next window.
    degrees = links.sum(axis=1)
    onward = np.diag(0.15 * np.minimum(degrees[:-1], degrees[1:]), 1)
    linked: Floats = links + onward + onward.T
    return linked


def _bisect(links: Floats) -> Mask:
    """The normalised cut (Shi and Malik, 2000), with the threshold found by two-means."""
    degrees = links.sum(axis=1)
    _, vectors = np.linalg.eigh(links / np.sqrt(np.outer(degrees, degrees)))
    places = vectors[:, -2] / np.sqrt(degrees)
    sides: Mask = places > 0
    for _ in range(5):
        centres = [np.average(places[side], weights=degrees[side]) for side in (sides, ~sides)]
        sides = places > np.mean(centres)
    return sides
