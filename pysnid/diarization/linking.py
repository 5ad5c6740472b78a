"""Voiceprints, and a gallery that finds the singer to whom a new one belongs."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.frontend.timbre import APERIODICITY, LEVEL, Timbre
from pysnid.gaussian import Statistics

SHIFT = Timbre().shift
_UPPER = np.triu_indices(APERIODICITY + 1)
SIZE = len(_UPPER[0])
"""Numbers in a voiceprint. The sum of two voiceprints is that of both voices' frames."""

MAX_DISTANCE = 1.0
SHORTLIST = 16


def voiceprint(timbre: Frames) -> Floats:
    """One singer's frames from `Timbre`, as a mean and covariance."""
    if len(timbre):
        timbre = timbre[timbre[:, LEVEL] > np.percentile(timbre[:, LEVEL], 95) - 7]
        timbre = timbre[timbre[:, APERIODICITY] < np.log(0.42)]
    return Statistics.of(np.delete(timbre, LEVEL, axis=1)).moments[_UPPER].astype(np.float32)


def distances(ones: Floats, others: Floats) -> Floats:
    """Ones by others."""
    first, second = _unpacked(ones), _unpacked(others)
    within = (first.covariance(1)[:, None] + second.covariance(1)) / 2
    apart = (first.mean[:, None] - second.mean)[..., None]
    found: Floats = (apart * np.linalg.solve(within, apart)).sum(axis=(2, 3)) / 3
    return found


def pair_up(ones: Sequence[Floats], others: Sequence[Floats]) -> dict[int, int]:
    """Which of `others` each of `ones` is, nearest pairs first. Nobody is paired twice."""
    heard = [[i for i, each in enumerate(side) if each[0] >= 1] for side in (ones, others)]
    if not all(heard):
        return {}
    apart = distances(np.array(ones)[heard[0]], np.array(others)[heard[1]])
    pairs = {}
    while apart.min() <= MAX_DISTANCE:
        row, column = np.unravel_index(apart.argmin(), apart.shape)
        pairs[heard[0][row]] = heard[1][column]
        apart[row] = apart[:, column] = np.inf
    return pairs


class Gallery:
    """Each singer's summed voiceprints. Singers are numbered from 0, in the order of arrival."""

    def __init__(self) -> None:
        self._voices: list[Floats] = []
        self._means = np.zeros((0, APERIODICITY), dtype=np.float32)

    def add(self, singer: int, voice: Floats) -> None:
        """Credit a singer with a voiceprint. Adding its negative takes it back."""
        while singer >= len(self._voices):
            self._voices.append(np.zeros(SIZE))
        if singer >= len(self._means):
            self._means = np.pad(self._means, ((0, singer + 1), (0, 0)), constant_values=np.inf)
        total = self._voices[singer] = self._voices[singer] + voice
        self._means[singer] = total[1 : APERIODICITY + 1] / total[0] if total[0] >= 1 else np.inf

    def find(self, voices: Sequence[Floats], barred: Collection[int]) -> dict[int, int]:
        """The singer of each voice that has one. The voices are of different people."""
        near = {int(singer) for voice in voices for singer in self._nearest(voice)}
        singers = sorted(singer for singer in near if singer not in barred)
        pairs = pair_up(voices, [self._voices[singer] for singer in singers])
        return {voice: singers[index] for voice, index in pairs.items()}

    def _nearest(self, voice: Floats) -> Iterable[int] | Integers:
        if len(self._voices) <= SHORTLIST or voice[0] < 1:
            return range(min(len(self._voices), SHORTLIST))
        apart = self._means[: len(self._voices)] - voice[1 : APERIODICITY + 1] / voice[0]
        return np.argpartition(np.einsum("sd,sd->s", apart, apart), SHORTLIST)[:SHORTLIST]


def _unpacked(voices: Floats) -> Statistics:
    moments = np.empty((len(voices), APERIODICITY + 1, APERIODICITY + 1))
    moments[:, *_UPPER] = moments[:, *_UPPER[::-1]] = voices
    return Statistics(moments)
