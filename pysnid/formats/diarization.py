"""A diarization as JSON, for the next stage."""

import json
from pathlib import Path

from pysnid.diarization.result import Diarization, Dispute
from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.timeline import Span, Turn
from pysnid.voice.clustering import SingerCount


def write_diarization(path: Path, found: Diarization) -> None:
    # `asdict` would copy every value, which takes a twentieth of the time of an edit.
    stored = vars(found) | {"turns": [vars(turn) for turn in found.turns]}
    stored |= {
        "corrections": [vars(turn) for turn in found.corrections],
        "count": vars(found.count),
    }
    write_text(path, json.dumps(stored, default=float))


def read_diarization(path: Path) -> Diarization:
    try:
        stored = json.loads(read_text(path))
        turns = [*map(Turn.from_json, stored["turns"])]
        votes = {float(time): count for time, count in stored["votes"].items()}
        groups = stored.get("groups") and [Span(*span) for span in stored["groups"]]
        disputes = [Dispute(*each) for each in stored.get("disputes", ())]
        items = [Span(*span) for span in stored.get("item_spans", ())]
        corrections = [*map(Turn.from_json, stored.get("corrections", ()))]
        count = SingerCount(**stored.get("count", {}))
        doubtful = [Span(*span) for span in stored.get("doubtful", ())]
        return Diarization(
            stored["duration"], turns, votes, groups, disputes, items, corrections, count, doubtful
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError("is damaged; delete its folder and run the stage again", path) from None
