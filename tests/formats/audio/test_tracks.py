import numpy as np
import pytest
import soundfile

from pysnid.formats.audio import Audio
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import write_track
from pysnid.items.item import Item, singers_in


def cut(track, *sources):
    night = Night.of({Audio(source): source.name for source in sources})
    write_track(track, Item(0.1, night.duration, singers_in("Ada")), night, "Friday", 1)
    return track


def noise(path, subtype, channels=2):
    samples = np.random.default_rng(0).uniform(-1, 1, (24_000, channels))
    soundfile.write(path, samples, 48_000, subtype)
    return path


@pytest.mark.parametrize("channels", [1, 8])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.aiff"])
def test_flac_keeps_every_bit(tmp_path, name, subtype, channels):
    source = noise(tmp_path / name, subtype, channels)
    track = cut(tmp_path / "track.flac", source)
    assert soundfile.info(track).subtype == subtype
    np.testing.assert_array_equal(soundfile.read(track)[0], soundfile.read(source)[0][4800:])


def test_the_deepest_recording_of_a_song_decides(tmp_path):
    sources = noise(tmp_path / "a.wav", "PCM_16"), noise(tmp_path / "b.wav", "PCM_24")
    assert soundfile.info(cut(tmp_path / "track.flac", *sources)).subtype == "PCM_24"


@pytest.mark.parametrize("suffix", ["m4a", "mp3", "opus"])
def test_lossy_audio_from_eight_channels_and_back(tmp_path, suffix):
    lossy = cut(tmp_path / f"track.{suffix}", noise(tmp_path / "a.wav", "PCM_24", 8))
    assert Audio(lossy).duration() == pytest.approx(0.4, abs=0.03)
    assert soundfile.info(cut(tmp_path / "track.flac", lossy)).subtype == "PCM_16"
