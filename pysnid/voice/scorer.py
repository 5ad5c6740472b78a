"""The one way to ask whether two voices are one singer.

An embedder gives each a voiceprint, and a logistic regression turns the features of the pair into
log-odds. What a feature is worth depends on where the voices come from, so each `Condition` has
weights of its own.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias
from zipfile import BadZipFile

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers
from pysnid.errors import UserError
from pysnid.frontend.base import Features, FrontEnd, rows_of
from pysnid.frontend.timbre import Timbre, voiced_rows
from pysnid.paper.gmm import Gmm
from pysnid.sound.network import SoundNetwork, Voicing, voicing_of
from pysnid.voice.builtin import LAYERS, BuiltinNetwork
from pysnid.voice.calibration import CalibrationFeatures, CosineScale, read_scale, weighed
from pysnid.voice.embedder import XVECTORS, Embedder, XvectorEmbedder
from pysnid.voice.hub import CAMPPLUS, fetch_campplus
from pysnid.voice.pair_features import PairFeatures, cohort_features
from pysnid.voice.speaker_network import SpeakerNetwork, open_network
from pysnid.voice.voiceprint import SHIFT, SOUNDS, Voiceprint, sound_statistics, timbre_statistics
from pysnid.voice.whisper import Whitening

SHIPPED = Path(__file__).with_name("fitted")
NETWORK, WHITENING, CALIBRATION = "network.npz", "whitening.npz", "calibration.json"
COHORT = "cohort.npz"
NETWORK_CALIBRATION = "speaker_network.json"
"""The weights that a speaker network has in place of those in CALIBRATION."""
LEFT_OUT = "left_out"
"""Beside a fold's scorer, the names of the corpora that it has not heard."""
BUILTIN = "builtin"
NETWORK_SETTING = "scorer.network"
"""The name of `Scorer.network` among a method's settings. Earlier releases stored none."""
TAPE_PRIOR = np.log(1 / 3)
"""About the log-odds of one singer among the pairs that `Condition.TAPE` is fitted on."""

# For finding the voice in a clip.
LEAST_CHANCE = 0.2
"""A frame needs this probability of a voice. It is low, so that a faint voice in a band counts."""
LEAST_SECONDS = 0.3
"""A clip has no voice if one is likelier than not for less time than this."""
MARGIN = round(0.5 / SHIFT)
"""The frames that are kept on either side of a clip's voice."""


class Condition(StrEnum):
    """Where the two sides of a trial come from. The values are keys in a calibration's file."""

    CHUNK = "passage"
    """Are two clusters that a search has made of one chunk one singer?"""
    TAPE = "tape"
    """Are two segments from different parts of a recording one singer?"""
    COLLECTION = "collection"
    """Are two voices from different recordings one singer? It is fitted at even prior odds."""
    OLD_COLLECTION = "old collection"
    """The same, where a roster holds no embedding from this network."""
    CLIPS = "clips"
    """Are two clips, sung or spoken, one singer? It is fitted at even prior odds."""
    TELEPHONE = "telephone"
    """The same for the built-in network, where only one of them has the full band."""
    NIGHT = "night"
    """Are two songs of a night, which may be accompanied, one singer?"""
    DUET = "duet"
    """Are the two parts into which a song splits most easily one singer?"""
    WHO = "who"
    """Which of the enrolled people sings a clip? Only differences between them mean anything."""
    ENROLLED = "enrolled"
    """Is it that person, where five strangers sing as often as each enrolled person?"""
    COHORT = "cohort"
    """Is a clip one enrolled person's, by a speaker network? It is fitted at even prior odds."""
    WHO_BY_GMMS = "who, by GMMs"
    """WHO, without Whisper features."""
    ENROLLED_BY_GMMS = "enrolled, by GMMs"
    """ENROLLED, where a model holds no embedding from this network."""
    TURN = "turn"
    """Does a turn have the right label?"""


Weights: TypeAlias = Mapping[str, Mapping[str, float]]
"""For each condition, the weight of each calibration feature and the BIAS."""


class _Fitted(NamedTuple):
    network: BuiltinNetwork
    digest: str
    whitening: Whitening
    cohort: Mapping[str, Gmm]
    weights: Weights
    network_weights: Weights


@dataclass(frozen=True)
class Scorer:
    """Makes voiceprints and compares them. Whatever needs one is given it.

    Attributes
    ----------
    model
        A folder from egs/models/run.sh, in place of the one that ships.
    network
        "builtin", "campplus", or the path of an ONNX file. `choose_scorer` applies the default.
    """

    model: str = ""
    network: str = BUILTIN

    def __repr__(self) -> str:
        """A cache key holds this, so it follows the weights and not their place."""
        return f"Scorer({_read(self.model).digest}, {self.embedder.id}, {self._scale})"

    @property
    def is_builtin(self) -> bool:
        return self.network == BUILTIN

    @property
    def is_calibrated(self) -> bool:
        """Whether its scores are log-odds. If not, only the cosine of `pair_features` is useful."""
        return self._scale is not None

    @property
    def has_own_network_weights(self) -> bool:
        """Whether its folder was fitted for a speaker network."""
        return bool(self.model) and Path(self.model, NETWORK_CALIBRATION).exists()

    @property
    def with_builtin(self) -> "Scorer":
        """The same scorer, with the built-in network as its embedder."""
        return replace(self, network=BUILTIN)

    @property
    def embedder(self) -> Embedder:
        """The embedder whose embeddings it compares."""
        return self.speaker_network or self.builtin

    @property
    def speaker_network(self) -> SpeakerNetwork | None:
        if self.is_builtin:
            return None
        return open_network(str(fetch_campplus()) if self.network == CAMPPLUS else self.network)

    @property
    def builtin(self) -> BuiltinNetwork:
        return _read(self.model).network

    @property
    def whisper_whitening(self) -> Whitening:
        return _read(self.model).whitening

    @property
    def cohort(self) -> Mapping[str, Gmm]:
        """Background GMMs, trained on many singers: one for each of a person's mixtures."""
        return _read(self.model).cohort

    @property
    def calibration(self) -> Weights:
        """The weights of each condition, for the embedder in use."""
        fitted = _read(self.model)
        return fitted.weights if self.is_builtin else {**fitted.weights, **fitted.network_weights}

    def load(self) -> None:
        """Read its weights, its network and that network's calibration, or refuse them now."""
        _ = _read(self.model), self.is_calibrated

    def front_ends(self) -> dict[str, FrontEnd]:
        """The features that `voiceprint` reads, by name."""
        sounds = {} if self.is_builtin else {"sounds": SoundNetwork()}
        return {"timbre": Timbre(), **self.embedder.front_ends(), **sounds}

    def voiceprint(
        self, features: Features, rows: Integers | None = None, most_seconds: float = np.inf
    ) -> Voiceprint | None:
        """Describe one voice in a recording.

        Parameters
        ----------
        features
            The recording's, from `front_ends`. Any x-vectors among them are used too.
        rows
            The voice's frames, 20 ms apart, in rising order. By default it has them all.
        most_seconds
            As in `Embedder.statistics`.

        Returns
        -------
        Voiceprint or None
            None if all the frames are silent.
        """
        timbre = rows_of(features, "timbre")
        voiced = voiced_rows(timbre, np.arange(len(timbre)) if rows is None else rows)
        if len(voiced) == 0:
            return None
        statistics = timbre_statistics(timbre[voiced])
        statistics[self.embedder.id] = self.embedder.statistics(features, voiced, most_seconds)
        if not self.is_builtin:
            statistics[SOUNDS] = sound_statistics(rows_of(features, "sounds")[voiced])
        if XVECTORS in features:
            statistics[XVECTORS] = XvectorEmbedder().statistics(features, voiced)
        return Voiceprint(len(voiced) * SHIFT, statistics)

    def score(
        self, test: Sequence[Voiceprint], enrolled: Sequence[Voiceprint], condition: Condition
    ) -> Floats:
        """Score every test voice against every enrolled voice.

        Parameters
        ----------
        test, enrolled
            Give one list as both to compare its voices with each other, in half the time.
        condition
            Where the two sides come from.

        Returns
        -------
        Floats
            The log-odds of one singer against two, shape (n_test, n_enrolled). They include the
            prior at which the condition was fitted.
        """
        if not (test and enrolled):
            return np.zeros((len(test), len(enrolled)))
        pairs = self.pair_features(test, enrolled)
        if not (self.is_builtin and condition in (Condition.CLIPS, Condition.COLLECTION)):
            return self.weigh(condition, pairs)
        if condition is Condition.CLIPS:
            ratios = self.weigh(Condition.TAPE, pairs) - TAPE_PRIOR
        else:
            ratios = self.weigh(condition, pairs)
        # Most of the built-in scorer's features would take a missing band for another singer.
        return np.asarray(
            ratios + pairs.one_narrow * (self.weigh(Condition.TELEPHONE, pairs) - ratios)
        )

    def score_in_cohort(
        self, test: Sequence[Voiceprint], people: Sequence[Voiceprint], alike: Integers | None
    ) -> Floats:
        """Compute a speaker network's log-likelihood ratios, shape (n_test, n_people).

        The people serve as each other's cohort. `alike` is as in `cohort_features`.
        """
        if not (test and people):
            return np.zeros((len(test), len(people)))
        return self.weigh(Condition.COHORT, self.cohort_features(test, people, alike))

    def cohort_features(
        self, test: Sequence[Voiceprint], people: Sequence[Voiceprint], alike: Integers | None
    ) -> dict[str, Floats]:
        among_people = self.pair_features(people, people).cosine
        return cohort_features(self.pair_features(test, people), among_people, alike)

    def pair_features(
        self, test: Sequence[Voiceprint], enrolled: Sequence[Voiceprint]
    ) -> PairFeatures:
        return PairFeatures(
            test, enrolled, self.embedder, self.builtin, self._scale or CosineScale()
        )

    def weigh(self, condition: str, features: CalibrationFeatures) -> Floats:
        """Compute log-odds from calibration features, with the condition's weights."""
        try:
            return weighed(self.calibration[condition], features)
        except (KeyError, AttributeError) as error:
            problem = "weighs a score that is not at hand; give its --xvectors, or fit it again"
            raise UserError(f"{problem} ({error})", Path(self.model or SHIPPED)) from error

    @cached_property
    def _scale(self) -> CosineScale | None:
        network = self.speaker_network
        if network is None or network.id == CAMPPLUS:
            return CosineScale()
        return read_scale(network.path, network.id)


def clip_front_ends(scorer: Scorer) -> dict[str, FrontEnd]:
    """The features that `clip_voiceprint` reads, by name."""
    return {**scorer.front_ends(), "sounds": SoundNetwork()}


def clip_voiceprint(scorer: Scorer, clip: Features) -> Voiceprint | None:
    """Describe the voice in a clip. Silence, noise and most music without a singer give None."""
    return scorer.voiceprint(clip, rows_with_voice(clip))


def rows_with_voice(clip: Features) -> Integers:
    """Find the frames of a clip that have a voice, which leaves out an introduction or a break."""
    chance = 1 - voicing_of(clip["sounds"])[:, Voicing.NONE]
    is_voice = chance > LEAST_CHANCE
    if np.sum(chance > 0.5) < round(LEAST_SECONDS / SHIFT):
        return np.zeros(0, dtype=int)
    return np.flatnonzero(scipy.ndimage.maximum_filter1d(is_voice, 2 * MARGIN + 1))


@lru_cache(maxsize=8)
def _read(model: str) -> _Fitted:
    folder = Path(model or SHIPPED)
    try:
        with np.load(folder / NETWORK) as arrays:
            layers = {name: arrays[name] for name in LAYERS}
        with np.load(folder / WHITENING) as arrays:
            whitening = Whitening(*(arrays[name].astype(np.float32) for name in Whitening._fields))
        with np.load(folder / COHORT) as arrays:
            cohort = {}
            for name, matrix in arrays.items():
                means, variances = np.hsplit(matrix[:, 1:], 2)
                cohort[name] = Gmm(matrix[:, 0], means, variances)
        weights = _weights(folder / CALIBRATION)
        refitted = folder / NETWORK_CALIBRATION
        network_weights = _weights(refitted if refitted.exists() else SHIPPED / NETWORK_CALIBRATION)
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile):
        remedy = "give a folder from egs/models/run.sh" if model else "reinstall pysnid"
        raise UserError(f"the voice scorer is missing or damaged; {remedy}", folder) from None
    files = [(folder / name).read_bytes() for name in (NETWORK, WHITENING, COHORT)]
    content = b"".join(files) + json.dumps([weights, network_weights]).encode()
    digest = hashlib.sha256(content).hexdigest()[:16]
    return _Fitted(BuiltinNetwork(layers), digest, whitening, cohort, weights, network_weights)


def _weights(path: Path) -> Weights:
    """Read a calibration. A condition that the file lacks gets the weights that ship."""
    return {**json.loads((SHIPPED / path.name).read_bytes()), **json.loads(path.read_bytes())}
