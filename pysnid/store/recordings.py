"""Know a recording again by its content, so that decisions follow it and pass to no other."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.files import digest_of
from pysnid.formats.ids import distinct_ids
from pysnid.formats.kaldi.utterances import Utterance
from pysnid.store.analysis import audio_state
from pysnid.store.decisions import Decisions, KnownRecording, pack, unpack
from pysnid.store.fingerprints import Fingerprint, band_energies

_SAMPLES, _SAMPLE_BYTES = 8, 2**13
OUTLINE_SECONDS, _OUTLINE_STEP = 60, SAMPLE_RATE // 2
SAME_LENGTH = 0.5
"""Seconds by which converting a file may change its length."""
_SAME_OUTLINE, _SHARE_OF_SPREAD = 0.8, 0.2
"""The mean difference of a copy's outline in decibels, or this share of its spread if more."""
_QUIET = -30
"""Decibels. Pauses are alike in all recordings, so they are no evidence of a match."""
_OUTLINE_DELAYS = range(0, SAMPLE_RATE // 4, SAMPLE_RATE // 40)
"""Samples of padding that an encoder may have put before the sound."""
_TELLING_OUTLINE = 20
"""Steps. Shorter outlines are too often alike to find a recording that has another name."""

logger = logging.getLogger(__name__)


def content_of(audio: Audio) -> str:
    """A digest of a file's size and of some stretches of it. Empty for what is not a file."""
    if not isinstance(audio.location, Path) or not audio.location.is_file():
        return ""
    try:
        with audio.location.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            stretches = []
            for sample in range(_SAMPLES):
                file.seek(size * sample // _SAMPLES)
                stretches.append(file.read(_SAMPLE_BYTES))
    except OSError:
        return ""
    return digest_of(size, [stretch.hex() for stretch in stretches])


def outline_of(audio: Audio) -> list[int]:
    try:
        return outline_in(Audio(audio.location, end=min(OUTLINE_SECONDS, seconds_of(audio))).read())
    except UserError:
        return []


def outline_in(samples: Samples) -> list[int]:
    """Decibels under the loudest, for each half second of the first minute."""
    return [round(level) for level in _loudness(samples).tolist()]


def seconds_of(audio: Audio) -> float:
    return round(Audio(audio.location).duration(), 3)


def fingerprint_of(audio: Audio) -> str:
    """Packed, as `KnownRecording` holds it. This decodes the whole recording."""
    return pack(asdict(Fingerprint.of(band_energies(audio))))


def describe(known: KnownRecording, name: str, audio: Audio, is_decided: bool) -> None:
    """Note where a recording is now and, if it has decisions, how it sounds."""
    known.file, known.path = name, str(audio.location)
    content, state = content_of(audio), audio_state(audio)
    if state == known.state:
        return
    if is_decided:
        try:
            seconds = seconds_of(audio)
            # A copy that matched keeps the original's, so that small differences never add up.
            if not known.fingerprint or known.channel != audio.channel:
                known.fingerprint = fingerprint_of(audio)
        except UserError:
            return  # What is known of it must last until it can be read again.
        known.state, known.seconds = state, known.seconds or seconds
    elif content or not isinstance(audio.location, Path):
        known.fingerprint = known.state = ""
        if content != known.content:
            known.outline, known.seconds = [], None
    known.content, known.channel = content or known.content, audio.channel
    if audio.channel is not None or not is_decided:
        known.chosen_channel = audio.channel


def pair_up(
    known: Mapping[str, KnownRecording], present: Mapping[str, Audio], decided: Iterable[str]
) -> dict[str, str]:
    """The key in `known` of each present recording that is there.

    Those that are `decided` pair only with audio that sounds the same. The others have nothing
    to pass on, so the same bytes or the same key will do.
    """
    careful = sorted(decided)
    others = sorted(known.keys() - set(careful))
    comparison, pairs, paired = _Comparison(present), dict[str, str](), set[str]()
    by_content: dict[str, list[str]] = {}
    for key in present:
        by_content.setdefault(comparison.contents[key], []).append(key)

    def pair(olds: list[str], candidates: Callable[[str], Iterable[str]], by_sound: bool) -> None:
        for old in olds:
            for key in () if old in paired else candidates(old):
                if key not in pairs and (not by_sound or comparison.is_same(known[old], key)):
                    pairs[key] = old
                    paired.add(old)
                    break

    def same_key(old: str) -> list[str]:
        return [old] if old in present else []

    def same_bytes(old: str) -> list[str]:
        return by_content.get(known[old].content, []) if known[old].content else []

    def in_place(old: str) -> list[str]:
        is_unchanged = comparison.contents.get(old) == known[old].content
        return [old] if is_unchanged and present[old].channel == known[old].channel else []

    def any_readable(old: str) -> list[str]:
        """Renamed and converted at once, a recording has only its sound to be known by."""
        own = known[old]
        if own.fingerprint or (len(own.outline) >= _TELLING_OUTLINE and _is_gone(own)):
            return [key for key in present if key not in pairs and comparison.is_readable(key)]
        return []

    def unreadable(old: str) -> list[str]:
        """It may be back tomorrow, and today its own run reports the error."""
        return [key for key in same_key(old) if not comparison.is_readable(key)]

    pair(careful, in_place, by_sound=True)
    # One that is in place without decisions gives way to any that has some for the same file.
    pair(careful, same_bytes, by_sound=True)
    pair(others, in_place, by_sound=False)
    pair(careful, same_key, by_sound=True)
    pair(others, same_bytes, by_sound=False)
    pair(careful, any_readable, by_sound=True)
    pair(careful, unreadable, by_sound=False)
    pair(others, same_key, by_sound=False)
    return pairs


class _Comparison:
    """Compares known recordings with the present ones, and decodes no more than it has to."""

    def __init__(self, present: Mapping[str, Audio]) -> None:
        self._present = present
        self.contents = {key: content_of(audio) for key, audio in present.items()}
        self._states = {key: audio_state(audio) for key, audio in present.items()}
        self._seconds = cache(_seconds_if_readable)
        self._energies = lru_cache(maxsize=8)(band_energies)

    def is_readable(self, key: str) -> bool:
        return self._seconds(self._present[key]) is not None

    def is_same(self, known: KnownRecording, key: str) -> bool:
        audio = self._present[key]
        if known.state == self._states[key]:
            return True
        if (seconds := self._seconds(audio)) is None:
            return False
        content = self.contents[key]
        is_same_file = content == known.content if content else str(audio.location) == known.path
        if not is_same_file and abs(seconds - (known.seconds or seconds)) > SAME_LENGTH:
            return False
        try:
            return self._sounds_the_same(known, audio, is_same_file)
        except UserError:
            return False

    def _sounds_the_same(self, known: KnownRecording, audio: Audio, is_same_file: bool) -> bool:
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
        return not is_other_channel and _has_outline(audio, known.outline)


def recognise(
    decisions: Decisions, present: Mapping[str, Utterance], copy_of: Callable[[str], Path | None]
) -> None:
    """Put each present recording's decisions under the id that it has now.

    `copy_of` gives any copy of the audio that the last run analysed under an id.
    """
    known = decisions.recordings
    decided = [id_ for id_, own in known.items() if own.work]
    if unheard := [id_ for id_ in decided if not known[id_].fingerprint and known[id_].shown]:
        contents = {content_of(each.audio) for each in present.values()}
        for id_ in unheard:
            # The file has changed or gone since its first edit, and the copy is about to go too.
            if known[id_].content not in contents and (copy := copy_of(id_)):
                with suppress(UserError):
                    known[id_].fingerprint = fingerprint_of(Audio(copy))
    pairs = pair_up(known, {id_: each.audio for id_, each in present.items()}, decided)
    ids = {old: new for new, old in pairs.items()}
    displaced = [id_ for id_ in known if id_ in present and id_ not in ids]
    ids |= distinct_ids(displaced, str, taken=[*known, *present])
    decisions.recordings = {}
    for old, own in known.items():
        new = ids.get(old, old)
        if new != old:
            own = replace(own, former_ids=[*dict.fromkeys([*own.former_ids, old])])
        if own.work and old in displaced:
            logger.warning(
                "%s: is not the recording that was corrected under this name, or not the same "
                "channel of it; those corrections are kept until you give that one again",
                present[old].name,
            )
        elif own.work and new != old:
            logger.info("%s: was %s, and keeps its corrections", present[new].name, own.file)
        decisions.recordings[new] = own
    for taken in decisions.taken.values():
        taken.said = {ids.get(id_, id_): said for id_, said in taken.said.items()}
    for id_, each in present.items():
        own = decisions.recordings.setdefault(id_, KnownRecording())
        describe(own, each.name, each.audio, bool(own.work))
    decisions.recordings = dict(sorted(decisions.recordings.items()))


def _is_gone(known: KnownRecording) -> bool:
    return not os.path.exists(known.path)  # noqa: PTH110  It may be too long for a path.


def _seconds_if_readable(audio: Audio) -> float | None:
    try:
        return round(audio.duration(), 3)
    except UserError:
        return None


def _has_outline(audio: Audio, outline: list[int]) -> bool:
    """Whether its first minute runs like this outline. Version 0.1 kept none, so any will do."""
    if not outline:
        return True
    opening = Audio(audio.location, end=min(OUTLINE_SECONDS + 1, seconds_of(audio))).read()
    for delay in _OUTLINE_DELAYS:
        heard = _loudness(opening[delay:])[: len(outline)]
        known = np.array(outline[: len(heard)])
        is_loud = np.maximum(heard, known) > _QUIET
        if not is_loud.any():
            continue
        differences = heard[is_loud] - known[is_loud]
        tolerance = max(_SAME_OUTLINE, _SHARE_OF_SPREAD * known[is_loud].std())
        if np.abs(differences - np.median(differences)).mean() <= tolerance:
            return True
    return False


def _loudness(samples: Samples) -> Floats:
    opening = samples[: OUTLINE_SECONDS * SAMPLE_RATE]
    steps = opening[: len(opening) // _OUTLINE_STEP * _OUTLINE_STEP].reshape(-1, _OUTLINE_STEP)
    levels = 10 * np.log10(np.square(steps).mean(axis=1) + 1e-12)
    return np.asarray((levels - levels.max(initial=-120)).clip(min=-40))
