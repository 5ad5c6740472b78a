from dataclasses import replace

import numpy as np
import pytest
from choir import SCORER, timbre_of

from pysnid.frontend.timbre import LEVEL, SILENCE
from pysnid.voice import gallery as module
from pysnid.voice.gallery import SHORTLIST, Gallery, linking_voiceprint, score_across_recordings
from pysnid.voice.voiceprint import FRAMES


def voiceprint(frames):
    return linking_voiceprint(SCORER, {"timbre": frames}, np.arange(len(frames)))


def numbers(voice):
    return np.concatenate([np.ravel(sums) for sums in voice.statistics.values()])


def gallery_of(*voices):
    gallery = Gallery(SCORER)
    for singer, voice in enumerate(voices):
        gallery.add(singer, voice)
    return gallery


def test_voiceprints_add_up():
    first, second = timbre_of(0), timbre_of(0, tune=1)
    both = voiceprint(np.concatenate([first, second]))
    added = voiceprint(first) + voiceprint(second)
    assert np.linalg.norm(numbers(added - both)) < 0.02 * np.linalg.norm(numbers(both))
    assert added.seconds == pytest.approx(both.seconds, rel=0.02)


def test_gain_and_silence_leave_a_voiceprint_alone():
    voice = timbre_of(0)
    padded = np.concatenate([voice, timbre_of(1)])
    padded[:, LEVEL] = np.append(voice[:, LEVEL] - 9, np.full(len(voice), np.log(SILENCE)))
    np.testing.assert_allclose(
        numbers(voiceprint(padded)), numbers(voiceprint(voice)), rtol=1e-3, atol=1e-3
    )


@pytest.mark.parametrize("count", [0, 1, 49])
def test_a_voice_that_was_hardly_heard_is_near_nobody(count):
    faint = voiceprint(timbre_of(0)[100:][:count])
    assert np.isinf(
        score_across_recordings(SCORER, [faint], [faint, voiceprint(timbre_of(0))])
    ).all()


def test_a_singer_is_found_among_many_by_comparing_a_few(monkeypatch):
    rng = np.random.default_rng(0)
    crowd = [
        voiceprint(timbre_of(3 + n % 5) + rng.normal(0, 0.5, 43).astype(np.float32))
        for n in range(60)
    ]
    gallery = gallery_of(voiceprint(timbre_of(0)), *crowd, voiceprint(timbre_of(1)))
    sizes = []

    def counting(scorer, heard, known):
        sizes.append(len(known))
        return score_across_recordings(scorer, heard, known)

    monkeypatch.setattr(module, "score_across_recordings", counting)
    voices = [voiceprint(timbre_of(voice, tune=1)) for voice in (1, 2, 0)]
    assert gallery.find(voices) == {0: 61, 2: 0}
    assert gallery.find(voices, barred={0}) == {0: 61}
    assert max(sizes) <= 2 * len(voices) * SHORTLIST


def test_a_larger_roster_needs_more_evidence_and_favours_its_latest_singers(monkeypatch):
    monkeypatch.setattr(
        module, "score_across_recordings", lambda _, a, b: np.full((len(a), len(b)), np.log(20))
    )
    voice = voiceprint(timbre_of(0))
    assert gallery_of(*[voice] * 4).find([voice]) == {0: 3}
    assert gallery_of(*[voice] * 8).find([voice]) == {}


def test_a_voiceprint_can_be_taken_back():
    gallery = gallery_of(voice := voiceprint(timbre_of(0)))
    assert gallery.find([voice]) == {0: 0}
    gallery.add(0, -voice)
    assert gallery.find([voice]) == {}


def test_a_voiceprint_without_an_embedding_still_links():
    whole = [voiceprint(timbre_of(voice)) for voice in (0, 1)]
    old = [replace(each, statistics={FRAMES: each.statistics[FRAMES]}) for each in whole]
    assert gallery_of(*old).find([voiceprint(timbre_of(1, tune=1))]) == {0: 1}
