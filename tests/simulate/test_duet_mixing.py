import numpy as np
import pytest

from pysnid.frontend.pitch import pitch_of
from pysnid.frontend.spectra import spectra_of
from pysnid.simulate.duets import HARMONY_SEMITONES, DuetSettings, DuetStyle, sing_along
from pysnid.simulate.night_mixer import NightSettings, duet_lines, mix_night
from pysnid.simulate.tape import Performer
from pysnid.simulate.turn_mixer import mix_duet
from pysnid.simulate.voices import make_voices, sing
from pysnid.timeline import overlap_of, total_seconds

SINGERS = {voice.name: [sing(voice, 6, seed)] for seed, voice in enumerate(make_voices(2))}


@pytest.mark.parametrize(
    ("style", "intervals"), [(DuetStyle.UNISON, (0,)), (DuetStyle.HARMONY, HARMONY_SEMITONES)]
)
def test_the_second_voice_follows_the_melody_at_one_interval(style, intervals):
    rng = np.random.default_rng(0)
    (melody,), clips = SINGERS.values()
    second = sing_along(melody, Performer("the partner", clips, rng), style, rng)
    lead, partner = pitch_of(spectra_of(melody)), pitch_of(spectra_of(second))
    is_voiced = (lead.periodicity > 0.7) & (partner.periodicity > 0.7)
    semitones = np.round(12 * np.log2(partner.hertz / lead.hertz)[is_voiced]).astype(int) % 12
    counts = np.bincount(semitones)
    assert counts.argmax() in intervals
    assert counts.max() > 0.75 * counts.sum() > 50


@pytest.mark.parametrize(
    ("style", "together", "least", "most"),
    [("turns", 0.5, 0, 0), ("harmony", 0.5, 0.2, 0.7), ("unison", 1, 0.9, 1)],
)
def test_the_reference_overlaps_where_both_sing(style, together, least, most):
    settings = DuetSettings(DuetStyle(style), together)
    mix = mix_duet(SINGERS, 16, settings, np.random.default_rng(0))
    assert least <= total_seconds(overlap_of(mix.turns)) / mix.duration <= most


def test_a_night_credits_both_singers_of_a_song_without_verses():
    rng = np.random.default_rng(0)
    lines = duet_lines(SINGERS, 4, DuetSettings(DuetStyle.HARMONY, together=1), rng)
    (item,) = mix_night([lines], [], NightSettings(), rng).items
    assert (item.kind, item.singer) == ("duet", " & ".join(SINGERS))
