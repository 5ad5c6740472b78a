import mutagen
import numpy as np
import pytest
import soundfile

from pysnid.formats.audio import Audio
from pysnid.formats.audio.writing import encode

CODECS = [("libmp3lame", ".mp3"), ("aac", ".m4a"), ("libopus", ".opus"), ("flac", ".flac")]


def tones(*pitches, rate=16_000):
    times = np.arange(rate)[:, None] / rate
    return (0.3 * np.sin(2 * np.pi * times * pitches)).astype(np.float32)


@pytest.mark.parametrize(("codec", "suffix"), CODECS)
def test_bytes_depend_on_the_samples_alone(tmp_path, codec, suffix):
    samples = tones(440)[:, 0]
    encode([samples], tmp_path / f"a{suffix}", codec=codec)
    encode(np.split(samples, [0, 7, 9000]), tmp_path / f"b{suffix}", codec=codec)
    assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()


@pytest.mark.parametrize(("codec", "suffix"), CODECS)
def test_another_reader_finds_the_title_and_the_length(tmp_path, codec, suffix):
    path = tmp_path / f"a{suffix}"
    encode([tones(440)], path, codec=codec, tags={"title": "Zoë & 李"})
    found = mutagen.File(path, easy=True)
    assert found["title"] == ["Zoë & 李"]
    assert found.info.length == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("bit_rate", [128_000, 320_000])
def test_a_long_mp3_at_a_high_bit_rate_is_whole(tmp_path, bit_rate):
    blocks = [tones(440, 660, rate=48_000)] * 3
    encode(blocks, tmp_path / "a.mp3", codec="libmp3lame", rate=48_000, bit_rate=bit_rate)
    assert len(soundfile.read(tmp_path / "a.mp3")[0]) == 3 * 48_000


def test_channels_keep_their_order_and_their_timing(tmp_path):
    samples = tones(440, 660, rate=44_100)
    encode([samples], tmp_path / "a.mp3", codec="libmp3lame", rate=44_100, bit_rate=192_000)
    decoded, rate = soundfile.read(tmp_path / "a.mp3")
    assert rate == 44_100
    np.testing.assert_allclose(decoded[2000:-2000], samples[2000:-2000], atol=0.02)


def test_no_samples_give_a_file_that_opens(tmp_path):
    encode([], tmp_path / "a.flac", codec="flac")
    assert not soundfile.read(tmp_path / "a.flac")[0].any()


@pytest.mark.parametrize(("codec", "suffix"), CODECS)
@pytest.mark.parametrize(("rate", "channels"), [(44_100, 3), (192_000, 2), (5_000, 12)])
def test_any_rate_and_any_channels_keep_the_length(tmp_path, codec, suffix, rate, channels):
    path = tmp_path / f"a{suffix}"
    encode(np.split(tones(*[440] * channels, rate=rate), 2), path, codec=codec, rate=rate)
    # Mutagen counts AAC's priming and padding, up to two frames, which are long at a low rate.
    assert mutagen.File(path).info.length == pytest.approx(1, abs=0.3)
    assert Audio(path).duration() == pytest.approx(1, abs=0.12)


def test_audio_past_full_scale_is_turned_down_not_clipped(tmp_path):
    samples = tones(440)[:, 0]
    encode([samples * 2**15], tmp_path / "a.flac", codec="flac")
    np.testing.assert_allclose(soundfile.read(tmp_path / "a.flac")[0], samples / 0.3, atol=1e-3)


@pytest.mark.parametrize("codec", ["mp3", "libmp3lame"])
@pytest.mark.parametrize("rate", [8_000, 16_000, 24_000, 44_100])
def test_an_mp3_declares_its_priming_and_so_plays_on_time(tmp_path, codec, rate):
    noise = np.random.default_rng(0).normal(0, 0.1, rate).astype(np.float32)
    encode([noise], tmp_path / "a.mp3", codec=codec, rate=rate, bit_rate=64_000)
    decoded, _ = soundfile.read(tmp_path / "a.mp3")
    assert len(decoded) == len(noise)
    assert np.correlate(decoded[:4000], noise[:2000]).argmax() == 0
