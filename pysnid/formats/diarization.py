"""One recording's diarization so far, as it passes from stage to stage."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.timeline import Sound, Span, Turn, sung, union


@dataclass(frozen=True)
class Diarization:
    duration: float
    turns: list[Turn]
    """The singing and every other sound, in order."""
    votes: dict[float, int] = field(default_factory=dict)
    """How many of DCAP's segmentations found each boundary."""

    @property
    def singing(self) -> list[Turn]:
        return sung(self.turns)

    @property
    def regions(self) -> list[Span]:
        """Where there is singing."""
        return union(turn.span for turn in self.singing)


def write_diarization(path: Path, found: Diarization) -> None:
    write_text(path, json.dumps(asdict(found), default=float))


def read_diarization(path: Path) -> Diarization:
    try:
        stored = json.loads(read_text(path))
        turns = [Turn(**turn | {"sound": Sound(turn["sound"])}) for turn in stored["turns"]]
        votes = {float(time): count for time, count in stored["votes"].items()}
        return Diarization(stored["duration"], turns, votes)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError("is damaged; delete its folder and run the stage again", path) from None
