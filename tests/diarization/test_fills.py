import pytest

from pysnid.diarization.fills import across_fills
from pysnid.timeline import Sound, Span, Turn

BAND = [Turn(0, 30, "instrument", Sound.INSTRUMENT)]
FIRST, SECOND = Turn(0, 6, "Ana", confidence=0.9), Turn(9, 12, "Ana", confidence=0.6)
SONG = [Span(0, 30)]


def test_a_fill_joins_two_turns_of_one_singer():
    (turn,) = across_fills([FIRST, SECOND], BAND, SONG, [])
    assert (turn.span, turn.confidence) == ((0, 12), pytest.approx(0.8))


@pytest.mark.parametrize(
    "change",
    [
        {"singing": [FIRST, Turn(9, 12, "Bo")]},
        {"singing": [FIRST, Turn(11, 12, "Ana")]},
        {"singing": [FIRST, Turn(7, 8, "Bo"), SECOND]},
        {"sounds": [Turn(0, 7, "instrument", Sound.INSTRUMENT)]},
        {"sounds": [*BAND, Turn(7, 8, "speech", Sound.SPEECH)]},
        {"items": [Span(0, 7), Span(8, 30)]},
        {"corrections": [FIRST]},
        {"corrections": [Turn(6, 9, "instrument", Sound.INSTRUMENT)]},
    ],
)
def test_nothing_else_does(change):
    given = {"singing": [FIRST, SECOND], "sounds": BAND, "items": SONG, "corrections": []} | change
    assert across_fills(**given) == given["singing"]
