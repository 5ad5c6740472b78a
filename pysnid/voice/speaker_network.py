"""A pretrained speaker network of the 3D-Speaker or WeSpeaker family, from an ONNX file.

A caller that limits how much is embedded has many voices to compare, and gets CAM++'s quantised
copy. That copy and the whitening of the embeddings are computed on the user's machine, since they
derive from weights that are not ours to ship.
"""

import hashlib
import itertools
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Integers, Samples
from pysnid.batch import Item, Result, allotted_cores, results_of
from pysnid.errors import UserError
from pysnid.frontend.base import Features, FrontEnd, rows_of
from pysnid.frontend.mfcc import NUM_BINS, Fbank
from pysnid.frontend.spectra import NATS_PER_DECIBEL
from pysnid.onnx_runtime import open_session
from pysnid.voice import hub
from pysnid.voice.embedder import unit
from pysnid.voice.user_cache import cached_path, keep
from pysnid.voice.whitening import cached_whitening, generated_voices

BLOCK = 200
"""Frames. CAM++ pools so many, and ONNX Runtime gets a partial block wrong."""
BLOCK_SECONDS = BLOCK * Fbank().shift
BLOCKS_PER_WINDOW = 4
"""One window of 8 s makes a third fewer errors than the mean of four windows of 2 s."""
MOST_SECONDS = 48.0
"""More of one segment tells little more."""
DYNAMIC_RANGE = 80 * NATS_PER_DECIBEL
"""The range of the network's input. Kaldi's fixed floor would change a quiet recording."""
AUDIBLE_RANGE = 60 * NATS_PER_DECIBEL
"""A change further than this under the voice does not count as a change of note."""
LONGEST_GAP = 20
"""Rows of 20 ms. A shorter gap between voiced frames is a consonant, which tells who sings too."""
FULL_CHANGE, LEAST_SHARE = 0.75, 0.2
"""Frames whose spectrum changes by fewer nats within 40 ms are thinned, down to this share."""
MOST_THREADS = 4
"""Each thread that runs the network holds its own activations."""

_WINDOW_OF_FAMILY = {"3d-speaker": "povey", "wespeaker": "hamming"}
_FAMILY_OF_INPUT = {"x": "3d-speaker", "feature": "3d-speaker", "feats": "wespeaker"}
CAMPPLUS_SIZE = 192
_CAMPPLUS_PROBE = (-0.04, -0.02, 0.01, -0.01, -0.09, 0.01, 0.05, 0.05, -0.02, 0.14, -0.05, 0.03)
"""How CAM++'s unit embedding of `_probe` begins. Exports of one network differ in their bytes."""

_opened: dict[str, tuple[object, "SpeakerNetwork"]] = {}
_opening = threading.Lock()

QUANTIZATION_VERSION = 2
"""Raise it when the copy changes, and with it the versions of what the cache holds of voices."""
LEAST_AGREEMENT = 0.97
"""The mean cosine between the copy's embeddings and the original's. It is usually 0.99."""

logger = logging.getLogger(__name__)


class Embedded(NamedTuple):
    """Some frames of a recording, and the statistics that the network with this id gave them."""

    network: str
    rows: Integers
    statistics: Floats


_noted: ContextVar[list[Embedded] | None] = ContextVar("noted", default=None)


@contextmanager
def noting_embedded() -> Iterator[list[Embedded]]:
    """List all that this thread embeds. It must keep to one recording until the block ends."""
    segments: list[Embedded] = []
    token = _noted.set(segments)
    try:
        yield segments
    finally:
        _noted.reset(token)


def embed_in_parallel(embed: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Embed several voices of one recording at once. They are noted as if embedded in turn."""

    def embed_and_note(item: Item) -> tuple[Result, list[Embedded]]:
        with noting_embedded() as segments:
            return embed(item), segments

    results = []
    workers = min(allotted_cores(), MOST_THREADS)
    for result, segments in results_of(embed_and_note, items, workers):
        results.append(result)
        if (noted := _noted.get()) is not None:
            noted += segments
    return results


class SpeakerNetwork:
    """An `Embedder`. Its statistics are the seconds embedded, then the sum of unit vectors.

    Attributes
    ----------
    path
        The ONNX file.
    id
        "campplus" for any export of CAM++. Another network is known by its file's digest.
    size
        The size of an embedding.
    may_quantize
        Whether `statistics` uses the quantised copy when it is given a limit. Only CAM++ has one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._content = path.read_bytes()
        except OSError as error:
            remedy = "give --voice-model the path of an ONNX file, campplus or builtin"
            raise UserError(f"cannot be read ({error.strerror}); {remedy}", path) from None
        digest = hashlib.sha256(self._content).hexdigest()
        self._quantized_name = f"quantized-{QUANTIZATION_VERSION}-{digest[:16]}.onnx"
        self._sessions: dict[bool, Any] = {}
        self._whitening: Floats | None = None
        self._lock = threading.RLock()
        self.id, self.size, self.fbank = hub.CAMPPLUS, CAMPPLUS_SIZE, Fbank()
        # Only CAM++ gets a quantised copy. A file that is known so need not be loaded yet.
        if digest != hub.SHA256 and not self._has_quantized_copy():
            probed = self._examine()
            if not _is_campplus(probed):
                self.id, self.size = f"onnx-{digest[:16]}", len(probed)
        self.may_quantize = self.id == hub.CAMPPLUS
        self._features_name = f"fbank_{self.fbank.window}"

    def front_ends(self) -> dict[str, FrontEnd]:
        return {self._features_name: self.fbank}

    def statistics(
        self,
        features: Features,
        rows: Integers,
        most_seconds: float = np.inf,
        bridge_gaps: bool = True,
    ) -> Floats:
        """As in `Embedder`. Without `bridge_gaps`, it hears nothing between the rows."""
        fbank = rows_of(features, self._features_name)
        most_blocks = max(1, int(min(most_seconds, MOST_SECONDS) / BLOCK_SECONDS))
        # Twice what is wanted leaves enough after thinning, and keeps a long voice out of memory.
        frames = _spread(
            _fbank_frames(rows, LONGEST_GAP if bridge_gaps else 1), 2 * most_blocks
        ).clip(max=len(fbank) - 1)
        total = np.zeros(1 + self.size)
        thinned = _without_held_notes(_floored(fbank[frames], DYNAMIC_RANGE))
        session = self._session(quantized=self.may_quantize and most_seconds < np.inf)
        for window in _windows(thinned, most_blocks):
            total += len(window) * self.fbank.shift * np.append(1, _embed(session, window))
        if (noted := _noted.get()) is not None:
            noted.append(Embedded(self.id, rows, total))
        return total

    def embeddings(self, statistics: Floats) -> Floats:
        return np.asarray(unit(statistics[:, 1:]) @ self.whitening())

    def prepare(self) -> None:
        """Do what has to be done once on each machine, so that parallel jobs do not all do it."""
        self.whitening()
        if self.may_quantize and not self._has_quantized_copy():
            self._session(quantized=True)

    def whitening(self) -> Floats:
        """The matrix that turns down how one voice varies. The first call on a machine is slow."""
        with self._lock:
            if self._whitening is None:
                self._whitening = cached_whitening(self.id, self.size, self._embed_all)
            return self._whitening

    def _examine(self) -> Floats:
        """Choose the front end and embed the probe, or refuse the file."""
        try:
            session = self._sessions[False] = open_session(self.path)
            (source,) = session.get_inputs()
            metadata = session.get_modelmeta().custom_metadata_map
            family = metadata.get("framework") or _FAMILY_OF_INPUT[source.name]
            self.fbank = Fbank(_WINDOW_OF_FAMILY[family])
            probed = _embed(session, self._fbank_of(_probe()))
            # A network that takes only one length would fail on the first real clip.
            _embed(session, np.zeros((2 * BLOCK, NUM_BINS), dtype=np.float32))
        except Exception:  # ONNX Runtime's errors share no other base.
            probed = np.zeros(0)
        if probed.ndim != 1 or not probed.any() or not np.isfinite(probed).all():
            raise UserError(
                "is damaged, or is not a speaker network that pysnid can run; give --voice-model "
                f"an ONNX export from 3D-Speaker or WeSpeaker that takes {NUM_BINS} mel bins",
                self.path,
            )
        return probed

    def _session(self, quantized: bool) -> Any:
        with self._lock:
            if quantized not in self._sessions:
                session = self._open_quantized() if quantized else open_session(self._content)
                self._sessions[quantized] = session
            return self._sessions[quantized]

    def _has_quantized_copy(self) -> bool:
        return os.path.isfile(cached_path(self._quantized_name))  # noqa: PTH113, never raises.

    def _open_quantized(self) -> Any:
        """Open the copy in the user's cache, or make it and keep it there."""
        path = cached_path(self._quantized_name)
        with suppress(Exception):  # It is missing or damaged.
            return open_session(path)
        content = self._quantized_content()
        keep(path, lambda draft: draft.write_bytes(content))
        return open_session(content)

    def _quantized_content(self) -> bytes:
        """An export whose copy fails on voices that it has not seen is used as it is."""
        from pysnid.voice.quantization import quantize

        first, second, unseen = (
            [self._fbank_of(samples) for samples in copies]
            for copies in itertools.islice(generated_voices(), 3)
        )
        exact = self._session(quantized=False)
        with suppress(Exception):  # ONNX Runtime's errors share no other base.
            content = quantize(self._content, [_as_input(fbank) for fbank in first + second])
            copy = open_session(content)
            cosines = [_embed(copy, fbank) @ _embed(exact, fbank) for fbank in unseen]
            if np.mean(cosines) >= LEAST_AGREEMENT:
                return content
        logger.warning("%s: cannot be quantised, so this export of CAM++ runs slowly", self.path)
        return self._content

    def _fbank_of(self, samples: Samples) -> Frames:
        return _floored(self.fbank.analyse(samples), DYNAMIC_RANGE)

    def _embed_all(self, clips: Sequence[Samples]) -> list[Floats]:
        session = self._session(quantized=False)  # The threads could not take the lock.
        return embed_in_parallel(lambda samples: _embed(session, self._fbank_of(samples)), clips)


def open_network(path: str) -> SpeakerNetwork:
    """Load a network once. It stays in use if its file goes, but not if the file changes."""
    with _opening:
        state, network = _opened.get(path, (None, None))
        current = state
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116, since every comparison comes through here.
            current = status.st_size, status.st_mtime_ns
        if network is None or current != state:
            network = SpeakerNetwork(Path(path))
            _opened[path] = current, network
        return network


def _as_input(fbank: Frames) -> Frames:
    """Without its mean, a filter bank is the same at any level and on any scale of samples."""
    return np.asarray((fbank - fbank.mean(axis=0))[np.newaxis])


def _embed(session: Any, fbank: Frames) -> Floats:
    """Compute the unit embedding of one window, whose length is a multiple of BLOCK."""
    embeddings, *_ = session.run(None, {session.get_inputs()[0].name: _as_input(fbank)})
    return unit(embeddings[0])


def _fbank_frames(rows: Integers, longest_gap: int) -> Integers:
    """The filter bank's frames under some voiced rows, and in the short gaps between them."""
    lengths = np.diff(rows, append=rows[-1] + 1)
    lengths[lengths > longest_gap] = 1
    counts = 2 * lengths  # It has two frames for each row.
    return np.asarray(
        np.repeat(2 * rows - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    )


def _floored(fbank: Frames, nats: float) -> Frames:
    """Put a soft floor under the filter bank, so many nats below its loud frames."""
    floor = np.float32(np.percentile(fbank.max(axis=1), 95) - nats)
    # This is np.logaddexp, which takes several times as long.
    return np.asarray(np.maximum(fbank, floor) + np.log(1 + np.exp(-np.abs(fbank - floor))))


def _without_held_notes(fbank: Frames) -> Frames:
    """Shorten the notes, which repeat themselves. Singing then moves more as speech does."""
    bands = _floored(fbank, AUDIBLE_RANGE).reshape(len(fbank), -1, 8).mean(axis=2)
    bands = np.pad(scipy.ndimage.uniform_filter1d(bands, 3, axis=0), ((2, 2), (0, 0)), mode="edge")
    change = scipy.ndimage.uniform_filter1d(np.abs(bands[4:] - bands[:-4]).mean(axis=1), 5)
    progress = np.cumsum(np.clip(change / FULL_CHANGE, LEAST_SHARE, 1), dtype=np.float64)
    return fbank[np.diff(np.floor(progress), prepend=-1) > 0]


def _spread(frames: Integers, num_blocks: int) -> Integers:
    """At most so many blocks of the frames, evenly spread over them."""
    if len(frames) <= num_blocks * BLOCK:
        return frames
    return frames[_blocks(len(frames), num_blocks).ravel()]


def _windows(fbank: Frames, most_blocks: int) -> Iterator[Frames]:
    """Cut the frames into windows of whole blocks. A brief voice is repeated to fill one."""
    fbank = np.resize(fbank, (max(len(fbank), BLOCK), NUM_BINS))
    blocks = _blocks(len(fbank), min(round(len(fbank) / BLOCK), most_blocks))
    for window_blocks in np.array_split(blocks, -(-len(blocks) // BLOCKS_PER_WINDOW)):
        yield fbank[window_blocks.ravel()]


def _blocks(num_frames: int, num_blocks: int) -> Integers:
    """The frame numbers of evenly spread blocks, shape (num_blocks, BLOCK). They may overlap."""
    starts = np.linspace(0, num_frames - BLOCK, num_blocks).astype(int)
    return np.asarray(starts[:, None] + np.arange(BLOCK))


def _probe() -> Samples:
    """One block of a gliding, pulsing buzz. It is a formula, so every machine makes the same."""
    time = np.arange(round(BLOCK_SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    phase = 2 * np.pi * (120 * time + 20 * time**2)
    buzz = sum(np.sin(number * phase) / number for number in range(1, 40))
    return np.asarray(0.1 * buzz * (1.1 + np.sin(2 * np.pi * 3 * time)), dtype=np.float32)


def _is_campplus(probed: Floats) -> bool:
    start = probed[: len(_CAMPPLUS_PROBE)]
    return len(start) == len(_CAMPPLUS_PROBE) and np.allclose(start, _CAMPPLUS_PROBE, atol=0.015)
