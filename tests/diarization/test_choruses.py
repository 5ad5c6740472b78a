import numpy as np
from choir import timbre_of

from pysnid.diarization.choruses import refine_groups
from pysnid.diarization.trellis import SearchSettings
from pysnid.timeline import Span, subtract

FRAMES = np.concatenate([timbre_of(n % 2, 5, n) for n in range(12)])
ANSWERS = [Span(start, start + 5) for start in range(5, 60, 10)]


def wrong_seconds(groups):
    return sum(s.duration for s in subtract(groups, ANSWERS) + subtract(ANSWERS, groups))


def test_late_edges_and_a_missed_answer_are_mended():
    heard = [Span(start + 1, end + 0.5) for start, end in ANSWERS[:-1]]
    found = refine_groups(FRAMES, [Span(0, 60)], heard, SearchSettings())
    assert wrong_seconds(found) < 1.5 < 12 < wrong_seconds(heard)


def test_too_little_of_a_group_is_left_as_the_detector_heard_it():
    assert refine_groups(FRAMES, [Span(0, 60)], [Span(6, 9)], SearchSettings()) == [Span(6, 9)]
    assert refine_groups(FRAMES, [Span(0, 60)], [Span(6, 8)], SearchSettings()) == []
