"""Recognise a recording by its content, so that its corrections follow it and no other."""

import base64
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.files import digest_of
from pysnid.formats.kaldi.utterances import Utterance
from pysnid.store.analysis import audio_state
from pysnid.store.fingerprints import Fingerprint, band_energies
from pysnid.store.folders import DECISIONS
from pysnid.store.records import AudioFile

_SAMPLES, _SAMPLE_BYTES = 8, 2**13
OUTLINE_SECONDS, _OUTLINE_STEP = 60, SAMPLE_RATE // 2
SAME_LENGTH = 0.5
"""Seconds by which converting a file may change its length."""
_SAME_OUTLINE, _SHARE_OF_SPREAD = 0.8, 0.2
"""A copy's outline may differ by this many decibels on average, or this share of its spread."""
_QUIET = -30
"""The level of a pause, in decibels. Pauses are alike everywhere, so they show no match."""
_OUTLINE_DELAYS = range(0, SAMPLE_RATE // 4, SAMPLE_RATE // 40)
"""Samples of padding that an encoder may have put before the sound."""
_TELLING_OUTLINE = 20
"""The fewest windows in an outline that can find a renamed recording.

Shorter outlines are too often alike.
"""


def content_of(audio: Audio) -> str:
    """Compute a digest of a file's size and of some chunks of it, or "" if it is not a file."""
    if not isinstance(audio.location, Path) or not audio.location.is_file():
        return ""
    try:
        with audio.location.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            chunks = []
            for sample in range(_SAMPLES):
                file.seek(size * sample // _SAMPLES)
                chunks.append(file.read(_SAMPLE_BYTES))
    except OSError:
        return ""
    return digest_of(size, [chunk.hex() for chunk in chunks])


def outline_of(audio: Audio) -> list[int]:
    """Compute the loudness outline of a recording, which is empty if it cannot be read."""
    try:
        return outline_in(Audio(audio.location, end=min(OUTLINE_SECONDS, seconds_of(audio))).read())
    except UserError:
        return []


def outline_in(samples: Samples) -> list[int]:
    """Compute the level of each half second of the first minute, in decibels below the loudest."""
    return [round(level) for level in _loudness(samples).tolist()]


def seconds_of(audio: Audio) -> float:
    return round(Audio(audio.location).duration(), 3)


def fingerprint_of(audio: Audio) -> str:
    """Decode a whole recording, and pack its fingerprint as an `AudioFile` holds it."""
    return packed_fingerprint(band_energies(audio))


def packed_fingerprint(energies: Floats) -> str:
    return pack(asdict(Fingerprint.of(energies)))


def describe(file: AudioFile, name: str, audio: Audio) -> None:
    """Update a file's name, path and state. `audio` must be the same recording, or a new one."""
    if file.name not in ("", name):
        file.former_names = list(dict.fromkeys([*file.former_names, file.name]))
    file.name, file.path = name, str(audio.location)
    if (state := audio_state(audio)) == file.state:
        return
    if file.fingerprint or file.outline:
        seconds_of(audio)  # This raises if the file is unreadable, so that its state is kept.
    # A copy that matched keeps the original's fingerprint, so that small differences never add up.
    if file.fingerprint and file.channel != audio.channel:
        file.fingerprint = fingerprint_of(audio)
    file.state, file.content, file.channel = state, content_of(audio), audio.channel
    file.sha256 = ""
    if audio.channel is not None:
        file.chosen_channel = audio.channel


def pair_files(known: Sequence[AudioFile], present: Sequence[Utterance]) -> dict[int, int]:
    """Map the index of each present file to the index of the known file that it is.

    Two files pair only if they sound the same, so that corrections never pass to another recording.
    The cheapest tests come first, and an unchanged file is not even opened.
    """
    comparison = _Comparison(present)
    pairs: dict[int, int] = {}
    by_state = {file.state: old for old, file in enumerate(known) if file.state}
    for new, state in enumerate(comparison.states):
        if state in by_state:
            pairs[new] = by_state.pop(state)
    unpaired = [new for new in range(len(present)) if new not in pairs]
    by_path, by_content, by_stem = defaultdict(list), defaultdict(list), defaultdict(list)
    for new in unpaired:
        by_path[str(present[new].audio.location)].append(new)
        by_content[comparison.content(new) or None].append(new)
        by_stem[PurePosixPath(present[new].name).stem].append(new)

    def in_place(file: AudioFile) -> list[int]:
        return [new for new in by_path[file.path] if present[new].audio.channel == file.channel]

    def same_bytes(file: AudioFile) -> list[int]:
        return by_content[file.content]

    def same_name(file: AudioFile) -> list[int]:
        if file.fingerprint or file.outline or _is_gone(file):
            return by_path[file.path] + by_stem[PurePosixPath(file.name).stem]
        return by_path[file.path]

    def any_other(file: AudioFile) -> list[int]:
        """List every candidate, since only its sound identifies a renamed, converted file."""
        is_telling = len(file.outline) >= _TELLING_OUTLINE
        return unpaired if file.fingerprint or (is_telling and _is_gone(file)) else []

    paired = set(pairs.values())
    if not unpaired:
        return pairs
    for candidates in (in_place, same_bytes, same_name, any_other):
        for old, file in enumerate(known):
            if old in paired:
                continue
            for new in candidates(file):
                if new not in pairs and comparison.is_same(file, new):
                    pairs[new] = old
                    paired.add(old)
                    break
    # An unreadable file is paired by its path, since it may be readable again later. Analysing it
    # reports the error.
    for old, file in enumerate(known):
        if old in paired:
            continue
        for new in by_path[file.path]:
            if new not in pairs and comparison.seconds(new) is None:
                pairs[new] = old
    return pairs


class _Comparison:
    """Compares known files with the present ones, and decodes no more than it has to."""

    def __init__(self, present: Sequence[Utterance]) -> None:
        self._audio = [clip.audio for clip in present]
        self.states = list(map(audio_state, self._audio))
        self.content = cache(lambda new: content_of(self._audio[new]))
        self.seconds = cache(lambda new: _seconds_if_readable(self._audio[new]))
        self._energies = lru_cache(maxsize=8)(band_energies)
        self._outlines = cache(_delayed_outlines)

    def is_same(self, known: AudioFile, new: int) -> bool:
        audio, content = self._audio[new], self.content(new)
        if (seconds := self.seconds(new)) is None:
            return False
        is_same_file = content == known.content if content else str(audio.location) == known.path
        if not is_same_file and abs(seconds - (known.seconds or seconds)) > SAME_LENGTH:
            return False
        try:
            return self._sounds_the_same(known, audio, is_same_file)
        except UserError:
            return False

    def _sounds_the_same(self, known: AudioFile, audio: Audio, is_same_file: bool) -> bool:
        # The mix and a channel hold one performance, but two channels may hold two.
        is_other_channel = len({known.chosen_channel, audio.channel} - {None}) == 2
        if is_same_file:
            if is_other_channel:
                chosen = self._energies(replace(audio, channel=known.chosen_channel))
                if not Fingerprint.of(chosen).matches(self._energies(audio)):
                    return False
            if not known.fingerprint:
                return True
            audio = replace(audio, channel=known.channel)
        if known.fingerprint:
            return Fingerprint(**unpack(known.fingerprint)).matches(self._energies(audio))
        if is_other_channel:
            return False
        # Version 0.1 kept no outline, so any will do.
        return not known.outline or _has_outline(self._outlines(audio), known.outline)


def pack(value: object) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()


def unpack(text: str) -> Any:
    try:
        return json.loads(zlib.decompress(base64.b64decode(text)))
    except (ValueError, zlib.error):
        raise UserError("is damaged; restore it from a backup", DECISIONS) from None


def _is_gone(file: AudioFile) -> bool:
    return not os.path.exists(file.path)  # noqa: PTH110  It may be too long for a path.


def _seconds_if_readable(audio: Audio) -> float | None:
    try:
        return round(audio.duration(), 3)
    except UserError:
        return None


def _delayed_outlines(audio: Audio) -> list[Floats]:
    opening = Audio(audio.location, end=min(OUTLINE_SECONDS + 1, seconds_of(audio))).read()
    return [_loudness(opening[delay:]) for delay in _OUTLINE_DELAYS]


def _has_outline(delayed: Sequence[Floats], outline: list[int]) -> bool:
    """Whether the loudness of a first minute, at one of the delays, matches this outline."""
    for loudness in delayed:
        test = loudness[: len(outline)]
        known = np.array(outline[: len(test)])
        is_loud = np.maximum(test, known) > _QUIET
        if not is_loud.any():
            continue
        differences = test[is_loud] - known[is_loud]
        tolerance = max(_SAME_OUTLINE, _SHARE_OF_SPREAD * known[is_loud].std())
        if np.abs(differences - np.median(differences)).mean() <= tolerance:
            return True
    return False


def _loudness(samples: Samples) -> Floats:
    opening = samples[: OUTLINE_SECONDS * SAMPLE_RATE]
    windows = opening[: len(opening) // _OUTLINE_STEP * _OUTLINE_STEP].reshape(-1, _OUTLINE_STEP)
    levels = 10 * np.log10(np.square(windows).mean(axis=1) + 1e-12)
    return np.asarray((levels - levels.max(initial=-120)).clip(min=-40))
