"""Tracks from a recording that has time which must be silent."""

import numpy as np
import soundfile

from pysnid.formats.audio import Audio
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import write_track
from pysnid.formats.audio.writing import encode
from pysnid.items.item import Item
from pysnid.timeline import Span

NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, (48_000, 2)).astype(np.float32)


def test_aac_with_silent_time_is_not_copied(tmp_path):
    encode([NOISE], tmp_path / "night.m4a", codec="aac", options={"aac_coder": "fast"})
    night = Night.of({Audio(tmp_path / "night.m4a"): "night"}).muted([Span(1, 2)])
    write_track(tmp_path / "track.m4a", Item(0.5, 2.5), night, "Friday", 1)
    samples = np.abs(Audio(tmp_path / "track.m4a").read())
    assert samples[10_500:21_500].max() < 1e-3 < samples[:8000].mean()


def test_silence_keeps_to_the_nights_clock_in_a_later_file(tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE[:15_000], 16_000)  # It counts as a whole second.
    soundfile.write(tmp_path / "b.wav", NOISE, 16_000)
    night = Night.of({Audio(tmp_path / name): name for name in ("a.wav", "b.wav")})
    write_track(tmp_path / "t.flac", Item(0, 3), night.muted([Span(1.5, 2)]), "Friday", 1)
    silent = np.flatnonzero(~soundfile.read(tmp_path / "t.flac")[0].any(axis=1))
    assert silent.tolist() == [*range(15_000 + 8000, 15_000 + 16_000)]


def test_a_chosen_channel_is_cut_alone(tmp_path):
    soundfile.write(tmp_path / "tape.wav", NOISE, 16_000)
    tape = Night.of({Audio(tmp_path / "tape.wav", channel=1): "tape"})
    write_track(tmp_path / "track.flac", Item(0, 3), tape, "Tape", 1)
    np.testing.assert_allclose(soundfile.read(tmp_path / "track.flac")[0], NOISE[:, 1], atol=1e-4)
