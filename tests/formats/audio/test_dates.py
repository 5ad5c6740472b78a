import struct
import time

import numpy as np
import pytest

from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import date_of

APPLE, ANY_TAG = "com.apple.quicktime.creationdate", {"movflags": "use_metadata_tags"}
SOUND = {0: np.zeros(16_000)}
"""Two seconds."""


@pytest.fixture(autouse=True)
def five_hours_behind_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        yield
    time.tzset()


def dated(*paths):
    return date_of(Night.of({Audio(path): path.name for path in paths}))


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"creation_time": "2024-05-04T02:00:00Z"}, "2024-05-03"),
        (
            {APPLE: "2024-05-03T08:00:00+1200", "creation_time": "2025-01-09"},
            "2024-05-03",
        ),
        ({"creation_time": "2024-05-04T05:00:01Z"}, "2024-05-04"),
        ({"creation_time": "2024-05-04T05:00:01Z", "com.android.version": "14"}, "2024-05-03"),
        (
            {"creation_time": "2024-05-04T02:00:00Z", "com.samsung.android.utc_offset": "+0900"},
            "2024-05-04",
        ),
        ({"date": "1974", "creation_time": "2024-05-03T12:00:00Z"}, "1974"),
        ({"date": "2024", "creation_time": "2024-05-03T12:00:00Z"}, "2024-05-03"),
        ({"creation_time": "1970-01-01T00:00:09Z"}, ""),
        ({"date": "1904-01-01"}, ""),
        ({"date": "0000-00-00"}, ""),
        ({"date": "03/05/2024"}, ""),
        ({}, ""),
    ],
)
def test_a_phones_date_is_the_local_day_of_the_start(tmp_path, mux, tags, expected):
    path = mux(tmp_path / "a.mov", "pcm_s16le", SOUND, rate=8000, tags=tags, options=ANY_TAG)
    assert dated(path) == expected


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.opus", "libopus")],
)
def test_info_id3_and_vorbis_dates(tmp_path, mux, name, codec):
    assert dated(mux(tmp_path / name, codec, SOUND, tags={"date": "1974-05-03"})) == "1974-05-03"


def test_a_night_that_crosses_midnight_has_the_date_of_its_start(tmp_path):
    undated, later = tmp_path / "a.wav", tmp_path / "b.wav"
    write_wav(undated, np.zeros(32_000))
    bext = b"bext" + struct.pack("<I320x18s264x", 602, b"2024:05:0400-00-01")
    plain = undated.read_bytes()
    later.write_bytes(plain[:36] + bext + plain[36:])
    assert (dated(later), dated(undated, later)) == ("2024-05-04", "2024-05-03")
