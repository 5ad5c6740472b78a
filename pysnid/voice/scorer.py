"""The one way to ask whether two stretches are one voice.

Several views give evidence, and a logistic regression turns it into log-odds. What the evidence is
worth depends on where the stretches come from, so each `Question` has weights of its own.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol
from zipfile import BadZipFile

import numpy as np

from pysnid.arrays import Floats, Integers, Rows
from pysnid.errors import UserError
from pysnid.frontend.timbre import voiced_rows
from pysnid.paper.gmm import Gmm
from pysnid.voice.network import FRAMES_PER_STEP, LAYERS, VoiceNetwork
from pysnid.voice.sketch import Sketch
from pysnid.voice.views import Views
from pysnid.voice.whitening import Whitening

SHIPPED = Path(__file__).with_name("fitted")
NETWORK, WHITENING, CALIBRATION = "network.npz", "whitening.npz", "calibration.json"
COHORT = "cohort.npz"
LEFT_OUT = "left_out"
"""Beside a fold's scorer, the names of the corpora that it has not heard."""
BIAS = "bias"


class Question(StrEnum):
    PASSAGE = "passage"
    """Are two clusters that a search has made of one passage one singer?"""
    TAPE = "tape"
    """Are two stretches from different parts of a recording?"""
    COLLECTION = "collection"
    """Are two from different recordings? It is fitted at even prior odds."""
    OLD_COLLECTION = "old collection"
    """The same, where a roster holds no embedding from this network."""
    NIGHT = "night"
    """Are two songs of a night, which may be accompanied?"""
    DUET = "duet"
    """Are the two parts into which one song falls most easily?"""
    WHO = "who"
    """Which of the enrolled people sings a clip? Only differences between them mean anything."""
    ENROLLED = "enrolled"
    """Is it that person, where five strangers sing as often as each enrolled person?"""
    WHO_BY_GMMS = "who, by GMMs"
    """WHO, without Whisper's stem."""
    ENROLLED_BY_GMMS = "enrolled, by GMMs"
    """ENROLLED, where a model holds no embedding from this network."""
    TURN = "turn"
    """Does a turn have the right label?"""


class Evidence(Protocol):
    def __getitem__(self, name: str, /) -> Floats | float: ...


class _Fitted(NamedTuple):
    network: VoiceNetwork
    network_digest: str
    digest: str
    whitening: Whitening
    cohort: Mapping[str, Gmm]
    weights: Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Scorer:
    model: str = ""
    """A folder from egs/models/run.sh, in place of the one that ships."""

    def __repr__(self) -> str:
        """A cache key holds this, so it follows the weights and not their place."""
        return f"Scorer({_read(self.model).digest})"

    @property
    def network(self) -> VoiceNetwork:
        return _read(self.model).network

    @property
    def whitening(self) -> Whitening:
        return _read(self.model).whitening

    @property
    def cohort(self) -> Mapping[str, Gmm]:
        """Singing by nobody in particular: each of a person's mixtures, trained on many people."""
        return _read(self.model).cohort

    @property
    def calibration(self) -> Mapping[str, Mapping[str, float]]:
        """For each question, the weight of each kind of evidence and the BIAS."""
        return _read(self.model).weights

    @property
    def network_digest(self) -> str:
        """Embeddings compare only with those of the same network."""
        return _read(self.model).network_digest

    def sketch(self, timbre: Rows, rows: Integers) -> Sketch | None:
        """Of some rising rows of a recording's `Timbre`, unless they are all silent."""
        if len(voiced := voiced_rows(timbre, rows)) == 0:
            return None
        steps = np.unique(voiced // FRAMES_PER_STEP)
        return Sketch.of(timbre[voiced], self.network.directions(timbre, steps))

    def compare(
        self, question: Question, heard: Sequence[Sketch], known: Sequence[Sketch]
    ) -> Floats:
        """Log-odds, heard by known. Give one list as both to compare its voices with each other."""
        if not (heard and known):
            return np.zeros((len(heard), len(known)))
        return self.weigh(question, Views(heard, known))

    def weigh(self, question: str, evidence: Evidence) -> Floats:
        """The log-odds of yes."""
        try:
            return weighed(self.calibration[question], evidence)
        except (KeyError, AttributeError) as error:
            problem = "weighs evidence that is not at hand; give its --xvectors, or fit it again"
            raise UserError(f"{problem} ({error})", Path(self.model or SHIPPED)) from error


SCORER = Scorer()


def weighed(weights: Mapping[str, float], evidence: Evidence) -> Floats:
    terms = (weight * evidence[name] for name, weight in weights.items() if name != BIAS)
    return np.asarray(sum(terms, weights[BIAS]))


@lru_cache(maxsize=8)
def _read(model: str) -> _Fitted:
    folder = Path(model or SHIPPED)
    try:
        with np.load(folder / NETWORK) as arrays:
            layers = {name: arrays[name] for name in LAYERS}
        with np.load(folder / WHITENING) as arrays:
            whitening = Whitening(*(arrays[name].astype(np.float32) for name in Whitening._fields))
        with np.load(folder / COHORT) as arrays:
            cohort = {name: Gmm(m[:, 0], *np.hsplit(m[:, 1:], 2)) for name, m in arrays.items()}
        weights = json.loads((folder / CALIBRATION).read_bytes())
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        remedy = "give a folder from egs/models/run.sh" if model else "reinstall pysnid"
        raise UserError(f"the voice scorer is missing or damaged; {remedy}", folder) from None
    own = _digest(each.tobytes() for each in layers.values())
    whole = _digest(
        (folder / name).read_bytes() for name in (NETWORK, WHITENING, COHORT, CALIBRATION)
    )
    return _Fitted(VoiceNetwork(layers), own, whole, whitening, cohort, weights)


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
