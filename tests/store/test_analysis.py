import os
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from pysnid.formats.audio import Audio, write_wav
from pysnid.frontend.mfcc import Mfcc
from pysnid.frontend.timbre import Timbre
from pysnid.simulate.voices import make_voices, sing
from pysnid.store.analysis import Analysis
from pysnid.store.cache import VERSIONS, Cache

MFCC = {"mfcc": Mfcc()}


@pytest.fixture
def counted(tmp_path):
    """An analysis of a second of noise, and the list of its decodes."""
    decodes = []

    def blocks():
        decodes.append(1)
        yield np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)

    return Analysis("a tape", blocks, "as recorded", Cache(tmp_path)), decodes


def test_only_what_is_asked_for_and_missing_is_made(counted, tmp_path):
    analysis, decodes = counted
    fresh = analysis.features(MFCC)["mfcc"]
    assert np.array_equal(analysis.features(MFCC)["mfcc"], fresh)
    assert (len(decodes), len([*tmp_path.rglob("*.ark")])) == (1, 1)
    analysis.features(MFCC | {"timbre": Timbre(), "fewer": Mfcc(num_ceps=5)})
    assert (len(decodes), len([*tmp_path.rglob("*.ark")])) == (2, 3)


def test_changed_audio_is_analysed_again_in_place_of_the_old(counted, tmp_path):
    analysis, decodes = counted
    analysis.features(MFCC)
    replace(analysis, state="trimmed").features(MFCC)
    assert (len(decodes), len([*tmp_path.rglob("*.ark")])) == (2, 1)


def test_other_weights_have_another_key(counted, monkeypatch):
    before = counted[0].ark(Mfcc())
    monkeypatch.setattr(Mfcc, "identity", "the same settings with other weights")
    assert counted[0].ark(Mfcc()) != before


@pytest.mark.parametrize(
    ("computation", "is_outdated"), [("decoding", True), ("Mfcc", True), ("diarization", False)]
)
def test_a_new_version_outdates_what_it_can_affect(counted, monkeypatch, computation, is_outdated):
    before = counted[0].ark(Mfcc())
    monkeypatch.setitem(VERSIONS, computation, VERSIONS[computation] + 1)
    assert (counted[0].ark(Mfcc()) != before) == is_outdated


def test_each_command_decodes_a_recording_once(pysnid, monkeypatch, tmp_path):
    voice = make_voices(1)[0]
    (tmp_path / "people/Ana").mkdir(parents=True)
    write_wav(tmp_path / "people/Ana/song.wav", sing(voice, 10), 16_000)
    write_wav(tmp_path / "tape.wav", sing(voice, 12), 16_000)
    pysnid("enroll", "--singing", "people", "--out", "model")
    decodes, blocks = Counter(), Audio.blocks

    def counting(audio, **options):
        decodes[audio.location.name] += 1
        return blocks(audio, **options)

    monkeypatch.setattr(Audio, "blocks", counting)
    command = "diarize", "tape.wav", "--singers", "model", "--link", "--out", "out"
    pysnid(*command)
    assert decodes == {"tape.wav": 1}
    assert "Ana" in (tmp_path / "out/rttm").read_text()
    pysnid(*command, "--num-singers", 1)
    assert decodes == {"tape.wav": 1}

    pysnid("tracks", "tape.wav", "--singers", "model", "--out", "night")
    pysnid("tracks", "tape.wav", "--singers", "model", "--out", "night", "--album", "Again")
    assert decodes == {"tape.wav": 2}


def test_an_ark_that_is_cut_short_is_made_again_and_a_stopped_runs_draft_goes(counted):
    analysis, decodes = counted
    whole, ark = analysis.features(MFCC)["mfcc"], analysis.ark(Mfcc())
    ark.write_bytes(ark.read_bytes()[:500])
    (draft := ark.with_name(".0123.part.ark")).touch()
    os.utime(draft, (0, 0))
    assert np.array_equal(analysis.features(MFCC)["mfcc"], whole)
    assert (len(decodes), [*ark.parent.glob("*.ark")]) == (2, [ark])
