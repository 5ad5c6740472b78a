"""Whether a passage for several voices is a duet, and whose.

A speaker network hears mostly the louder of two voices, and a choir is near nobody. So a duet shows
in two ways: the whole passage lies near the sum of two people's embeddings, and each of the two
stands out in some part of it. The parts are the frames with the lowest pitch and with the highest,
since the pitch tracker follows whichever voice leads at the moment.

Nothing here needs a person's audio, so it serves for a recording's soloists, for the singers of a
night, and for people of whom there is only a voiceprint.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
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
from pysnid.voice.pair_features import USUAL_COSINE, USUAL_COUNT
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

WEIGHTS: Mapping[str, Mapping[str, float]] = {
    "builtin": {"bias": -12.52, "sum": 13.91, "second": 4.2, "verses": 0.22},
    "network": {
        "bias": -8.83,
        "sum": 10.77,
        "second": 4.4,
        "verses": 0.68,
        "between": -0.63,
        "builtin_second": 5.64,
    },
    "known": {"bias": -6.45, "sum": 11.72, "second": 14.19, "cohort": -1.45, "soloist": -1.57},
}
"""For a recording's own soloists by either network, and for people heard elsewhere. They are what
`python -m pysnid.lab.training.duet_trials` prints, except for "builtin". Those are from the same
fit with another sound network, and do better than its present ones on tapes that neither heard."""

LEAST_COSINE = {"builtin": 0.7, "network": 0.4, "known": 0.25}
"""Between a passage and the sum of a pair. Most choirs stop here, before their parts are embedded.
One in twenty of that fit's duets has less. With the built-in network it is one in four, since that
network cannot be trusted to tell the rest from a choir."""
LEAST_ROUGH_COSINE = 0.6
"""The same by the built-in network, before a speaker network runs. One duet in twenty has less."""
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
        The time that a pair would be given.
    rows
        The voiced frames that it is judged by.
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
    return Voiceprint(len(rows) * SHIFT, _Statistics(scorer, features, rows, is_part))


class _Statistics(Mapping[str, Floats]):
    """A voiceprint's statistics. Each is computed when it is first used, which many never are."""

    def __init__(self, scorer: Scorer, features: Features, rows: Integers, is_part: bool) -> None:
        self._scorers = {each.embedder.id: each for each in (scorer, scorer.with_builtin)}
        self._features, self._rows, self._is_part = features, rows, is_part
        self._computed: dict[str, Floats] = {}

    def __getitem__(self, id_: str) -> Floats:
        if id_ not in self._computed:
            embed = partial(self._embed, self._scorers[id_])
            key = "brief voiceprint", id_, self._rows, self._is_part
            (self._computed[id_],) = cached_arrays(embed, *key)
        return self._computed[id_]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scorers)

    def __len__(self) -> int:
        return len(self._scorers)

    def _embed(self, scorer: Scorer) -> list[Floats]:
        if self._is_part and (network := scorer.speaker_network):
            # The gaps between a part's frames hold the other voice, so they are not bridged.
            return [network.statistics(self._features, self._rows, PART_SECONDS, bridge_gaps=False)]
        return [scorer.embedder.statistics(self._features, self._rows, EMBEDDED_SECONDS)]


def likeliest_pair(passage: Passage, candidates: Sequence[Candidate]) -> Pair | None:
    """Find the two who sing a passage, unless it is likelier to be anything else.

    If some candidates are from elsewhere, only the pairs that have one of those are tried.
    """
    if (trial := pair_trial(passage, candidates)) is None:
        return None
    return trial.decide(WEIGHTS[trial.condition])


class PairTrial(NamedTuple):
    """The pairs that may sing one passage. Each array has the shape (n_pairs,)."""

    condition: str
    """Which of WEIGHTS applies."""
    pairs: list[tuple[str, str]]
    features: Mapping[str, Floats]
    log_priors: Floats

    def decide(self, weights: Mapping[str, float]) -> Pair | None:
        """Choose a pair if it outweighs all else: other pairs, a choir, a soloist, a stranger."""
        log_odds = weighed(weights, self.features) + self.log_priors
        posteriors = scipy.special.softmax(np.append(log_odds, 0))
        best = int(log_odds.argmax())
        if posteriors[best] <= FALSE_DUET_COST * (1 - posteriors[best]):
            return None
        return Pair(self.pairs[best], float(posteriors[best]))


def pair_trial(passage: Passage, candidates: Sequence[Candidate]) -> PairTrial | None:
    """Compute the calibration features of each pair. Give None if no pair is worth trying."""
    scorer = passage.scorer
    is_from_elsewhere = any(candidate.is_from_elsewhere for candidate in candidates)
    if len(candidates) < 2 or (is_from_elsewhere and scorer.is_builtin):
        return None  # The built-in network cannot find a voice in a mixture and another room.
    condition = "known" if is_from_elsewhere else "builtin" if scorer.is_builtin else "network"

    # Those without a verse in the song share one person's prior, however many they are.
    num_outsiders = sum(candidate.verse_seconds == 0 for candidate in candidates)
    if condition == "network":
        # The built-in network costs next to nothing, and rules out most pairs.
        is_possible = _to_sum(scorer.with_builtin, passage, candidates) >= LEAST_ROUGH_COSINE
        np.fill_diagonal(is_possible, False)
        candidates = [each for each, row in zip(candidates, is_possible, strict=True) if row.any()]
        if not candidates:
            return None

    voices = [candidate.voiceprint for candidate in candidates]
    (cosines,) = scorer.pair_features([passage.whole], voices).cosine
    nearest = np.sort(np.argsort(-cosines)[:SHORTLIST])
    shortlist = [candidates[index] for index in nearest]
    voices = [candidate.voiceprint for candidate in shortlist]
    to_sum = _to_sum(scorer, passage, shortlist)
    is_tried: Mask = np.triu(to_sum >= LEAST_COSINE[condition], 1)
    is_known = np.array([candidate.is_from_elsewhere for candidate in shortlist])
    if is_from_elsewhere:
        is_tried &= np.logical_or.outer(is_known, is_known)
    if not is_tried.any():
        return None

    verses = np.array([min(candidate.verse_seconds / FULL_VERSE, 1) for candidate in shortlist])
    features = {"sum": to_sum, "second": _second_voice(scorer, passage, voices)}
    if condition == "known":
        # Where everybody else is near the passage too, a high cosine says less, as in T-norm.
        others = cosines.sum() - np.add.outer(cosines[nearest], cosines[nearest])
        cohort_size = len(cosines) - 2 + USUAL_COUNT
        features["cohort"] = (others + USUAL_COUNT * USUAL_COSINE) / cohort_size
        # A soloist of this recording shares its room, and so is nearer to any passage in it.
        features["soloist"] = 1.0 - np.logical_and.outer(is_known, is_known)
    else:
        features["verses"] = np.minimum.outer(verses, verses)
    if condition == "network":
        # One singer under two labels is near the sum of both.
        features["between"] = scorer.pair_features(voices, voices).cosine
        # The built-in network judges each 0.1 s by itself, so the softer voice counts for more.
        features["builtin_second"] = _second_voice(scorer.with_builtin, passage, voices)
    log_priors = -np.log(max(num_outsiders, 1)) * (verses == 0)
    return PairTrial(
        condition,
        [(shortlist[one].label, shortlist[other].label) for one, other in np.argwhere(is_tried)],
        {name: values[is_tried] for name, values in features.items()},
        np.add.outer(log_priors, log_priors)[is_tried],
    )


def _to_sum(scorer: Scorer, passage: Passage, people: Sequence[Candidate]) -> Floats:
    """Compute the passage's cosine with the sum of each two people, shape (n_people, n_people)."""
    voices = [person.voiceprint for person in people]
    (cosines,) = scorer.pair_features([passage.whole], voices).cosine
    between = scorer.pair_features(voices, voices).cosine.clip(min=-0.99)
    return np.asarray(np.add.outer(cosines, cosines) / np.sqrt(2 + 2 * between))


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
