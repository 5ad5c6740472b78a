"""Lays a recording out in lanes, for both the page and the picture."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from pysnid.metrics.der import DerBreakdown, ErrorKind, compare
from pysnid.report.results import Recording
from pysnid.report.style import COLOURS, FAINT, GREY, INK, Palette
from pysnid.timeline import Sound, Span, Turn, by_label, subtract, sung, union

UNSURE = 0.5
"""A turn with less confidence than this is hatched."""

SOUND_NAMES = {Sound.SPEECH: "Speech", Sound.INSTRUMENT: "Instruments"}
ERROR_NAMES = {
    ErrorKind.MISSED: "Missed",
    ErrorKind.FALSE_ALARM: "False alarm",
    ErrorKind.CONFUSION: "Wrong singer",
}


@dataclass(frozen=True)
class Lane:
    name: str
    colour: str
    turns: Sequence[Turn]

    @property
    def seconds(self) -> float:
        return sum(span.duration for span in union(turn.span for turn in self.turns))


@dataclass(frozen=True)
class Layout:
    """The last three are empty if there is no reference."""

    singers: Sequence[Lane]
    sounds: Sequence[Lane]
    reference: Sequence[Lane] = ()
    errors: Sequence[Lane] = ()
    comparison: DerBreakdown | None = None


def lay_out(recording: Recording, collar: float, palette: Palette | None = None) -> Layout:
    """Singers come in order of appearance. A reference singer has the colour of their match."""
    found = _by_singer(recording.turns)
    colours = (palette or Palette()).colours([*found])
    singers = _singer_lanes(found, colours)
    sounds = [
        Lane(name, GREY, turns)
        for sound, name in SOUND_NAMES.items()
        if (turns := [turn for turn in _in_order(recording.turns) if turn.sound is sound])
    ]
    if recording.reference is None:
        return Layout(singers, sounds)

    comparison = compare(recording.reference, recording.turns, recording.scored, collar)
    true, pairs = _by_singer(recording.reference), comparison.mapping
    true_colours = {pairs[label]: colours[label] for label in found if label in pairs}
    unmatched = [label for label in true if label not in true_colours]
    spare = sorted(COLOURS, key=[*colours.values()].count)
    true_colours |= zip(unmatched, cycle(spare), strict=False)

    errors = [_plain_lane(name, INK, comparison.errors[kind]) for kind, name in ERROR_NAMES.items()]
    # Without a region, singing found anywhere counts.
    whole = [Span(0, recording.duration)]
    unscored = subtract(whole, whole if recording.scored is None else recording.scored)
    if any(span.duration > 0.1 for span in unscored):  # Less is rounding in a UEM.
        errors.append(_plain_lane("Not scored", FAINT, unscored))
    return Layout(singers, sounds, _singer_lanes(true, true_colours), errors, comparison)


def is_unsure(turn: Turn) -> bool:
    return not turn.checked and turn.confidence is not None and turn.confidence < UNSURE


def _by_singer(turns: Iterable[Turn]) -> dict[str, list[Turn]]:
    return by_label(_in_order(sung(turns)))


def _singer_lanes(turns: Mapping[str, list[Turn]], colours: Mapping[str, str]) -> list[Lane]:
    return [Lane(turns[label][0].marked_name, colours[label], turns[label]) for label in colours]


def _plain_lane(name: str, shade: str, spans: Iterable[Span]) -> Lane:
    return Lane(name, shade, [Turn(*span, label="") for span in spans])


def _in_order(turns: Iterable[Turn]) -> list[Turn]:
    return sorted(turns, key=lambda turn: (turn.span, turn.label))
