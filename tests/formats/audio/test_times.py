"""A burst at a known time must be found there, whatever comes before it."""

import shutil
import tracemalloc

import numpy as np
import pytest
import soundfile
from mutagen.apev2 import APEv2

from pysnid.formats.audio import Audio
from pysnid.formats.audio.clock import without_corrupt_stamps, without_jitter
from pysnid.formats.audio.containers import read_tags

RATE = 48_000


def hiss(seconds, burst=None, rate=RATE):
    """Quiet noise, with a loud tone of 0.2 s."""
    samples = np.random.default_rng(0).normal(0, 0.01, round(seconds * rate))
    if burst is not None:
        tone = 0.8 * np.cos(2 * np.pi * 700 * np.arange(rate // 5) / rate)
        samples[round(burst * rate) :][: len(tone)] = tone
    return samples


def assert_burst(path, time, within=0.003):
    """From the start and after a seek; and the header's length is what is read."""
    audio = Audio(path)
    header, whole = audio.header(), np.concatenate(list(audio.source_blocks()))[:, 0]
    assert len(whole) == round(header.seconds * header.rate)
    start = round(time - 0.5, 1)
    first = round(start * header.rate)
    part = np.concatenate(list(Audio(path, start=start, end=start + 1).source_blocks()))[:, 0]
    onsets = [np.argmax(np.abs(each) > 0.4) for each in (whole[first:], part)]
    assert abs(onsets[0] - onsets[1]) <= 1
    assert start + onsets[0] / header.rate == pytest.approx(time, abs=within)


VIDEOS = [
    ("a.mp4", "aac", "mpeg4"),
    ("a.mov", "pcm_s16le", "mpeg4"),
    ("a.mkv", "flac", "mpeg4"),
    ("a.webm", "libopus", "libvpx"),
    ("a.ts", "mp2", "mpeg2video"),
    ("a.flv", "aac", "flv"),
]


@pytest.mark.parametrize(("name", "codec", "picture"), VIDEOS)
def test_sound_that_starts_after_the_picture(tmp_path, mux, caplog, name, codec, picture):
    path = mux(tmp_path / name, codec, {3: hiss(2, 1)}, picture=(picture, 0, 6))
    assert_burst(path, 4, within=0.008)
    assert not Audio(path, end=2.9).read().any()
    assert not caplog.records
    assert Audio(path).header().warning is None


@pytest.mark.parametrize(("name", "codec", "picture"), VIDEOS)
def test_sound_that_starts_before_the_picture(tmp_path, mux, name, codec, picture):
    path = mux(tmp_path / name, codec, {0: hiss(3, 1)}, picture=(picture, 2, 3))
    assert_burst(path, 1, within=0.025)  # Some cannot start before 0, and so play the priming.


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_a_piece_of_a_broadcast_starts_at_zero(tmp_path, mux, name):
    path = mux(tmp_path / name, "mp2", {7202: hiss(2, 1)}, picture=("mpeg2video", 7200, 7204))
    assert_burst(path, 3)


def test_avi_waits_with_empty_chunks(tmp_path, mux, caplog):
    path = mux(tmp_path / "a.avi", "mp3", {3: hiss(2, 1)}, picture=("mpeg4", 0, 6))
    assert_burst(path, 4, within=0.025)  # It counts in whole frames.
    assert not caplog.records


def test_mxf_has_a_track_for_each_channel(tmp_path, mux, caplog):
    tracks = [{0: np.zeros(2 * RATE)}, {0: hiss(2, 1)}, {0: hiss(2)}]
    path = mux(tmp_path / "a.mxf", "pcm_s24le", *tracks, picture=("mpeg2video", 0, 2))
    assert Audio(path).header() == (RATE, 3, 2, None, 24, True)
    found = np.concatenate(list(Audio(path, start=1.1).source_blocks()))
    np.testing.assert_allclose(found.T, [track[0][52_800:] for track in tracks], atol=1e-6)
    assert not caplog.records


def test_the_default_stream_is_used(tmp_path, mux):
    assert_burst(mux(tmp_path / "a.mkv", "flac", {0: hiss(2)}, {0: hiss(2, 1)}, default=1), 1)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.m4a", "aac"), ("a.webm", "libopus"), ("a.ts", "mp2"), ("a.opus", "libopus")],
)
def test_a_long_gap_is_silence(tmp_path, mux, caplog, name, codec):
    path = mux(tmp_path / name, codec, {0: hiss(2), 72: hiss(4, 3)})
    assert_burst(path, 75, within=0.011)  # MP2 does not declare its delay.
    assert f"{path}: damaged or missing audio from" in caplog.text


def test_a_gap_of_an_hour_takes_no_memory(tmp_path, mux):
    path = mux(tmp_path / "a.mka", "flac", {0: hiss(1), 3600: hiss(1)})
    tracemalloc.start()
    length = sum(map(len, Audio(path).source_blocks()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert length / RATE == pytest.approx(3601, abs=0.002)
    assert peak < 2**24


@pytest.mark.parametrize("which", [0, 5, -1])
@pytest.mark.parametrize("bit", [0x10, 0x80])
def test_one_corrupt_stamp_moves_nothing(tmp_path, mux, which, bit):
    path = mux(tmp_path / "a.ts", "mp2", {9000: hiss(5, 4)})
    content = bytearray(path.read_bytes())
    starts = [at for at in range(len(content)) if content.startswith(b"\0\0\1\xc0", at)]
    content[starts[which] + 10] ^= bit  # By 12 minutes, or 100.
    path.write_bytes(content)
    assert Audio(path).duration() == pytest.approx(5, abs=0.05)
    assert_burst(path, 4, within=0.011)


def test_a_corrupt_duration_in_mp4_makes_no_silence(tmp_path, mux):
    path = mux(tmp_path / "a.m4a", "aac", {0: hiss(2), 2.01: hiss(3, 2)})
    content = bytearray(path.read_bytes())
    content[content.index(b"stts") + 24] = 0x40  # That of the packet before the step: six hours.
    path.write_bytes(content)
    assert Audio(path).duration() < 5.1


@pytest.mark.parametrize(
    ("stamps", "end", "expected"),
    [
        ([0, 1, 500, 501, 502], None, [0, 1, 500, 501, 502]),
        ([0, 1, 500, 3, 4], None, [0, 1, 2, 3, 4]),
        ([0, 1, 500, 9000, 4], None, [0, 1, 2, 3, 4]),
        ([70, 71, 72, 0, 1], None, [70, 71, 72, 73, 74]),
        ([0, 1, 500, 501, 502], 5, [0, 1, 2, 3, 4]),
        ([900, 901, 2, 3, 4], 5, [0, 1, 2, 3, 4]),
    ],
    ids=["gap", "stray", "strays", "new clock", "past the end", "first cluster"],
)
def test_leaps(stamps, end, expected):
    assert without_corrupt_stamps(np.array(stamps, float), np.ones(5), end).tolist() == expected


def test_jitter_goes_and_steps_stay():
    steady = without_jitter(np.array([0, 1.01, 1.98, 3.5, 4.49]), np.ones(5))
    assert steady.tolist() == [0, 1, 2, 3.5, 4.5]


@pytest.fixture(scope="module")
def sound(tmp_path_factory, mux):
    """Ten seconds with a burst at 8 s, in each kind of file."""
    folder, samples = tmp_path_factory.mktemp("sound"), hiss(10, 8)
    samples[: 2 * RATE] = 0  # So that a variable bit rate varies.
    soundfile.write(folder / "a.ogg", samples, RATE)
    soundfile.write(folder / "vbr.mp3", samples, RATE, bitrate_mode="VARIABLE", compression_level=0)
    soundfile.write(folder / "a.flac", samples, RATE)
    for name, codec, options in [
        ("a.opus", "libopus", {}),
        ("short pages.opus", "libopus", {"page_duration": "20000"}),
        ("a.webm", "libopus", {"cluster_time_limit": "500"}),
        ("cbr.mp3", "mp3", {}),
        ("bare.mp3", "mp3", {"write_xing": "0"}),
        ("a.aac", "aac", {}),
        ("a.m4a", "aac", {}),
        ("index first.m4a", "aac", {"movflags": "faststart"}),
    ]:
        mux(folder / name, codec, {0: samples}, options=options)
    return folder


COUNTED = ["a.ogg", "a.opus", "short pages.opus", "a.webm", "cbr.mp3", "vbr.mp3", "a.flac"]
COUNTED += ["a.m4a", "index first.m4a"]
UNCOUNTED = {"bare.mp3": 1105 / RATE, "a.aac": 1024 / RATE}
"""Each with the encoder's delay, which it cannot declare and so every player plays."""


def damaged(source, folder, how, size=5001, place=0.4):
    content = source.read_bytes()
    at = round(len(content) * place)
    filling = {"zeros": bytes(size), "noise": np.random.default_rng(1).bytes(size), "cut": b""}
    (folder / source.name).write_bytes(content[:at] + filling[how] + content[at + size :])
    return folder / source.name


@pytest.mark.parametrize("name", [*COUNTED, *UNCOUNTED])
def test_a_sound_file_is_not_shifted_or_doubted(sound, caplog, name):
    assert_burst(sound / name, 8 + UNCOUNTED.get(name, 0))
    assert Audio(sound / name).header().warning is None
    assert not caplog.records


@pytest.mark.parametrize("size", [501, 5001])
@pytest.mark.parametrize("how", ["zeros", "noise", "cut"])
@pytest.mark.parametrize("name", COUNTED)
def test_damage_is_named_and_moves_nothing(sound, tmp_path, caplog, name, how, size):
    path = damaged(sound / name, tmp_path, how, size)
    assert_burst(path, 8)
    assert len(caplog.records) == 1  # The stretch after it is sound.
    assert f"{path}: damaged or missing audio from " in caplog.text
    assert 3 <= float(caplog.text.split(" from ")[1].split()[0]) < 6


@pytest.mark.parametrize(("name", "place"), [("a.opus", 0.01), ("cbr.mp3", 0.01), ("a.opus", 0.55)])
def test_damage_in_the_first_page_or_just_before_the_burst(sound, tmp_path, name, place):
    assert_burst(damaged(sound / name, tmp_path, "zeros", 100 + 400 * (place < 0.1), place), 8)


@pytest.mark.parametrize("how", ["zeros", "noise"])
@pytest.mark.parametrize("name", UNCOUNTED)
def test_without_a_count_of_frames_the_bytes_give_the_time(sound, tmp_path, caplog, name, how):
    assert_burst(damaged(sound / name, tmp_path, how), 8 + UNCOUNTED[name], within=0.025)
    assert "later times are estimates" in caplog.text


@pytest.mark.parametrize("name", UNCOUNTED)
def test_a_cut_that_cannot_be_measured_is_named(sound, tmp_path, name):
    assert "estimates" in Audio(damaged(sound / name, tmp_path, "cut")).header().warning


@pytest.mark.parametrize("name", sorted({*COUNTED, *UNCOUNTED} - {"a.m4a"}))
def test_a_file_that_is_cut_off_says_where(sound, tmp_path, caplog, name):
    path = tmp_path / name
    path.write_bytes((sound / name).read_bytes()[:-4001])
    assert_burst(path, 8 + UNCOUNTED.get(name, 0))
    header = Audio(path).header()
    assert f"{header.seconds:.2f} s" in header.warning
    assert f"{path}: {header.warning}" in caplog.text


@pytest.mark.parametrize("codec", ["adpcm_ms", "adpcm_ima_wav", "adpcm_yamaha", "pcm_alaw"])
def test_seeking_in_compressed_wav(tmp_path, mux, caplog, codec):
    samples = {0: hiss(9, 7, 16_000)}
    assert_burst(mux(tmp_path / "a.wav", codec, samples, rate=16_000, bit_rate=128_000), 7)
    assert not caplog.records


@pytest.mark.parametrize("name", ["a.ogg", "a.opus", "short pages.opus", "a.flac"])
def test_sound_files_have_libsndfiles_samples(sound, name):
    expected = soundfile.read(sound / name, dtype="float32", always_2d=True)[0]
    np.testing.assert_array_equal(np.concatenate([*Audio(sound / name).source_blocks()]), expected)


@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000])
def test_opus_whose_page_times_wander_is_whole(tmp_path, mux, caplog, rate):
    """FFmpeg writes such times when it converts from Vorbis, and libsndfile gives up at them."""
    samples = hiss(45, 40, rate)
    early = {
        0: samples[: 35 * rate],
        34.99: samples[35 * rate : 37 * rate],
        37: samples[37 * rate :],
    }
    path = mux(tmp_path / "a.opus", "libopus", early, rate=rate)
    with pytest.raises(soundfile.SoundFileError):
        soundfile.read(path)
    assert Audio(path).header()[:4] == (rate, 1, 45, None)
    assert_burst(path, 40)
    assert not caplog.records


@pytest.mark.parametrize("name", ["cbr.mp3", "vbr.mp3"])
def test_cover_art_at_the_end_of_an_mp3_is_not_missing_audio(sound, tmp_path, caplog, name):
    path = shutil.copy(sound / name, tmp_path / name)
    tag = APEv2()
    tag["Cover Art (Front)"] = b"cover.jpg\0" + np.random.default_rng(0).bytes(100_000)
    tag.save(path)
    assert_burst(path, 8)
    assert Audio(path).header().warning is None
    assert not caplog.records


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path, mux, caplog):
    path = mux(tmp_path / "a.aiff", "pcm_s16be", {0: hiss(2, 1)}, tags={"title": "Zo#"})
    path.write_bytes(path.read_bytes().replace(b"Zo#", "Zoë".encode("latin-1"), 1))
    assert_burst(path, 1)
    assert read_tags(path)[0]["title"].startswith("Zo")
    assert not caplog.records
