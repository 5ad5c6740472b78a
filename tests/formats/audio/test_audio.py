import os
import struct
import sys

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from pysnid.errors import UserError
from pysnid.formats.audio import Audio, Command, write_wav
from pysnid.formats.audio.decoder import BLOCK
from pysnid.formats.audio.sndfile import wav_bytes
from pysnid.formats.audio.writing import encode


def glide(rate, seconds=3.0):
    """A rising tone that fades in and out: it has one value at each time, whatever the rate."""
    time = np.arange(round(rate * seconds)) / rate
    phase = 2 * np.pi * (200 * time + 150 * time**2 / seconds)
    return (0.5 * np.sin(np.pi * time / seconds) * np.sin(phase)).astype(np.float32)


def error_db(found, expected):
    assert 0 <= len(found) - len(expected) < 0.05 * 16_000  # AAC pads its last frame.
    return 10 * np.log10(
        np.sum((found[: len(expected)] - expected) ** 2) / np.sum(expected**2) + 1e-20
    )


def stored(path, how, rate, samples):
    if isinstance(how, tuple):
        soundfile.write(path, samples, rate, format=how[0], subtype=how[1])
    else:
        encode([samples], path, codec=how, rate=rate, bit_rate=128_000)
    return path


FORMATS = [
    ("8.wav", ("WAV", "PCM_U8"), 16_000, -25),
    ("16.wav", ("WAV", "PCM_16"), 44_100, -70),
    ("24.wav", ("WAVEX", "PCM_24"), 96_000, -70),
    ("32.wav", ("WAV", "PCM_32"), 192_000, -70),
    ("float.wav", ("WAVEX", "FLOAT"), 22_050, -70),
    ("double.wav", ("WAV", "DOUBLE"), 48_000, -70),
    ("ulaw.wav", ("WAV", "ULAW"), 8_000, -30),
    ("a.rf64", ("RF64", "PCM_24"), 48_000, -70),
    ("a.aiff", ("AIFF", "PCM_24"), 44_100, -70),
    ("a.flac", ("FLAC", "PCM_24"), 88_200, -70),
    ("a.ogg", ("OGG", "VORBIS"), 44_100, -25),
    ("a.opus", "libopus", 48_000, -25),
    ("a.webm", "libopus", 48_000, -25),
    ("a.mp3", "mp3", 44_100, -22),
    ("a.m4a", "aac", 44_100, -25),
    ("a.mov", "pcm_s16le", 48_000, -70),
    ("flac inside.wav", ("FLAC", "PCM_16"), 16_000, -70),
]


@pytest.mark.parametrize(("name", "how", "rate", "tolerance"), FORMATS)
def test_every_format_gives_the_same_sound(tmp_path, caplog, name, how, rate, tolerance):
    path = stored(tmp_path / name, how, rate, np.stack([glide(rate)] * 2, axis=1))
    audio = Audio(path)
    assert error_db(audio.read(), glide(16_000)) < tolerance
    assert audio.duration() == pytest.approx(3, abs=0.05)
    assert audio.header()[:2] == (rate, 2)

    whole = np.concatenate(list(audio.source_blocks()))
    part = np.concatenate(list(Audio(path, start=1.7123, end=2.5).source_blocks()))
    # A shift of one sample would differ by more than 0.002 even at 192 kHz.
    np.testing.assert_allclose(part, whole[round(1.7123 * rate) : round(2.5 * rate)], atol=1e-3)
    assert not caplog.records


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT"])
def test_wav_samples_equal_libsndfiles(tmp_path, subtype):
    noise = np.random.default_rng(0).uniform(-1, 1, (BLOCK + 101, 3))
    path = stored(tmp_path / "a.wav", ("WAV", subtype), 16_000, noise)
    expected = soundfile.read(path, dtype="float32")[0]
    np.testing.assert_array_equal(np.concatenate(list(Audio(path).source_blocks())), expected)
    np.testing.assert_array_equal(Audio(path, channel=2).read(), expected[:, 2])


def test_written_wav_is_clipped_not_wrapped(tmp_path):
    write_wav(tmp_path / "a.wav", np.array([0.5, 2.0, -2.0]))
    assert soundfile.read(tmp_path / "a.wav", dtype="int16")[0].tolist() == [16384, 32767, -32768]


def test_broadcast_wav_with_chunks_before_and_after_the_audio(tmp_path, caplog):
    plain = wav_bytes(glide(16_000), 16_000)
    notes = b"bext" + struct.pack("<I", 603) + bytes(604)
    (tmp_path / "a.wav").write_bytes(
        plain[:12] + notes + plain[12:] + b"iXML\0\x40\0\0" + b"x" * 2**14
    )
    assert len(Audio(tmp_path / "a.wav").read()) == 48_000
    assert not caplog.records


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.wav", ("WAV", "PCM_24")),
        ("a.aiff", ("AIFF", "PCM_16")),
        ("a.flac", "flac"),
        ("a.mp3", "mp3"),
    ],
)
def test_a_file_that_was_cut_short_is_read_with_a_warning(tmp_path, caplog, name, how):
    path = stored(tmp_path / name, how, 16_000, glide(16_000))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples = Audio(path).read()
    assert 0.8 < len(samples) / 16_000 < 2.0
    assert error_db(samples, glide(16_000)[: len(samples)]) < -20
    assert Audio(path).duration() == len(samples) / 16_000
    assert "header says 3.00 s" in caplog.text


@pytest.mark.parametrize("claimed", [0, 40_000, 0xFFFFFFFF])
def test_a_wav_whose_size_was_never_finished_is_read_whole(tmp_path, caplog, claimed):
    plain = wav_bytes(glide(16_000), 16_000)
    (tmp_path / "a.wav").write_bytes(plain[:40] + struct.pack("<I", claimed) + plain[44:])
    assert len(Audio(tmp_path / "a.wav").read()) == 48_000
    assert "holds 3.00 s" in caplog.text


@pytest.mark.skipif(sys.platform == "win32", reason="needs sparse files")
def test_a_wav_past_four_gibibytes_is_read_to_its_end(tmp_path):
    plain = wav_bytes(glide(16_000), 16_000)
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(plain[:44])
        file.seek(2**32, os.SEEK_CUR)
        file.write(plain[44:] + b"LIST\4\0\0\0INFO")
    audio = Audio(tmp_path / "a.wav", start=2**31 / 16_000)
    assert error_db(audio.read(), glide(16_000)) < -70
    assert "header says 3.00 s" in audio.header().warning


def test_a_video_uses_the_first_stream_that_decodes(tmp_path):
    path = tmp_path / "phone.mov"
    with av.open(path, "w") as video:
        picture = video.add_stream("mpeg4", 10, width=16, height=16)
        streams = [video.add_stream(c, 48_000, layout="mono") for c in ("alac", "pcm_s16le")]
        video.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")) + picture.encode(None))
        for stream, gain in zip(streams, (0, 1), strict=True):
            frame = av.AudioFrame.from_ndarray(gain * glide(48_000)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
            video.mux(stream.encode(frame) + stream.encode(None))
    path.write_bytes(path.read_bytes().replace(b"alac", b"apac"))  # An iPhone's spatial audio.
    assert error_db(Audio(path).read(), glide(16_000)) < -70


@pytest.mark.parametrize(("name", "codec"), [("a.opus", "libopus"), ("a.mp3", "mp3")])
def test_files_joined_end_to_end_are_read_whole(tmp_path, name, codec):
    first = stored(tmp_path / name, codec, 48_000, glide(48_000))
    second = tmp_path / f"b{name}"
    kind = ("OGG", "OPUS") if codec == "libopus" else codec
    stored(second, kind, 48_000, glide(48_000, 2))
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert len(Audio(first).read()) / 16_000 == pytest.approx(5, abs=0.15)
    assert Audio(first).duration() == pytest.approx(5, abs=0.15)


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.flac", "flac")])
def test_damage_in_the_middle_keeps_later_times_right(tmp_path, caplog, name, codec):
    path = stored(tmp_path / name, codec, 16_000, glide(16_000, 6))
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 2000] = b"\xff" * 2000
    path.write_bytes(content)
    assert error_db(Audio(path).read()[64_000:], glide(16_000, 6)[64_000:]) < -20
    assert "damaged" in caplog.text


@pytest.mark.parametrize(("right", "level"), [(-1.0, 1.0), (-1.2, 1.1), (0.0, 0.5)])
def test_an_inverted_or_dead_channel_is_not_silence(tmp_path, right, level):
    sound = glide(16_000, (BLOCK + 7) / 16_000)
    write_wav(tmp_path / "a.wav", np.stack([sound, right * sound], axis=1))
    assert error_db(Audio(tmp_path / "a.wav").read(), level * sound) < -60


def test_unrelated_channels_are_averaged_and_can_be_chosen(tmp_path):
    pair = np.random.default_rng(0).uniform(-0.5, 0.5, (BLOCK + 2, 2))
    write_wav(tmp_path / "a.wav", pair)
    np.testing.assert_allclose(Audio(tmp_path / "a.wav").read(), pair.mean(axis=1), atol=1e-4)
    np.testing.assert_allclose(Audio(tmp_path / "a.wav", 1).read(), pair[:, 1], atol=1e-4)
    with pytest.raises(UserError, match="no channel 2: it has 2, counted from 0"):
        Audio(tmp_path / "a.wav", 2).read()


def test_a_dc_offset_is_removed(tmp_path):
    write_wav(tmp_path / "a.wav", glide(44_100) + 0.3, 44_100)
    assert error_db(Audio(tmp_path / "a.wav").read(), glide(16_000)) < -60


@pytest.mark.parametrize("gain", [1e-6, 32768])
def test_level_scales_the_samples_and_nothing_else(tmp_path, gain):
    pair = gain * (np.stack([glide(48_000), -glide(48_000)], axis=1) + np.array([0.2, 0.1]))
    path = stored(tmp_path / "a.wav", ("WAV", "FLOAT"), 48_000, pair)
    assert error_db(Audio(path).read() / gain, glide(16_000)) < -60


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [0, 1, 8820])
def test_silence_and_very_little_audio(tmp_path, length):
    write_wav(tmp_path / "a.wav", np.zeros((length, 2)), 44_100)
    samples = Audio(tmp_path / "a.wav").read()
    assert (samples.dtype, len(samples), samples.any()) == (
        np.float32,
        round(length / 2.75625),
        False,
    )


@pytest.mark.filterwarnings("error")
def test_samples_that_are_not_numbers_become_silence(tmp_path, caplog):
    path = stored(tmp_path / "a.wav", ("WAV", "FLOAT"), 16_000, [0.5, np.nan, -np.inf, 1e30, -0.5])
    assert Audio(path).read().tolist() == [0.5, 0, 0, 0, -0.5]
    assert "not numbers" in caplog.text


def test_a_stretch_may_overshoot_by_half_a_second(tmp_path):
    write_wav(tmp_path / "a.wav", glide(16_000))
    clipped = Audio(tmp_path / "a.wav", start=2, end=3.4)
    assert (len(clipped.read()), clipped.duration()) == (16_000, 1)
    for start, end in [(2, 3.6), (9, 10), (9, None)]:
        with pytest.raises(UserError, match=r"ends at 3\.00 s"):
            Audio(tmp_path / "a.wav", start=start, end=end).read()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read: No such file"),
        (b"", "no audio that can be decoded"),
        (b"not audio\n" * 99, "no audio that can be decoded"),
        (wav_bytes(np.zeros(9), 1), "the limits are"),
        (wav_bytes(np.zeros((9, 65)), 16_000), "the limits are"),
        (b"ffconcat version 1.0\nfile other.wav\n", "no audio that can be decoded"),
    ],
    ids=["missing", "empty", "text", "rate", "channels", "playlist"],
)
def test_what_is_not_audio_gets_one_message(tmp_path, monkeypatch, content, cause):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "other.wav", glide(16_000))
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(UserError, match=rf"a\.wav: .*{cause}"):
        Audio(tmp_path / "a.wav").read()


@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
class TestPipes:
    def test_a_streamed_header_is_ignored_and_the_command_runs_once(self, tmp_path, caplog):
        plain = wav_bytes(glide(16_000), 16_000)
        (tmp_path / "a").write_bytes(plain[:40] + struct.pack("<I", 0x7FFFF000) + plain[44:])
        command = Command(f"echo run >>{tmp_path}/runs; cat '{tmp_path}/a'")
        parts = [Audio(command, start=start, end=start + 1).read() for start in range(3)]
        assert error_db(np.concatenate(parts), glide(16_000)) < -70
        assert Audio(command).duration() == 3
        assert (tmp_path / "runs").read_text() == "run\n"
        assert not caplog.records

    def test_a_failure_counts_even_after_output(self, tmp_path):
        write_wav(tmp_path / "a.wav", glide(16_000))
        with pytest.raises(UserError, match="status 3: tape jam"):
            Audio(Command(f"cat {tmp_path}/a.wav; echo tape jam >&2; exit 3")).read()

    def test_a_changed_file_changes_the_audio_and_its_fingerprint(self, tmp_path):
        path = tmp_path / "a.wav"
        audios = [Audio(path), Audio(path, 0), Audio(path, end=1), Audio(Command(f"cat {path}"))]
        write_wav(path, glide(16_000))
        before = [audio.fingerprint() for audio in audios]
        assert len(audios[-1].read()) == 48_000
        assert before == [audio.fingerprint() for audio in audios]
        write_wav(path, glide(16_000, 2))
        assert len({*before, *(audio.fingerprint() for audio in audios)}) == 8
        assert len(audios[-1].read()) == 32_000


@pytest.fixture(scope="module")
def samples_of_each_kind(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    return [stored(folder / name, how, rate, glide(rate, 0.2)) for name, how, rate, _ in FORMATS]


@pytest.mark.filterwarnings("error")
@given(
    st.integers(0, len(FORMATS) - 1),
    st.dictionaries(st.integers(0, 120), st.sampled_from([0, 1, 127, 255]), max_size=4),
    st.none() | st.integers(0, 2000),
)
def test_damaged_headers_give_numbers_or_a_message(samples_of_each_kind, kind, edits, length):
    content = bytearray(samples_of_each_kind[kind].read_bytes())
    for position, value in edits.items():
        content[position] = value
    path = samples_of_each_kind[kind].with_stem("damaged")
    path.write_bytes(content[:length])
    try:
        assert np.isfinite(Audio(path).read()).all()
    except UserError as error:
        assert str(error).startswith(f"{path}: ")
