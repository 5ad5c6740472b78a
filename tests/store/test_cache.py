"""A cached result is trusted until its version is raised, so each version has a known output."""

import numpy as np
import pytest
import soundfile

from pysnid import diarize, enroll, identify
from pysnid.formats.audio import Audio
from pysnid.frontend.base import extract
from pysnid.frontend.harmonics import Harmonics
from pysnid.frontend.mfcc import Fbank, Mfcc
from pysnid.frontend.music import Music
from pysnid.frontend.timbre import Timbre
from pysnid.pipelines.linking import voiceprints
from pysnid.report.media import write_media
from pysnid.simulate.voices import make_voices, sing
from pysnid.sound.network import SoundNetwork
from pysnid.store.cache import VERSIONS, Cache
from pysnid.timeline import Turn
from pysnid.voice.retrieval import voice_vector
from pysnid.voice.scorer import Scorer

FRONT_ENDS = {each.__name__: each for each in (Fbank, Harmonics, Mfcc, Music, SoundNetwork, Timbre)}
KNOWN = {
    ("decoding", 1): (208980, 0.044628, 0.059988),
    ("Fbank", 1): (144000, 15.472, 3.8284),
    ("Harmonics", 1): (118800, 14.971, 19.092),
    ("Mfcc", 1): (23400, 16.52, 19.584),
    ("Music", 1): (7380, 1.5122, 7.2485),
    ("SoundNetwork", 1): (5400, 8.3675, 12.743),
    ("Timbre", 1): (38700, 2.113, 5.7056),
    ("diarization", 3): (9, 37.027, 39.948),
    ("identification", 1): (2, 37.995, 27.873),
    ("index", 1): (96, 0.27442, 0.17086),
    ("media", 2): (2, 8.5, 1.5),
    ("simulation", 1): (288000, 0.059536, 0.08),
    ("voiceprints", 2): (938, 1775.4, 15211),
}
"""By computation and version: how many values it gives, their mean size, and their spread."""


@pytest.fixture(scope="module")
def samples():
    voices = make_voices(2)
    return np.concatenate([sing(voices[n % 2], 6, seed=n) for n in range(3)])


def output_of(computation, samples, folder):
    if computation in FRONT_ENDS:
        return extract([samples], {"frames": FRONT_ENDS[computation]()})["frames"]
    match computation:
        case "simulation":
            return samples
        case "decoding":
            soundfile.write(folder / "tape.flac", np.column_stack([samples, samples / 2]), 22_050)
            return Audio(folder / "tape.flac").read()
        case "diarization":
            turns = diarize((samples, 16_000)).singing
            return [(*turn.span, 100 * turn.confidence) for turn in turns]
        case "identification":
            first, second, third = ((part, 16_000) for part in np.split(samples, 3))
            return [*identify(enroll(singing={"A": [first], "B": [second]}), third).scores.values()]
        case "voiceprints":
            features = extract([samples], Scorer().front_ends())
            (voice,) = voiceprints(features, [Turn(0, 6, "A")], Scorer()).values()
            return np.concatenate([*map(np.ravel, voice.statistics.values())])
        case "index":
            features = extract([samples], Scorer().front_ends())
            return np.cumsum(voice_vector(Scorer(), features, np.arange(300)).vector)
        case "media":
            write_media(iter([samples]), folder)
            return [len(path.name) for path in folder.iterdir()]


@pytest.mark.parametrize("computation", VERSIONS)
def test_an_output_changes_only_with_its_version(computation, samples, tmp_path):
    values = np.asarray(output_of(computation, samples, tmp_path), dtype=float)
    summary = values.size, float(np.abs(values).mean()), float(values.std())
    advice = f"raise VERSIONS[{computation!r}], and make {summary} its known output"
    known = KNOWN.get((computation, VERSIONS[computation]), ())
    assert summary == pytest.approx(known, rel=2e-3), advice


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("")])
def test_an_entry_that_has_lost_a_part_is_missing_and_can_be_written_again(tmp_path, damage):
    entry = Cache(tmp_path).entry("tape", "turns", 1)
    for _ in range(2):
        assert not entry.is_whole()
        with entry.writing() as draft:
            (draft / "first").write_text("1")
            (draft / "second").write_text("2")
        assert [file.read_text() for file in entry.files()] == ["1", "2"]
        damage(entry.path / "second")


def test_an_owner_keeps_its_latest_result_of_each_kind(tmp_path):
    cache = Cache(tmp_path)
    keys = [("a", "turns", 1), ("a", "turns", 2), ("a", "media", 1), ("b", "turns", 1)]
    entries = [cache.entry(*key) for key in keys]
    for entry in entries:
        with entry.writing():
            pass
        entry.drop_older()
    assert [entry.is_whole() for entry in entries] == [False, True, True, True]
    cache.prune(["b"])
    assert [entry.is_whole() for entry in entries] == [False, False, False, True]
