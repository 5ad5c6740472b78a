"""Whether a passage for several voices is a duet, and whose.

A speaker network hears mostly the louder of two voices, and a choir is near nobody. So a duet shows
in two ways: the whole passage lies near the sum of two people's embeddings, and each of the two
stands out in some part of it. The parts are the frames with the lowest pitch and with the highest,
since the pitch tracker follows whichever voice leads at the moment.

Nothing here needs a person's audio, so it serves for a recording's soloists, for the singers of a
night, and for people of whom there is only a voiceprint.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers, Mask
from pysnid.diarization.recall import cached_arrays
from pysnid.frontend.base import Features, rows_of
from pysnid.frontend.timbre import PITCH
from pysnid.timeline import Span
from pysnid.voice.builtin import FRAMES_PER_WINDOW
from pysnid.voice.calibration import weighed
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

WEIGHTS: Mapping[str, Mapping[str, float]] = {
    "builtin": {"bias": -13.65, "sum": 26.15, "cohort": -15.43, "second": 5.0, "verses": -0.12},
    "network": {
        "bias": -7.14,
        "sum": 10.28,
        "cohort": -4.39,
        "second": 4.79,
        "verses": 0.25,
        "builtin_second": 7.19,
    },
    "known": {"bias": -3.01, "sum": 16.14, "cohort": -19.85, "second": 12.69},
}
"""For a recording's own soloists by either network, and for people heard elsewhere. They are what
`python -m pysnid.lab.training.duet_trials` prints."""

LEAST_COSINE = {"builtin": 0.6, "network": 0.4, "known": 0.25}
"""Between a passage and the sum of a pair. About one in twenty of those mixed duets has less. Most
choirs stop here, before their parts are embedded."""
FALSE_DUET_COST = 2.0
"""The cost of a false duet relative to a missed one.

A false duet credits somebody who did not sing, whereas a missed one only leaves somebody out.
"""

EMBEDDED_SECONDS, PART_SECONDS = 8.0, 4.0
"""How much a speaker network embeds of a passage or a soloist, and of each part of a passage."""
PART_SHARE = 0.3
"""Of a passage's windows. A part has at least two seconds, unless that is over half of them."""
FULL_VERSE = 6.0
"""Seconds. So much solo singing in the same song makes somebody one of its singers."""
SHORTLIST = 12
"""Pairs are made of only so many people, those who are nearest to the passage."""


@dataclass(frozen=True, eq=False)
class Passage:
    """The singing in one song that may be of several voices at once.

    Attributes
    ----------
    features
        The whole recording's.
    spans
        Where the passage lies.
    rows
        Its voiced frames.
    clearest
        Those of them in which several voices are plainest, which leaves out the end of a solo.
    scorer
        Embeds and compares the voices.
    """

    features: Features
    spans: Sequence[Span]
    rows: Integers
    clearest: Integers
    scorer: Scorer

    @cached_property
    def whole(self) -> Voiceprint:
        """It describes a mixture, so it is only compared, and never added to a singer's."""
        return brief_voiceprint(self.scorer, self.features, self.clearest)

    @cached_property
    def parts(self) -> list[Voiceprint]:
        """The windows with the lowest pitch, and those with the highest."""
        windows, places = np.unique(self.rows // FRAMES_PER_WINDOW, return_inverse=True)
        octaves = rows_of(self.features, "timbre")[self.rows, PITCH]
        by_pitch = np.argsort(scipy.ndimage.median(octaves, places, np.arange(len(windows))))
        least = min(round(2 / SHIFT / FRAMES_PER_WINDOW), len(windows) // 2)
        size = max(round(PART_SHARE * len(windows)), least)
        voices = []
        for part in (by_pitch[:size], by_pitch[-size:]):
            rows = self.rows[np.isin(places, part)]
            voices.append(brief_voiceprint(self.scorer, self.features, rows, is_part=True))
        return voices


class Candidate(NamedTuple):
    """Somebody who may sing in a passage."""

    label: str
    voiceprint: Voiceprint
    verse_seconds: float = 0.0
    """How long they sing in the rest of the same song."""
    is_from_elsewhere: bool = False
    """Whether the voiceprint is from other recordings."""


class Pair(NamedTuple):
    labels: tuple[str, str]
    probability: float
    """That the passage is a duet by just these two."""


def brief_voiceprint(
    scorer: Scorer, features: Features, rows: Integers, is_part: bool = False
) -> Voiceprint:
    """Embed a few seconds of some voiced rows, by the scorer's network and by the built-in one."""
    statistics = {}
    if scorer.speaker_network:
        statistics[scorer.speaker_network.id] = _embedded(scorer, features, rows, is_part)
    statistics[scorer.builtin.id] = _embedded(scorer.with_builtin, features, rows, is_part)
    return Voiceprint(len(rows) * SHIFT, statistics)


def _embedded(scorer: Scorer, features: Features, rows: Integers, is_part: bool) -> Floats:
    def compute() -> list[Floats]:
        if is_part and (network := scorer.speaker_network):
            # The gaps between a part's frames hold the other voice, so they are not bridged.
            return [network.statistics(features, rows, PART_SECONDS, bridge_gaps=False)]
        return [scorer.embedder.statistics(features, rows, EMBEDDED_SECONDS)]

    return cached_arrays(compute, "brief voiceprint", scorer.embedder.id, rows, is_part)[0]


def likeliest_pair(passage: Passage, candidates: Sequence[Candidate]) -> Pair | None:
    """Find the two who sing a passage, unless it is likelier to be anything else.

    If some candidates are from elsewhere, only the pairs that have one of those are tried.
    """
    if (trial := pair_trial(passage, candidates)) is None:
        return None
    log_odds = trial.log_odds(WEIGHTS[trial.condition])
    best = int(log_odds.argmax())
    if log_odds[best] <= np.log(FALSE_DUET_COST):
        return None
    return Pair(trial.pairs[best], float(scipy.special.softmax(np.append(log_odds, 0))[best]))


class PairTrial(NamedTuple):
    """The pairs that may sing one passage. Each array has the shape (n_pairs,)."""

    condition: str
    """Which of WEIGHTS applies."""
    pairs: list[tuple[str, str]]
    features: Mapping[str, Floats]
    log_priors: Floats

    def log_odds(self, weights: Mapping[str, float]) -> Floats:
        """For each pair, against a choir, a soloist, or two of whom one is not a candidate."""
        return weighed(weights, self.features) + self.log_priors


def pair_trial(passage: Passage, candidates: Sequence[Candidate]) -> PairTrial | None:
    """Compute the calibration features of each pair. Give None if no pair is worth trying."""
    scorer = passage.scorer
    is_from_elsewhere = any(candidate.is_from_elsewhere for candidate in candidates)
    if len(candidates) < 2 or (is_from_elsewhere and scorer.is_builtin):
        return None  # The built-in network cannot find a voice in a mixture and another room.
    condition = "known" if is_from_elsewhere else "builtin" if scorer.is_builtin else "network"

    voices = [candidate.voiceprint for candidate in candidates]
    (cosines,) = scorer.pair_features([passage.whole], voices).cosine
    nearest = np.sort(np.argsort(-cosines)[:SHORTLIST])
    shortlist = [candidates[index] for index in nearest]
    voices = [candidate.voiceprint for candidate in shortlist]
    between = scorer.pair_features(voices, voices).cosine
    to_sum = np.add.outer(cosines[nearest], cosines[nearest]) / np.sqrt(2.001 + 2 * between)
    is_tried: Mask = np.triu(to_sum >= LEAST_COSINE[condition], 1)
    if is_from_elsewhere:
        is_known = np.array([candidate.is_from_elsewhere for candidate in shortlist])
        is_tried &= np.logical_or.outer(is_known, is_known)
    if not is_tried.any():
        return None

    verses = np.array([min(candidate.verse_seconds / FULL_VERSE, 1) for candidate in shortlist])
    features = {
        "sum": to_sum,
        # Where everybody sounds alike, a high cosine says less. This does the work of T-norm.
        "cohort": np.full(to_sum.shape, cosines.mean()),
        "second": _second_voice(scorer, passage, voices),
    }
    if condition != "known":
        features["verses"] = np.minimum.outer(verses, verses)
    if condition == "network":
        # The built-in network judges each 0.1 s by itself, so the softer voice counts for more.
        features["builtin_second"] = _second_voice(scorer.with_builtin, passage, voices)
    # Those without a verse in the song share one person's prior, however many they are.
    num_outsiders = sum(candidate.verse_seconds == 0 for candidate in candidates)
    log_priors = -np.log(max(num_outsiders, 1)) * (verses == 0)
    return PairTrial(
        condition,
        [(shortlist[one].label, shortlist[other].label) for one, other in np.argwhere(is_tried)],
        {name: values[is_tried] for name, values in features.items()},
        np.add.outer(log_priors, log_priors)[is_tried],
    )


def _second_voice(scorer: Scorer, passage: Passage, people: Sequence[Voiceprint]) -> Floats:
    """Measure the evidence for the less evident of each two people, shape (n_people, n_people).

    The evidence for one is the greatest cosine, over the passage and its parts, with the component
    of their embedding that is orthogonal to the other's.
    """
    cosines = scorer.pair_features([passage.whole, *passage.parts], people).cosine
    between = scorer.pair_features(people, people).cosine.clip(-0.99, 0.99)
    orthogonal = (cosines[:, :, None] - between * cosines[:, None, :]) / np.sqrt(1 - between**2)
    evidence = orthogonal.max(axis=0)
    return np.asarray(np.minimum(evidence, evidence.T))
