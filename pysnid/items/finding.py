"""Where the songs, tunes and announcements of a recording begin and end.

One calibration scores the candidate item boundaries, and the music is cut at the likeliest set of
them. Another drops the pieces that only play in the background. What is spoken between the
remaining pieces becomes an item of speech.
"""

import logging
from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.frontend.base import Features
from pysnid.items.boundaries import Boundaries
from pysnid.items.survey import SHIFT, Survey, frames, smoothed
from pysnid.sound.network import SoundNetwork, Voicing, voicing_of
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    intersect,
    sound_masks,
    subtract,
    to_frames,
    to_seconds,
    union,
)
from pysnid.voice.scorer import Scorer

SHORT_ITEM, SHORT_ITEM_COST = 15.0, 3.0
"""Seconds of music, and the power by which the odds of a shorter item fall with its length."""
JOIN_PRIOR = 2.0
"""Log-odds. People stop recording between songs, though a full card does not."""
PRIORS = np.arange(-10, 10, 0.25).tolist()
"""What may be added to the log-odds, to reach a number of songs that is known."""
SECTION, SECTION_MARGIN = 1800.0, 60.0
"""Seconds of music whose boundaries are scored at a time, which bounds the memory."""
NEIGHBOURHOOD, USUAL = 1200.0, 0.85
"""Seconds. A piece is quiet or loud against this quantile of the music this near.

It is a high one, since records may fill most of a night.
"""
SCRAP, SCRAP_REACH = 5.0, 10.0
"""Seconds. So little singing this near a song is that song's."""
FAINT_DB = 12.0
"""Music this far under an item, and beyond a likely boundary, only plays in the background."""
SPEECH_PAUSE, SHORTEST_SPEECH, SHORTEST_TUNE = 3.0, 1.5, 10.0
MARGIN = 0.4
"""Seconds added to each end, so that an item does not start on its first note."""

logger = logging.getLogger(__name__)

# For false singing in a tune.
MOST_VOICE, LEAST_PLAYING, SURE = 0.3, 0.5, 0.8
"""A tune has a voice in less than the first share of it, and instruments in more than the second.
Its singing is still believed if the mean probability of that is SURE."""
SHORTEST_JUDGED_TUNE = 20.0
_SOUNDS_SHIFT = SoundNetwork().shift


class Condition(StrEnum):
    """The conditions for finding items. Their weights are kept with the scorer's."""

    BARE_BOUNDARY, BACKED_BOUNDARY = "seam", "seam, accompanied"
    """Does an item end here?"""
    LIVE = "live"
    """Is this piece of music performed here, and not a record, a noise or a scrap?"""


def find_items(
    features: Features,
    turns: Sequence[Turn],
    scorer: Scorer,
    joins: Sequence[float] = (),
    num_songs: int | None = None,
) -> list[Span]:
    """Find the span of each item, in order.

    Parameters
    ----------
    features
        The recording's, from the default diarizer's front ends.
    turns
        The turns of each sound.
    scorer
        It has the calibrations, and the built-in network.
    joins
        The times, in seconds, at which another file of the same night begins.
    num_songs
        How many items there are apart from speech, if that is known.
    """
    duration = to_seconds(len(features["music"]), SHIFT)
    pieces = (
        _musical_items(Survey.of(features, turns, joins), scorer, joins, num_songs)
        if duration
        else []
    )
    singing = [turn.span for turn in turns if turn.sound is Sound.SINGING]
    speech = [turn.span for turn in turns if turn.sound is Sound.SPEECH]
    playing = [turn.span for turn in turns if turn.sound is Sound.INSTRUMENT]
    # Talk over a record would pass for a rap, and talk round a snatch of song for that song.
    talk = subtract(union(subtract(speech, playing), SPEECH_PAUSE), [*pieces, *singing])
    spoken = [span for span in talk if span.duration >= SHORTEST_SPEECH]
    return _with_margins(sorted([*pieces, *spoken]), [0, *joins, duration])


def score_boundaries(survey: Survey, scorer: Scorer, joins: Integers) -> tuple[Integers, Floats]:
    """Find each candidate boundary's place in `rows`, and the log-odds that an item ends there."""
    places, log_odds, margin = [np.zeros(0, dtype=int)], [np.zeros(0)], frames(SECTION_MARGIN)
    for start in range(0, len(survey.rows), frames(SECTION)):
        first, stop = max(start - margin, 0), start + frames(SECTION)
        boundaries = Boundaries.of(survey.section(first, stop + margin), joins)
        in_recording = first + boundaries.places
        in_section = (in_recording >= start) & (in_recording < stop)
        if not in_section.any():
            continue
        features, backing = boundaries.features(scorer.builtin), boundaries.backing
        if_bare = scorer.weigh(Condition.BARE_BOUNDARY, features)
        if_backed = scorer.weigh(Condition.BACKED_BOUNDARY, features)
        log_odds.append(((1 - backing) * if_bare + backing * if_backed)[in_section])
        places.append(in_recording[in_section])
    all_places = np.concatenate(places)
    at_join = np.isin(all_places, np.searchsorted(survey.rows, joins))
    return all_places, np.concatenate(log_odds) + JOIN_PRIOR * at_join


def cut(rows: Integers, boundaries: Integers, log_odds: Floats) -> list[Span]:
    """Choose the likeliest set of boundaries by dynamic programming, with a cost for short items.

    Each piece that comes back runs from its first frame of music to its last.
    """
    is_likely = log_odds > 0
    places, gains = np.r_[0, boundaries[is_likely], len(rows)], np.r_[0, log_odds[is_likely], 0]
    best, previous = np.zeros(len(places)), np.zeros(len(places), dtype=int)
    for index in range(1, len(places)):
        shortness = np.log(frames(SHORT_ITEM) / (places[index] - places[:index])).clip(0)
        totals = best[:index] - SHORT_ITEM_COST * shortness
        previous[index], best[index] = totals.argmax(), totals.max() + gains[index]
    chosen = [len(places) - 1]
    while chosen[-1]:
        chosen.append(previous[chosen[-1]])
    return [
        Span(to_seconds(rows[first], SHIFT), to_seconds(rows[stop - 1] + 1, SHIFT))
        for first, stop in pairwise(places[chosen[::-1]])
    ]


def without_faint_ends(survey: Survey, piece: Span, boundaries: Integers) -> Span:
    """Drop a record that plays on after a song or before it, too briefly to be a piece itself.

    `boundaries` are the places in `rows` at which an item more likely ends than not.
    """
    first, stop = np.searchsorted(survey.rows, np.round(np.divide(piece, SHIFT))).tolist()
    inner = boundaries[(boundaries > first) & (boundaries < stop)].tolist()

    def loudness(start: int, end: int) -> float:
        return float(np.percentile(survey.level[survey.rows[start:end]], 80))

    faint = loudness(first, stop) - FAINT_DB
    if inner and loudness(first, inner[0]) < faint:
        first = inner.pop(0)
    if inner and loudness(inner[-1], stop) < faint:
        stop = inner[-1]
    return Span(to_seconds(survey.rows[first], SHIFT), to_seconds(survey.rows[stop - 1] + 1, SHIFT))


def live_features(survey: Survey, pieces: Sequence[Span]) -> dict[str, Floats]:
    """Compute the features of `Condition.LIVE` by name, each of shape (n_pieces,)."""
    firsts, stops = np.searchsorted(survey.rows, np.round(np.divide(pieces, SHIFT))).T
    piece_rows = [survey.rows[first:stop] for first, stop in zip(firsts, stops, strict=True)]
    level, seconds = smoothed(survey.level, 0.5), (stops - firsts) * SHIFT
    loudness = np.array([np.percentile(level[rows], 80) for rows in piece_rows])
    sung = np.array([survey.singing[rows].mean() for rows in piece_rows])
    backing = np.array([survey.instruments[rows].mean() for rows in piece_rows])
    floor = np.array([survey.floor[rows].mean() for rows in piece_rows])
    middles = np.mean(pieces, axis=1)

    def under_the_usual(weights: Floats) -> Floats:
        nearby = weights * (np.abs(middles[:, None] - middles) < NEIGHBOURHOOD)
        nearby += np.eye(len(pieces))  # Each is usual where there is no other.
        usual = [np.quantile(loudness, USUAL, weights=row, method="inverted_cdf") for row in nearby]
        return np.asarray((usual - loudness).clip(0, 20))

    return {
        "length": np.log(seconds.clip(1, 60)),
        "sure": np.maximum(sung, backing),
        "backing": backing,
        # Of a voice alone, since a record stands out well enough from a quiet room.
        "height": (1 - backing) * (loudness - floor).clip(0, 20),
        "under": under_the_usual(seconds),
        # Only what has a band can be a record, and only songs with one show how loud a song is.
        "backed_under": backing * under_the_usual(seconds * (backing > 0.5)),
    }


def _musical_items(
    survey: Survey, scorer: Scorer, joins: Sequence[float], num_songs: int | None
) -> list[Span]:
    if len(survey.rows) < frames(1):
        return []
    boundaries, log_odds = score_boundaries(
        survey, scorer, np.array([*map(frames, joins)], dtype=int)
    )

    def fills(piece: Span) -> bool:
        """Whatever fills a recording is what it was made for."""
        return piece.duration > len(survey.music) * SHIFT / 2

    def lasts(piece: Span) -> bool:
        is_sung = survey.singing[to_frames(piece, SHIFT)].mean() > 0.3
        return piece.duration >= (SCRAP if is_sung else SHORTEST_TUNE)

    def live(prior: float) -> list[Span]:
        pieces, likely = (
            cut(survey.rows, boundaries, log_odds + prior),
            boundaries[log_odds + prior > 0],
        )
        pieces = [without_faint_ends(survey, piece, likely) for piece in pieces]
        verdicts = scorer.weigh(Condition.LIVE, live_features(survey, pieces)) + prior / 2 > 0
        kept = []
        for piece, is_live in zip(pieces, verdicts, strict=True):
            if is_live or fills(piece):
                kept.append(piece)
        return [piece for piece in _without_scraps(kept) if fills(piece) or lasts(piece)]

    if num_songs is None:
        return live(0)
    hypotheses = map(live, sorted(PRIORS, key=abs))
    best = min(hypotheses, key=lambda items: abs(len(items) - num_songs))
    if len(best) != num_songs:
        logger.warning(
            "You asked for %d songs, but the nearest number that pysnid can find is %d",
            num_songs,
            len(best),
        )
    return best


def _without_scraps(pieces: Sequence[Span]) -> list[Span]:
    """Merge each very short piece with the nearer of its neighbours, if that is within reach."""
    gaps = [np.inf, *(after.start - before.end for before, after in pairwise(pieces)), np.inf]
    merged: list[Span] = []
    for index, piece in enumerate(pieces):
        before, gap, after = gaps[max(index - 1, 0)], gaps[index], gaps[index + 1]
        follows = piece.duration < SCRAP and gap <= after
        is_followed = pieces[index - 1].duration < SCRAP and gap < before
        if gap <= SCRAP_REACH and (follows or is_followed):
            merged[-1] = Span(merged[-1].start, piece.end)
        else:
            merged.append(piece)
    return merged


def _with_margins(spans: list[Span], walls: Sequence[float]) -> list[Span]:
    """Widen each span, but not into a neighbour's half of the gap or into another recording."""
    limits = np.array([*walls, *((a.end + b.start) / 2 for a, b in pairwise(spans))])
    widened = []
    for start, end in spans:
        earliest = limits[limits <= start].max(initial=round(start - MARGIN, 1))
        latest = limits[limits >= end - SHIFT / 2].min(initial=round(end + MARGIN, 1))
        widened.append(Span(round(float(earliest), 3), round(float(latest), 3)))
    return widened


def without_false_singing(
    turns: Sequence[Turn], items: Sequence[Span], sounds: Frames
) -> list[Turn]:
    """Relabel a little doubtful singing in a long instrumental tune as playing.

    A few seconds of a flute's breath can pass for a voice. Only the whole tune shows otherwise.
    """
    sung, spoken, played = sound_masks(turns, len(sounds), _SOUNDS_SHIFT)

    def is_tune(item: Span) -> bool:
        item_frames = to_frames(item, _SOUNDS_SHIFT)
        if item.duration < SHORTEST_JUDGED_TUNE or not sung[item_frames].any():
            return False
        voicing = voicing_of(sounds[item_frames][sung[item_frames]])
        probability = np.mean(voicing[:, Voicing.SOLO] + voicing[:, Voicing.GROUP])
        is_slight = np.mean(sung[item_frames] | spoken[item_frames]) < MOST_VOICE
        return bool(is_slight and played[item_frames].mean() > LEAST_PLAYING and probability < SURE)

    if not (tunes := [*filter(is_tune, items)]):
        return [*turns]

    def is_playing(turn: Turn) -> bool:
        is_false_singing = turn.sound is Sound.SINGING and intersect([turn.span], tunes) == [
            turn.span
        ]
        return not turn.checked and (is_false_singing or turn.sound is Sound.INSTRUMENT)

    playing = union(turn.span for turn in turns if is_playing(turn))
    layer = (Turn(*span, Sound.INSTRUMENT.value, Sound.INSTRUMENT) for span in playing)
    return sorted([*(t for t in turns if not is_playing(t)), *layer], key=lambda turn: turn.span)
