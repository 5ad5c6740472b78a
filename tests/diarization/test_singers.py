from dataclasses import replace

import numpy as np
import pytest
from choir import SCORER, timbre_of

from pysnid.diarization import singers
from pysnid.diarization.chunks import SearchSettings, cut_chunks
from pysnid.diarization.method import Task
from pysnid.errors import UserError
from pysnid.frontend.timbre import LEVEL, PITCH, Timbre
from pysnid.metrics.der import compare
from pysnid.simulate.voices import make_voices, sing
from pysnid.timeline import Sound, Span, Turn, frame_mask, union
from pysnid.voice.clustering import NOBODY, SingerCount
from pysnid.voice.voiceprint import SHIFT

ONE_START = SearchSettings(piece_seconds=(1.5,))


def tape(order, seconds=6):
    """The frames and the true turns of the numbered voices, one after another."""
    frames = np.concatenate([timbre_of(voice, seconds, n) for n, voice in enumerate(order)])
    frames[np.arange(len(frames)) % round(seconds / SHIFT) < 10, LEVEL] -= 12  # A breath.
    return frames, [Turn(n * seconds, (n + 1) * seconds, f"v{v}") for n, v in enumerate(order)]


def find_singers(frames, regions, settings=None, **task):
    return singers.find_singers(
        {"timbre": frames}, Task(regions, **task), SCORER, settings or SearchSettings()
    )


def whole(frames):
    return [Span(0.0, round(len(frames) * SHIFT, 3))]


def labels(turns):
    return [turn.label for turn in turns]


def der(truth, turns):
    return compare(truth, turns, collar=0.25).times.der


def test_singers_are_numbered_as_they_appear():
    frames, truth = tape([2, 0, 2, 1, 0, 1, 2, 0, 1])
    turns = find_singers(frames, whole(frames))
    assert labels(turns) == [f"singer{n}" for n in (1, 2, 1, 3, 2, 3, 1, 2, 3)]
    assert der(truth, turns) < 1
    assert all(0.8 < turn.confidence <= 1 for turn in turns)
    assert turns == find_singers(frames, whole(frames))


def test_turns_tile_the_regions():
    frames, _ = tape([0, 1] * 4)
    regions = [Span(0.503, 13.2), Span(14.0, 14.004), Span(20.0, 47.0), Span(47.5, 50.0)]
    turns = find_singers(frames, regions, boundaries=[30.0, 6.0, 12.0, 24.0])
    assert union(turn.span for turn in turns) == regions
    assert sum(turn.duration for turn in turns) == pytest.approx(sum(r.duration for r in regions))


@pytest.mark.parametrize("repeats", [1, 4])
@pytest.mark.parametrize("order", [[0, 0, 0], [0, 1, 2]])
def test_the_count_does_not_drift_with_length(order, repeats):
    frames, truth = tape(order * repeats, seconds=40)
    assert der(truth, find_singers(frames, whole(frames), settings=ONE_START)) < 1


def test_a_change_of_register_and_effort_is_no_new_singer():
    frames, _ = tape([0, 0], seconds=50)
    frames[2500:, [PITCH, LEVEL, LEVEL + 1]] += [0.5, 1.5, 2]
    assert labels(find_singers(frames, whole(frames))) == ["singer1"]


def test_a_tape_may_have_many_singers():
    frames, truth = tape([*range(8)] * 2, seconds=25)
    turns = find_singers(frames, whole(frames), settings=ONE_START)
    assert len(set(labels(turns))) == 8
    assert der(truth, turns) < 1


def test_chunks_end_where_nobody_sings_and_not_where_a_choir_answers():
    frames, _ = tape([0] * 4, seconds=25)
    calls = frame_mask([Span(n, n + 20) for n in range(0, 100, 25)], len(frames), SHIFT)
    nobody = np.full(len(frames), NOBODY)
    assert len(cut_chunks(frames, calls, calls, nobody)) == 4
    assert len(cut_chunks(frames, calls, np.ones_like(calls), nobody)) == 1


@pytest.mark.parametrize("seconds", [5, 17])
@pytest.mark.parametrize(
    ("count", "expected"),
    [((1, 1), 1), ((1, 2), 2), ((2, 9), 3), ((5, 5), 5), ((4, None), 4), ((20, 20), 20)],
)
def test_the_count_can_be_constrained(count, expected, seconds):
    frames, _ = tape([0, 1, 2] * 3, seconds)
    turns = find_singers(frames, whole(frames), count=SingerCount(*count), settings=ONE_START)
    assert len(set(labels(turns))) == expected


@pytest.mark.parametrize("seconds", [8, 40])
def test_corrections_are_kept_and_their_singers_named_elsewhere(seconds):
    frames, truth = tape([0, 1, 2] * 3, seconds)
    known = [
        Turn(1.003, 5.5, "ana", name="Ana María", checked=True),
        Turn(seconds + 1, seconds + 5, "singer1", checked=True),
        Turn(6.0, 7.0, "speech", Sound.SPEECH, checked=True),
    ]
    turns = find_singers(frames, whole(frames), known=known)
    found = [turn for turn in turns if not turn.checked]
    assert [turn for turn in turns if turn.checked] == sorted(known)
    assert sum(turn.duration for turn in turns) == pytest.approx(9 * seconds)
    assert [(turn.label, turn.name) for turn in found[-3:]] == [
        ("ana", "Ana María"),
        ("singer1", ""),
        ("singer2", ""),
    ]
    assert compare(truth, turns, collar=0.25).times.confusion < 0.5


def twins(apart):
    """One voice in turn with itself through an equaliser."""
    frames, truth = tape([0] * 10)
    frames[np.arange(len(frames)) // 300 % 2 == 1, 6:16] += apart
    return frames, [replace(turn, label=f"v{n % 2}") for n, turn in enumerate(truth)]


def test_a_person_may_part_voices_that_the_search_would_not():
    frames, truth = twins(0.3)
    assert labels(find_singers(frames, whole(frames))) == ["singer1"]
    assert der(truth, find_singers(frames, whole(frames), known=truth[:2])) < 20


def test_overlapping_and_unheard_corrections_come_back():
    frames, _ = tape([0, 1] * 3)
    known = [Turn(0, 7, "a"), Turn(5, 12, "b"), Turn(90, 95, "c")]
    turns = find_singers(frames, whole(frames), count=SingerCount(1, 1), known=known)
    assert labels(turns) == ["a", "b", "a", "b", "a", "b", "c"]


def test_a_doubtful_count_lowers_the_confidence():
    def least_confidence(apart):
        frames, _ = twins(apart)
        return min(turn.confidence for turn in find_singers(frames, whole(frames)))

    sure = min(least_confidence(0), least_confidence(4))
    assert min(map(least_confidence, np.arange(0.4, 1.6, 0.1))) < 0.75 < 0.85 < sure


def test_the_least_contrast_is_the_odds_against_one_singer():
    frames, _ = tape([0, 1] * 3)
    found = (find_singers(frames, whole(frames), SearchSettings(odds)) for odds in (1, 1e12))
    assert [len(set(labels(turns))) for turns in found] == [2, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seconds", [0.005, 0.02, 0.2, 0.5, 20])
@pytest.mark.parametrize("gain", [0, 0.1])
def test_silence_or_one_held_note_is_one_turn(seconds, gain):
    samples = (gain * np.sin(0.1 * np.arange(round(seconds * 16_000)))).astype(np.float32)
    frames = Timbre().analyse(samples)
    (turn,) = find_singers(frames, [Span(0, seconds)])
    assert (turn.span, turn.label) == ((0, seconds), "singer1")
    assert 0 <= turn.confidence <= (1 if gain else 0)
    assert find_singers(frames, []) == []
    assert find_singers(frames, [Span(0, seconds)], count=SingerCount(3, 3))


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_synthetic_voices_are_told_apart_at_any_level(gain):
    voices = make_voices(2)
    samples = np.concatenate([sing(voices[n % 2], 6, seed=n) for n in range(8)])
    turns = find_singers(Timbre().analyse(gain * samples), [Span(0, 48)])
    assert der([Turn(6 * n, 6 * n + 6, f"v{n % 2}") for n in range(8)], turns) < 1


@pytest.mark.parametrize("bad", [{"piece_seconds": ()}, {"min_contrast": 0}, {"switch_cost": -1}])
def test_impossible_settings_are_refused(bad):
    (name,) = bad
    with pytest.raises(UserError, match=f"--search.{name.replace('_', '-')} "):
        SearchSettings(**bad)
