"""The calibration features of clips against enrolled people, who are each other's cohort.

A room, a band or a style raises or lowers a clip's cosine with everybody. The other people show by
how much, as in test normalisation. The other voices of a recording do the same for a person.
"""

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.voice.pair_features import PairFeatures

USUAL_COSINE, USUAL_COUNT = 0.2, 2
"""Between strangers. A mean counts so many of these too, which steadies it in a small cohort."""
PAIR_FEATURES = (
    *("cosine", "brevity", "one_spoken", "one_backed"),
    *("aperiodicity_gap", "one_narrow", "both_narrow"),
)


def cohort_features(
    pairs: PairFeatures, among_people: Floats, alike: Integers | None
) -> dict[str, Floats]:
    """Compute the features by name, each of shape (n_clips, n_people).

    Parameters
    ----------
    pairs
        Of the clips and the people.
    among_people
        The people's cosines with each other.
    alike
        If the clips come from one recording, it gives those of one voice the same number.
    """
    cosines = pairs.cosine
    to_other_voices = np.full_like(cosines, USUAL_COSINE)
    if alike is not None:
        voices = np.unique(alike, return_inverse=True)[1]
        by_voice = np.array([cosines[voices == voice].mean(axis=0) for voice in np.unique(voices)])
        to_other_voices = mean_of_others(by_voice.T).T[voices]
    from_others = among_people.sum(axis=0) - among_people.diagonal()
    return {name: pairs[name] for name in PAIR_FEATURES} | {
        "clip_to_others": mean_of_others(cosines),
        "person_to_others": np.broadcast_to(
            _steadied(from_others, len(among_people) - 1), cosines.shape
        ),
        "person_to_other_voices": to_other_voices,
    }


def mean_of_others(cosines: Floats) -> Floats:
    """For each cosine, the mean of the rest of its row without the highest, which may be true."""
    if (size := cosines.shape[1]) < 3:
        return np.full_like(cosines, USUAL_COSINE)
    second, highest = np.sort(cosines, axis=1)[:, -2:].T[..., None]
    # The highest cosine loses itself and the second. Any other loses itself and the highest.
    left_out = highest + np.minimum(cosines, second)
    return _steadied(cosines.sum(axis=1, keepdims=True) - left_out, size - 2)


def _steadied(total: Floats, count: int) -> Floats:
    return np.asarray((total + USUAL_COUNT * USUAL_COSINE) / (count + USUAL_COUNT))
