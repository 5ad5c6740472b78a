"""The sound network. It is a front end, so that the cache holds its output and not its input."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pysnid.arrays import Frames
from pysnid.errors import UserError
from pysnid.frontend.bands import NUM_BANDS, NUM_CUES, describe
from pysnid.frontend.base import SpectralFrontEnd
from pysnid.onnx_runtime import open_session

SHIPPED = Path(__file__).with_name("sounds.onnx")
SEAL_LENGTH = 64


class Voicing(IntEnum):
    """The network's first columns, of which exactly one holds at a time."""

    NONE = 0
    SOLO = 1
    GROUP = 2
    """Two or more voices that sing at once."""
    SPEECH = 3


INSTRUMENTS = len(Voicing)
"""The column after those of `Voicing`. It holds the log-odds that instruments play."""
LEVEL = INSTRUMENTS + 1
"""The last column, in decibels. It alone changes with the recording's gain."""
POOLING = 4
"""The network gives one output for this many rows of its input."""


@dataclass(frozen=True)
class SoundNetwork(SpectralFrontEnd):
    """Each frame has a logit for each Voicing, the log-odds of INSTRUMENTS, and the LEVEL."""

    model: str = ""
    """An ONNX file, in place of the one that ships."""

    context: ClassVar[int] = 24 * POOLING
    """The convolutions' receptive field. Its outermost rows lose some of their own context."""

    @cached_property
    def identity(self) -> str:
        # A bad model is refused here, before any audio is read.
        return f"SoundNetwork({self._network().digest})"

    def of_spectra(self, spectra: Frames) -> Frames:
        session = self._network().session
        if len(spectra) == 0:
            return np.zeros((0, LEVEL + 1), dtype=np.float32)
        rows, level = describe(spectra)
        padded = np.pad(rows, ((0, -len(rows) % POOLING), (0, 0)), mode="edge")
        logits = session.run(None, {"rows": padded[None]})[0][0]
        return np.column_stack([logits.repeat(POOLING, axis=0)[: len(rows)], level])

    def _network(self) -> "_Opened":
        path = Path(self.model or SHIPPED)
        try:
            status = path.stat()
            network = _opened(path, (status.st_ino, status.st_size, status.st_ctime_ns))
        except OSError as error:
            raise self._refusal(f"the sound model cannot be read ({error.strerror})") from None
        if network is None:
            raise self._refusal("is damaged, or is not a sound model")
        return network

    def _refusal(self, problem: str) -> UserError:
        remedy = "give a sounds.onnx from egs/models/run.sh" if self.model else "reinstall pysnid"
        return UserError(f"{problem}; {remedy}", self.model or SHIPPED)


def voicing_of(frames: Frames) -> Frames:
    """Compute the probability of each Voicing from a SoundNetwork's frames, shape (n_frames, 4)."""
    logits = frames[:, :INSTRUMENTS]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def sealed(graph: bytes) -> bytes:
    """Append the model's SHA-256 as its description, since a damaged weight would still load."""
    # Protocol buffers may be joined. This is ModelProto's sixth field, doc_string.
    return graph + bytes([6 << 3 | 2, SEAL_LENGTH]) + hashlib.sha256(graph).hexdigest().encode()


class _Opened(NamedTuple):
    session: Any
    digest: str


@lru_cache(maxsize=2)
def _opened(path: Path, state: object) -> _Opened | None:
    """Open a model again only when its `state` changes. It must be intact, and of our kind."""
    weights = path.read_bytes()
    if sealed(weights[: -SEAL_LENGTH - 2]) != weights:
        return None
    probe = np.zeros((1, POOLING, NUM_BANDS + NUM_CUES), dtype=np.float32)
    try:
        session = open_session(weights)
        (logits,) = session.run(None, {"rows": probe})
    except Exception:  # ONNX Runtime's errors share no other base.
        return None
    if logits.shape != (1, 1, LEVEL) or not np.isfinite(logits).all():
        return None
    return _Opened(session, hashlib.sha256(weights).hexdigest())
