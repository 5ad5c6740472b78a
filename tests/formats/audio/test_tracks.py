import av
import mutagen
import mutagen.id3
import numpy as np
import pytest
import soundfile

from pysnid.formats.audio import Audio
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import name_tracks, write_track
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


def packets_of(path):
    with av.open(path) as file:
        return {bytes(packet) for packet in file.demux() if packet.size}


@pytest.mark.parametrize(("start", "end"), [(0, 0.5), (1.234, 1.9)])
def test_aac_is_copied_and_plays_from_the_very_sample(tmp_path, mux, start, end):
    time = np.arange(96_000) / 48_000
    source = mux(tmp_path / "a.m4a", "aac", {0: 0.3 * np.sin(2000 * time * (1 + time))})
    track = tmp_path / "track.m4a"
    write_track(track, Item(start, end), Night.of({Audio(source): "a"}), "Friday", 1)
    assert packets_of(track) <= packets_of(source)
    with av.open(track) as file:
        assert file.duration / av.time_base == pytest.approx(end - start, abs=0.002)
        played = np.concatenate([frame.to_ndarray()[0] for frame in file.decode()])
    wanted = np.concatenate([*Audio(source, start=start, end=end).source_blocks()])[:, 0]
    np.testing.assert_allclose(played[: len(wanted)], wanted, atol=0.01)


def test_aac_with_a_gap_keeps_the_gap(tmp_path, mux):
    tone = 0.3 * np.sin(np.arange(24_000) / 9)
    track = cut(tmp_path / "track.m4a", mux(tmp_path / "a.m4a", "aac", {0: tone, 2: tone}))
    assert Audio(track).duration() == pytest.approx(2.4, abs=0.05)
    assert np.abs(Audio(track, start=0.6, end=1.7).read()).max() < 0.01


@pytest.mark.parametrize("suffix", ["m4a", "mp3", "opus", "flac"])
def test_an_instrumental_has_a_date_and_no_artist(tmp_path, suffix):
    tunes = [Item(0, 0.1, title="Reel"), Item(0.1, 0.2)]
    assert name_tracks(tunes, suffix) == [f"01 Reel.{suffix}", f"02.{suffix}"]
    night, track = Night.of({Audio(noise(tmp_path / "a.wav", "PCM_16")): "a"}), f"1.{suffix}"
    write_track(tmp_path / track, tunes[0], night, "Friday", 1, "2024-05-03")
    tags = mutagen.File(tmp_path / track, easy=True)
    assert (tags["date"], "artist" in tags) == (["2024-05-03"], False)


@pytest.mark.parametrize("date", ["2024-05-03", "2024-05", "2024"])
def test_mp3_tags_are_id3v23_with_the_date_and_every_singer(tmp_path, date):
    night = Night.of({Audio(noise(tmp_path / "a.wav", "PCM_16")): "a"})
    duet = Item(0, 0.1, ("Zoë", "李", "AC/DC"), "Зоя")
    write_track(tmp_path / "1.mp3", duet, night, "Friday", 1, date)
    stored = mutagen.id3.ID3(tmp_path / "1.mp3", translate=False)
    assert stored.version == (2, 3, 0)
    assert stored["TYER"].text == ["2024"]
    tags = mutagen.File(tmp_path / "1.mp3", easy=True)
    assert (tags["artist"], tags["title"]) == ([duet.credit], ["Зоя"])
    # This version has a frame for the year, and one for the day and the month together.
    assert tags["date"] == [date if date == "2024-05-03" else "2024"]
