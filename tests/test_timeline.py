import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pysnid.timeline import Span, frame_mask, intersect, runs, subtract, union

spans = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 9)).map(lambda p: Span(p[0], sum(p))))


def seconds(some):
    return {second for start, end in some for second in range(start, end)}


@given(spans, spans)
def test_span_arithmetic_is_that_of_sets(first, second):
    assert seconds(union(first)) == seconds(first)
    assert seconds(subtract(first, second)) == seconds(first) - seconds(second)
    assert seconds(intersect(first, second)) == seconds(first) & seconds(second)
    assert all(span.duration > 0 for span in subtract(first, second))


def test_union_bridges_short_gaps_only():
    assert union([Span(5, 6), Span(0, 1), Span(1.5, 2)], bridge=0.5) == [(0, 2), (5, 6)]


@given(st.lists(st.booleans(), max_size=50))
def test_frames_survive_a_trip_through_seconds(flags):
    mask = np.array(flags, dtype=bool)
    found = [span for span, value in runs(mask, 0.01) if value]
    assert frame_mask(found, len(mask), 0.01).tolist() == flags
