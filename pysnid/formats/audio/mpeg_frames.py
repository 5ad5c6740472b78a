"""Time in MP3 and raw AAC, which have no time stamps: lost frames must be counted from bytes."""

import re
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pysnid.formats.audio.decoder import Flaws
from pysnid.formats.audio.spliced import read_at

_AAC_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
_MP3_RATES = (44100, 48000, 32000)
_MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_TAGS = (b"ID3", b"TAG", b"APETAG", b"LYRICS")
_FRAME_COUNT = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\1\3\5\7\11\13\15\17]|VBRI.{10})(.{4})", re.S)
_NEARBY = 100
"""Frames on each side of a hole, whose bit rate stands for that of the lost ones."""


class Counted(NamedTuple):
    times: NDArray[np.float64]
    """Each packet's start. NaN for one that is not a frame."""
    durations: NDArray[np.float64]
    after_loss: list[int]
    flaws: Flaws
    is_complete: bool
    """It has as many frames as its first one says, or more, as when files were joined."""


def count_frames(
    file: IO[bytes], heads: NDArray[np.int64], offsets: NDArray[np.int64], sizes: NDArray[np.int64]
) -> Counted | None:
    """`heads` are each packet's first three bytes. None if they are not frames that we know."""
    distinct, which = np.unique(heads, return_inverse=True)
    durations, stated = np.array([_frame(int(head)) for head in distinct])[which].T
    # Noise may look like a header, but hardly like its neighbour's.
    is_like_next = np.diff(np.where(stated > 0, heads & 0xFFFF0C, heads)) == 0
    is_frame = (durations > 0) & (np.r_[is_like_next, False] | np.r_[False, is_like_next])
    if len(frames := np.flatnonzero(is_frame)) < 2:
        return None
    offsets, sizes, seconds = offsets[frames], sizes[frames], durations[frames]
    is_cut_off = bool(sizes[-1] < stated[frames[-1]])

    start, total = _summary(file)
    ends = np.r_[offsets[0] if start is None else start, (offsets + sizes)[:-1]]
    holes = np.flatnonzero(offsets > ends)
    # Files that were joined end to end have tags between them.
    holes = holes[[not read_at(file, ends[at], 6).startswith(_TAGS) for at in holes]]
    nearby = [sizes[max(0, at - _NEARBY) : at + _NEARBY].mean() for at in holes]
    lost = (offsets - ends)[holes] / nearby
    is_counted = total is not None and total >= len(frames) and not is_cut_off
    if total is not None and is_counted and len(holes):
        lost *= (total - len(frames)) / lost.sum()

    steps = np.r_[0, seconds[:-1]]
    steps[holes] += np.diff(np.rint(np.cumsum(lost)), prepend=0) * seconds[holes]
    times = np.full(len(heads), np.nan)
    times[frames] = np.cumsum(steps)
    flaws = Flaws(is_estimated=len(holes) > 0 and not is_counted, is_cut_off=is_cut_off)
    is_complete = total is not None and total <= len(frames)
    return Counted(times, durations, frames[holes].tolist(), flaws, is_complete)


def _frame(head: int) -> tuple[float, int]:
    """The seconds of the frame that starts so, or 0; and, in MP3, its bytes."""
    if head >> 8 & 0xFFF6 == 0xFFF0 and (rate := head >> 2 & 15) < len(_AAC_RATES):
        return 1024 / _AAC_RATES[rate], 0
    version, rate = head >> 11 & 3, head >> 2 & 3
    if head >> 8 & 0xFFE6 != 0xFFE2 or version == 1 or rate == 3:
        return 0, 0
    samples, kilobits = (1152, _MPEG1_KILOBITS) if version == 3 else (576, _MPEG2_KILOBITS)
    rate = _MP3_RATES[rate] >> (2, 0, 1, 0)[version]
    return samples / rate, 125 * samples * kilobits[head >> 4 & 15] // rate + (head >> 1 & 1)


def _summary(file: IO[bytes]) -> tuple[int | None, int | None]:
    """Where the audio starts and how many frames it had, if an MP3's first frame says so."""
    start = 0
    while (tag := read_at(file, start, 10)).startswith(b"ID3"):
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
    head = read_at(file, start, 60)
    _, size = _frame(int.from_bytes(head[:3], "big"))
    if size and (count := _FRAME_COUNT.search(head)):
        return start + size, int.from_bytes(count[1], "big")
    return None, None
