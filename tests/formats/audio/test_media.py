import io
import struct
import zipfile

import numpy as np
import pytest
from PIL import Image

from pysnid.formats.audio import Audio
from pysnid.formats.audio.media import in_recorded_order, is_recording
from pysnid.formats.audio.sndfile import wav_bytes

NOISE = np.random.default_rng(0).normal(0, 0.1, 24_000)
WAV = wav_bytes(NOISE, 48_000)


@pytest.mark.parametrize(
    ("kind", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("aiff", "pcm_s16be"),
        ("caf", "alac"),
        ("mp3", "mp3"),
        ("mp2", "mp2"),
        ("adts", "aac"),
        ("latm", "aac"),
        ("ac3", "ac3"),
        ("mp4", "aac"),
        ("webm", "libopus"),
        ("mpegts", "mp2"),
        ("vob", "mp2"),
        ("asf", "wmav2"),
        ("tta", "tta"),
        ("voc", "pcm_u8"),
        ("nut", "flac"),
    ],
)
def test_audio_is_taken_whatever_its_name(tmp_path, mux, caplog, kind, codec):
    path = mux(tmp_path / "take.001", codec, {0: NOISE}, format=kind)
    assert is_recording(path)
    assert len(Audio(path).read()) / 16_000 == pytest.approx(0.5, abs=0.06)
    assert not caplog.records


def picture(kind):
    Image.new("RGB", (64, 64)).save(file := io.BytesIO(), kind)
    return file.getvalue()


def archive():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped:
        zipped.writestr("a.wav", WAV)
    return file.getvalue()


OTHERS = {
    "notes.txt": b"ID3 tags are missing\n",
    "notes": b"The free songs\n",
    "table.csv": "start,end\n".encode("utf-16") * 500,
    "code.ts": b"export const G = 1;\n",
    "list.m3u8": b"#EXTM3U\n#EXTINF:1,\na.wav\n",
    "cover.jpg": picture("JPEG"),
    "GX010007.THM": picture("JPEG"),
    "cover.webp": picture("WEBP"),
    "cover.gif": picture("GIF"),
    "photo.heic": b"\0\0\0\x18ftypheic" + bytes(99),
    "wav.ark": b"a " + WAV,
    "all.zip": archive(),
    "chance.bin": b"\xff\xfb\x90\0" + np.random.default_rng(0).bytes(50_000),
    "empty": b"",
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_files_pass_in_silence(tmp_path, caplog, name):
    (tmp_path / name).write_bytes(OTHERS[name])
    assert not is_recording(tmp_path / name)
    assert not caplog.records


@pytest.mark.parametrize("name", ["a.wav", "a.MP4", "a.mxf"])
@pytest.mark.parametrize("content", [b"", b"text", b"\0\0\0\x18ftypisom" + bytes(99)])
def test_a_damaged_recording_is_kept_to_be_reported(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert is_recording(tmp_path / name)


def test_media_that_is_left_out_is_named(tmp_path, mux, caplog):
    mux(tmp_path / "mute.mp4", None, picture=("mpeg4", 0, 1))
    (tmp_path / "backing.mid").write_bytes(b"MThd\0\0\0\6" + bytes(6))
    for name in ("GX010007.MP4", "GL010007.LRV", "GL010008.LRV"):
        mux(tmp_path / name, "aac", {0: NOISE}, format="mp4")
    taken = [path.name for path in sorted(tmp_path.iterdir()) if is_recording(path)]
    assert taken == ["GL010008.LRV", "GX010007.MP4"]
    assert [message.removeprefix(str(tmp_path))[1:] for message in caplog.messages] == [
        "GL010007.LRV: left out, as it is a camera's small copy of GX010007.MP4",
        "backing.mid: left out, as it cannot be decoded; convert it to WAV",
        "mute.mp4: left out, as it has no sound",
    ]


def order(folder, names):
    return in_recorded_order({name: folder / name for name in reversed(names)})


@pytest.mark.parametrize(
    "names",
    [
        ["Take.m4a", "Take 2.m4a", "take 10.m4a"],
        ["GH010007.MP4", "GH020007.MP4", "GX010008.MP4", "GH010009.MP4"],
        ["GOPR0007.MP4", "GP010007.MP4", "GP020007.MP4", "GOPR0008.MP4"],
        ["GX019999.MP4", "GX029999.MP4", "GX010001.MP4"],
        ["IMG_9998.MOV", "IMG_9999.MOV", "IMG_0001.MOV"],
        ["001.wav", "500.wav", "999.wav"],
        ["VID_20241231_235000.mp4", "PXL_20250101_001000123.mp4"],
        ["31-12-2024 23.50.wav", "01-01-2025 00.10.wav"],
        ["01-31-2025 23.50.wav", "02-01-2025 00.10.wav"],
        ["Jan 31, 2025 at 9.50 PM.m4a", "Jan 31, 2025 at 11.05 PM.m4a", "Feb 1, 2025.m4a"],
        ["2025-01-31 at 11.50.00 AM.wav", "2025-01-31 at 1.10.00 PM.wav"],
        ["20250131_0099.wav", "20250131_0100.wav"],
    ],
)
def test_names_give_the_order(tmp_path, names):
    assert order(tmp_path, names) == names


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["2025-01-31T22:00:00", "2025-01-31T21:00:00", "2025-01-31T23:00:00"], "bac"),
        (["2025-01-31T22:00:00", None, "2025-01-31T21:00:00"], "cba"),
        (["2025-01-31T22:00:02", "2025-01-31T22:00:01", "2025-01-31T22:00:00"], "abc"),
        (["2025-01-31T21:00:00", "2025-01-31T22:00:00", "2016-01-01T00:00:09"], "abc"),
    ],
    ids=["recorded", "one without", "exported", "clock reset"],
)
def test_recording_times_give_the_order_if_they_can_be_true(tmp_path, mux, times, expected):
    for name, time in zip("abc", times, strict=True):
        tags = {"creation_time": f"{time}Z"} if time else {}
        mux(tmp_path / f"{name}.mov", "pcm_u8", {0: np.zeros(80_000)}, rate=8000, tags=tags)
    assert order(tmp_path, ["a.mov", "b.mov", "c.mov"]) == [f"{name}.mov" for name in expected]


def test_broadcast_wav_gives_its_time(tmp_path):
    for name, time in [("a.wav", b"2025-02-0100:10:00"), ("b.wav", b"2025:01:3123-50-00")]:
        notes = b"bext" + struct.pack("<I", 602) + (bytes(320) + time).ljust(602, b"\0")
        (tmp_path / name).write_bytes(WAV[:12] + notes + WAV[12:])
    assert order(tmp_path, ["a.wav", "b.wav"]) == ["b.wav", "a.wav"]
