"""The questions about items, as they come up in constructed tapes and nights."""

from collections.abc import Iterator

import numpy as np

from pysnid.diarization.tuning import pair_trials
from pysnid.items import finding
from pysnid.items.boundaries import BACKED_FEATURES, BARE_FEATURES, Boundaries
from pysnid.items.item import Item, Kind, singers_in
from pysnid.items.performance import Performance
from pysnid.items.survey import SHIFT, Survey
from pysnid.simulate.tape import RECORD
from pysnid.timeline import Span, intersect
from pysnid.training.trials import Example, features_for
from pysnid.voice.calibration import Trial
from pysnid.voice.scorer import Condition, Scorer

NEAR = 2.0
"""Seconds. The nearest seam within this of an edge is that edge, and the others are not asked."""
LONGEST_PAUSE = 10.0
"""A longer silence in a song is where its corpus has left the band out."""
DUET_WEIGHT = 0.3
"""A mixed duet changes key with its singer, as no real one does."""
_NO_JOINS = np.zeros(0, dtype=int)


def seams_and_pieces(example: Example, scorer: Scorer) -> Iterator[Trial]:
    """Whether an item ends at each seam, and whether each piece between the likely ones is live."""
    survey = Survey.of(example.features, example.found.turns, ())
    if len(survey.rows) == 0 or len((seams := Boundaries.of(survey, _NO_JOINS)).places) == 0:
        return
    music = [entry for entry in example.items if entry.kind != Kind.SPEECH]
    before, after = seams.ends * SHIFT, seams.starts * SHIFT
    is_end, weights = np.zeros(len(before), dtype=bool), np.zeros(len(before))
    for start, end, kind, *_ in music:
        inside = (before > start + NEAR) & (after < end - NEAR) & (after - before < LONGEST_PAUSE)
        weights[inside] = {RECORD: 0, Kind.DUET: DUET_WEIGHT}.get(kind, 1)
    for edge in (edge for entry in music for edge in entry[:2]):
        away = np.maximum(before - edge, edge - after).clip(0) - (after - before).clip(max=3) / 5
        if away.min() < NEAR:
            is_end[away.argmin()], weights[away.argmin()] = True, 1
    evidence, is_backed = seams.features(scorer.builtin), seams.backing > 0.5
    for n in np.flatnonzero(weights).tolist():
        question = (
            finding.Condition.BACKED_BOUNDARY if is_backed[n] else finding.Condition.BARE_BOUNDARY
        )
        terms = BACKED_FEATURES if is_backed[n] else BARE_FEATURES
        yield Trial(question, {name: evidence[name][n] for name in terms}, is_end[n], weights[n])

    pieces = finding.cut(survey.rows, *finding.score_boundaries(survey, scorer, _NO_JOINS))
    evidence = finding.live_features(survey, pieces)
    live = [Span(*entry[:2]) for entry in music if entry.kind != RECORD]
    for n, piece in enumerate(pieces):
        is_live = sum(span.duration for span in intersect([piece], live)) > piece.duration / 2
        terms_of_piece = {name: values[n] for name, values in evidence.items()}
        yield Trial(finding.Condition.LIVE, terms_of_piece, is_live, min(piece.duration, 30) ** 0.5)


def within_night(example: Example, scorer: Scorer) -> Iterator[Trial]:
    """Each song's two parts, and the solos against each other."""
    voices, singers = [], []
    for start, end, kind, singer, _ in example.items:
        if kind in (Kind.SOLO, Kind.DUET):
            song, is_solo = Item(start, end), len(singers_in(singer)) == 1
            heard = Performance.of(song, example.features, scorer)
            if heard.parts:
                yield Trial(Condition.DUET, heard.duet_features, is_solo)
            if is_solo:
                voices.append(heard.voiceprint)
                singers.append(singer)
    yield from pair_trials(
        scorer,
        Condition.NIGHT,
        features_for(scorer)[Condition.NIGHT],
        voices,
        singers,
        np.ones((len(voices),) * 2, dtype=bool),
    )
