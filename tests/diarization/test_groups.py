import numpy as np
import pytest
from choir import timbre_of
from hypothesis import given
from hypothesis import strategies as st

from pysnid.diarization.chunks import SearchSettings
from pysnid.diarization.groups import find_soloists_and_groups, groups_within, refine_groups
from pysnid.diarization.method import Task
from pysnid.timeline import Span, Turn, Voices, subtract, union
from pysnid.voice.clustering import SingerCount

WHOLE, CHORUSES = [Span(0, 40)], [Span(10, 20), Span(30, 40)]

FRAMES = np.concatenate([timbre_of(n % 2, 5, n) for n in range(12)])
ANSWERS = [Span(start, start + 5) for start in range(5, 60, 10)]


def one_voice(task):
    """Hears as few singers as it may, and takes the first for any who is known."""
    regions, count, known = task.regions, task.count, task.known
    labels = [*dict.fromkeys(turn.label for turn in known)]
    labels += [f"singer{n + 1}" for n in range(len(labels), count.minimum)]
    free = subtract(regions, [turn.span for turn in known])
    return [*known, *(Turn(*span, labels[n % len(labels)]) for n, span in enumerate(free))]


def found(groups=CHORUSES, known=(), count=None, find=one_voice):
    turns = find_soloists_and_groups(find, Task(WHOLE, (), count or SingerCount(), known), groups)
    return [(turn.start, turn.label, turn.voices, turn.checked) for turn in turns]


def said(start, end, label, voices=None):
    return Turn(start, end, label, checked=True, voices=voices)


def test_a_leader_and_a_choir_are_apart_though_they_sound_alike():
    assert found() == [
        (0, "singer1", "solo", False),
        (10, "group1", "group", False),
        (20, "singer1", "solo", False),
        (30, "group1", "group", False),
    ]


def test_a_detector_that_cannot_tell_marks_nothing():
    assert found(groups=None) == [(0, "singer1", None, False)]


def test_a_name_is_what_it_sounds_like_unless_it_is_marked():
    assert found(known=[said(10, 20, "Choir")])[3] == (30, "Choir", "group", False)
    turns = found(known=[said(10, 20, "Ana", Voices.SOLO)])
    assert [label for _, label, _, _ in turns] == ["Ana", "Ana", "Ana", "group1"]


def test_a_bare_mark_confirms_no_singer():
    turns = found(known=[said(10, 20, "solo"), said(0, 5, "Group")])
    assert turns == [
        (0, "group1", "group", False),
        (5, "singer1", "solo", False),
        (30, "group1", "group", False),
    ]


@pytest.mark.parametrize("singers", [1, 2, 3])
def test_a_group_counts_as_one_of_the_singers(singers):
    turns = found(count=SingerCount(singers, singers))
    assert len({label for _, label, _, _ in turns}) == singers


def test_a_moment_of_group_takes_no_soloists_place():
    assert found([Span(10, 11)], count=SingerCount(1, 3)) == [(0, "singer1", "solo", False)]


def test_a_correction_leaves_no_scrap_of_a_group():
    assert [start for start, *_ in found(known=[said(10, 19.9, "group1")])] == [0, 10, 19.9, 30]


def test_given_regions_carry_a_voice_across_what_was_not_heard():
    sung = [Span(2, 4), Span(5, 7), Span(8, 9)]
    assert groups_within([Span(0, 10)], sung, [sung[0], sung[2]]) == [Span(0, 5), Span(8, 10)]


spans = st.lists(st.integers(0, 39).map(lambda start: Span(start, start + 1)), max_size=12)
labels = st.sampled_from(["Ana", "Choir", "singer1", "group1", "group2", "solo", "group"])


@given(
    spans, st.dictionaries(st.integers(0, 39), labels, max_size=5), st.none() | st.integers(1, 3)
)
def test_turns_tile_and_no_label_is_both(groups, told, most):
    known = [said(start, start + 1, label) for start, label in told.items()]
    turns = find_soloists_and_groups(
        one_voice, Task(WHOLE, (), SingerCount(1, most), known), union(groups)
    )
    assert sum(turn.duration for turn in turns) == 40
    assert union(turn.span for turn in turns) == WHOLE
    assert len({(t.label, t.voices) for t in turns}) == len({t.label for t in turns})
    assert {t for t in known if t.label not in ("solo", "group")} == {t for t in turns if t.checked}
    assert all(turn.voices for turn in turns)


def wrong_seconds(groups):
    return sum(s.duration for s in subtract(groups, ANSWERS) + subtract(ANSWERS, groups))


def test_late_edges_and_a_missed_answer_are_mended():
    heard = [Span(start + 1, end + 0.5) for start, end in ANSWERS[:-1]]
    found = refine_groups(FRAMES, [Span(0, 60)], heard, SearchSettings())
    assert wrong_seconds(found) < 1.5 < 12 < wrong_seconds(heard)


def test_too_little_of_a_group_is_left_as_the_detector_heard_it():
    assert refine_groups(FRAMES, [Span(0, 60)], [Span(6, 9)], SearchSettings()) == [Span(6, 9)]
    assert refine_groups(FRAMES, [Span(0, 60)], [Span(6, 8)], SearchSettings()) == []
