import numpy as np

from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.audio.night import Night
from pysnid.frontend.base import extract
from pysnid.frontend.mfcc import Mfcc
from pysnid.store import night_analysis
from pysnid.store.cache import Cache
from pysnid.store.night_analysis import joined, sections_of
from pysnid.timeline import Span


def test_sections_join_into_the_frames_of_one_pass_over_the_night(tmp_path, monkeypatch):
    monkeypatch.setattr(night_analysis, "LONGEST_SECTION", 1)
    rng, front_ends = np.random.default_rng(0), {"mfcc": Mfcc()}
    for name, seconds in (("a.wav", 1), ("b.wav", 70)):
        write_wav(tmp_path / name, rng.uniform(-0.1, 0.1, seconds * 16_000))
    night = Night.of({Audio(tmp_path / name): name for name in ("a.wav", "b.wav")})
    sections = sections_of(night, Cache(tmp_path))
    assert [tuple(each.span) for each in sections] == [(0, 1), (1, 31), (31, 61), (61, 71)]
    whole = extract(night.blocks(Span(0, 71)), front_ends)["mfcc"]
    with joined(sections, front_ends, tmp_path) as features:
        np.testing.assert_allclose(features["mfcc"], whole, atol=1e-3)
