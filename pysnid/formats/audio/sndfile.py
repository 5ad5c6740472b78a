"""Decode WAV, FLAC and Ogg with libsndfile, and leave to FFmpeg whatever it would read wrongly.

Recorders and pipes leave wrong sizes in the headers of WAV, BWF and RF64, which libraries either
believe or fix silently. So we find the true size, and give libsndfile a header that has it.
libsndfile also skips lost Ogg pages and gaps without a warning, so we check the pages first.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import accumulate
from typing import IO, TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from pysnid.formats.audio.decoder import (
    BLOCK,
    Block,
    Decoder,
    Flaws,
    cached_per_file,
    read_at,
    size_of,
    spliced,
)

if TYPE_CHECKING:
    import soundfile


_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_MAX_CHUNKS = 1000
_WRAP = 2**32
_BUFFER = 2**16


_HEADER = struct.Struct("<5xBqIIIB")
_CONTINUED, _FIRST, _LAST = 1, 2, 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_OPUS_FRAMES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4
"""Samples at 48 kHz for each configuration: RFC 6716, table 2."""
_LONGEST_OPUS_PACKET = 5760
_SEARCHED = 2**16


def open_decoder(file: IO[bytes], resources: ExitStack) -> Decoder | None:
    """Open the fastest decoder that takes the file's content, whatever its name."""
    decoder, signature = None, read_at(file, 0, 4)
    if wav := fix_wav_header(file):
        if decoder := _open_sndfile(wav.fixed, resources):
            decoder.claimed = wav.claimed
    elif signature == b"fLaC":
        decoder = _open_sndfile(file, resources)
    elif signature == b"OggS":
        pages = check_pages(file)
        if pages.is_plain and (decoder := _open_sndfile(file, resources)):
            decoder.flaws.is_cut_off = pages.is_cut_off
    return decoder or _open_ffmpeg(file)


class SndfileDecoder(Decoder):
    """libsndfile opens a file sooner than FFmpeg, seeks in Ogg, and keeps the rate of Opus."""

    slack = 0.01

    def __init__(self, file: IO[bytes], sound: "soundfile.SoundFile") -> None:
        self._file, self._sound = file, sound
        self.rate, self.channels, self.claimed = sound.samplerate, sound.channels, sound.frames
        self.bits = 24 if sound.subtype in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE") else 16
        self.flaws = Flaws()

    @property
    def length(self) -> int:
        return int(self._sound.frames)

    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        from soundfile import SoundFileError

        stop = self.length if stop is None else min(stop, self.length)
        try:
            for start in range(first, stop, BLOCK):
                if start == first:
                    self._sound.seek(first)
                block = self._read(min(BLOCK, stop - start))
                if len(block) == 0:
                    return
                yield block
        except SoundFileError:
            # libsndfile gives up at the first bad frame, and even at an Opus page whose time is a
            # little off. FFmpeg reads on, but left alone it would give Opus at 48 kHz.
            rest = _open_ffmpeg(self._file, self.rate)
            if rest is None or rest.channels != self.channels:
                raise ValueError(f"it is damaged after {start / self.rate:.0f} s") from None
            self.flaws = rest.flaws
            yield from rest.blocks(start, stop)

    def _read(self, length: int) -> Block:
        if self._sound.subtype != "PCM_16":
            return cast(Block, self._sound.read(length, "float32", always_2d=True))
        # To convert them itself, libsndfile would call back into Python for every 8 kB.
        integers = self._sound.read(length, "int16", always_2d=True)
        return cast(Block, integers * np.float32(2**-15))


def _open_ffmpeg(file: IO[bytes], rate: int | None = None) -> Decoder | None:
    from pysnid.formats.audio.ffmpeg import open_ffmpeg  # Slow to import.

    return open_ffmpeg(file, rate)


def _open_sndfile(file: IO[bytes], resources: ExitStack) -> Decoder | None:
    import soundfile

    file.seek(0)
    try:
        sound = resources.enter_context(soundfile.SoundFile(file))
        if sound.format == "FLAC":
            sound.seek(sound.frames - 1)  # Fails if it was cut short; FFmpeg reads what is there.
    except soundfile.SoundFileError:
        return None
    return SndfileDecoder(file, sound) if sound.frames < 2**40 else None


class Wav(NamedTuple):
    fixed: IO[bytes]
    claimed: int
    """Samples per channel that its own header gives."""


def fix_wav_header(file: IO[bytes]) -> Wav | None:
    """Give the file a header with its true size. Return None unless it is uncompressed WAV."""
    head = read_at(file, 0, 12)
    if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return None
    chunks: dict[bytes, bytes] = {}
    offset = 12
    for _ in range(_MAX_CHUNKS):
        if len(header := read_at(file, offset, 8)) < 8:
            return None
        name, size = struct.unpack("<4sI", header)
        offset += 8
        if name == b"data":
            break
        chunks[name] = file.read(min(size, 40))
        offset += size + size % 2
    if name != b"data" or len(layout := chunks.get(b"fmt ", b"")) < 16:
        return None

    coding, channels, _, _, stride, bits = struct.unpack_from("<HHIIHH", layout)
    if coding == _EXTENSIBLE:
        coding = int.from_bytes(layout[24:26], "little")
    if coding not in (_INTEGER, _FLOAT) or not 0 < stride == channels * ((bits + 7) // 8):
        return None
    if b"ds64" in chunks:
        size = int.from_bytes(chunks[b"ds64"][8:16], "little")
    held = _true_size(file, offset, size)
    # RF64, since it has room for any size.
    sizes = struct.pack("<IQQQI", 28, 72 + held, held, held // stride, 0)
    header = b"RF64\xff\xff\xff\xffWAVEds64%bfmt %b%bdata\xff\xff\xff\xff" % (
        sizes,
        struct.pack("<IH", 16, coding),
        layout[2:16],
    )
    fixed = cast(io.RawIOBase, spliced(file, [header, range(offset, offset + held)]))
    # libsndfile asks for a few bytes at a time, and each call into Python is slow.
    return Wav(io.BufferedReader(fixed, _BUFFER), size // stride)


def _true_size(file: IO[bytes], offset: int, claimed: int) -> int:
    """Count the bytes of audio in a data chunk.

    More audio may follow the claimed end: the size wraps at 4 GiB, and a recorder that loses
    power leaves it at 0 or at its last update. Audio ends where the file does or tags begin.
    """
    present = size_of(file) - offset
    for size in range(claimed, present + 1, _WRAP):
        rest = present - size - size % 2
        if rest < _WRAP and (rest < 8 or _is_tag(read_at(file, offset + size, 9), size % 2)):
            return size
    return present


def _is_tag(head: bytes, padding: int) -> bool:
    """Whether these bytes start a chunk or an ID3 tag. Some writers leave out the padding."""
    for at in {0, padding}:
        if head.startswith((b"ID3", b"TAG", b"APETAG"), at):
            return True
        has_chunk_name = all(32 <= byte < 127 for byte in head[at : at + 4])
        if has_chunk_name and head[at + 7] == 0:
            return True
    return False


def wav_bytes(samples: NDArray[np.floating], rate: int) -> bytes:
    """Encode samples of shape (n_samples,) or (n_samples, n_channels) as a 16-bit WAV file."""
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    sound = np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2").tobytes()
    layout = struct.pack("<HHIIHH", _INTEGER, channels, rate, rate * channels * 2, channels * 2, 16)
    header = struct.pack("<4sI8sI", b"RIFF", 36 + len(sound), b"WAVEfmt ", len(layout))
    return header + layout + struct.pack("<4sI", b"data", len(sound)) + sound


class Pages(NamedTuple):
    after_loss: list[int]
    """Where each page starts that follows lost ones."""
    is_plain: bool
    """It is one stream of whole pages, with no loss and no gap."""
    is_cut_off: bool


class _Page(NamedTuple):
    offset: int
    flags: int
    granule: int
    serial: int
    number: int
    lacing: bytes
    body: bytes


def check_pages(file: IO[bytes]) -> Pages:
    """Look through an Ogg file for lost pages, gaps in time and a missing end."""
    return cached_per_file(file, "pages", lambda: _scan_pages(file))


def _scan_pages(file: IO[bytes]) -> Pages:
    after_loss, has_gap = [], False
    latest: dict[int, _Page] = {}
    codec, granule, streams, page = b"", 0, 0, None
    for page in _whole_pages(file):
        if page.flags & _FIRST:
            codec, granule, streams = page.body, 0, streams + 1
        elif (before := latest.get(page.serial)) is None or page.number != before.number + 1:
            after_loss.append(page.offset)
        elif granule > 0 and not _can_hold(page, page.granule - granule, codec):
            has_gap = True
        latest[page.serial], granule = page, max(granule, page.granule)
    if page is None:
        return Pages([], is_plain=False, is_cut_off=True)
    is_cut_off = not page.flags & _LAST
    end = page.offset + _HEADER.size + len(page.lacing) + len(page.body)
    has_stub = is_cut_off and read_at(file, end, 1) != b""
    return Pages(after_loss, streams == 1 and not (after_loss or has_gap or has_stub), is_cut_off)


def _whole_pages(file: IO[bytes]) -> Iterator[_Page]:
    offset = 0
    while len(header := read_at(file, offset, _HEADER.size)) == _HEADER.size:
        if header.startswith(b"OggS"):
            flags, granule, serial, number, checksum, segments = _HEADER.unpack(header)
            lacing = file.read(segments)
            body = file.read(sum(lacing))
            if _checksum(header[:22] + bytes(4) + header[26:] + lacing + body) == checksum:
                yield _Page(offset, flags, granule, serial, number, lacing, body)
                offset += len(header) + len(lacing) + len(body)
                continue
        found = re.search(b"OggS", read_at(file, offset + 1, _SEARCHED + 3))
        offset += 1 + (found.start() if found else _SEARCHED)


def _checksum(page: bytes) -> int:
    """Ogg's CRC is zlib's with the bits in the other order, and without its inversions."""
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")


def _can_hold(page: _Page, samples: int, codec: bytes) -> bool:
    """Whether the packets that end in this page can last so long."""
    packets = len(page.lacing) - page.lacing.count(255)
    if codec.startswith(b"\x01vorbis") and len(codec) > 28:
        return samples <= packets << (codec[28] >> 4) >> 1  # Half of the long block each.
    if not codec.startswith(b"OpusHead"):
        return True
    starts = zip(
        accumulate(page.lacing, initial=0),
        (b"\xff" if page.flags & _CONTINUED else b"\0") + page.lacing,
        strict=True,
    )
    lengths = (_opus_samples(page.body[at : at + 2]) for at, before in starts if before < 255)
    excess = samples - _LONGEST_OPUS_PACKET  # One packet may have begun in the page before.
    return excess <= 0 or any(excess <= packets * length for length in lengths)


def _opus_samples(head: bytes) -> int:
    contents, count = head.ljust(2, b"\0")
    return _OPUS_FRAMES[contents >> 3] * (1, 2, 2, count & 63)[contents & 3]
