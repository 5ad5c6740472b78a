"""Find turns to enrol for a singer who is named in a project, but has no checked turn."""

import logging
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from pysnid.errors import UserError
from pysnid.names import name_key
from pysnid.store.cast import Cast
from pysnid.store.opening import read_results
from pysnid.store.results import result_of
from pysnid.store.store import ITEMS
from pysnid.timeline import Span, Turn, Voices, subtract

SURE_TURN = 0.7
"""The least confidence of a guess that is enrolled. Naming a voice vouches for no single turn."""

logger = logging.getLogger(__name__)


def guessed_solos(
    folder: Path, recordings: Collection[str], has_checked: Collection[str]
) -> dict[str, dict[str, list[Span]]]:
    """Find the surest solos of each soloist with a typed name, by name and by recording.

    Parameters
    ----------
    folder
        The project. Any other path gives nobody.
    recordings
        The labels of the recordings that are at hand.
    has_checked
        The people who have checked turns, and so need no guesses.
    """
    if not folder.is_dir() or (store := read_results(folder)) is None:
        return {}
    cast, known = Cast(store), set(map(name_key, has_checked))
    solos: dict[str, dict[str, list[Span]]] = defaultdict(dict)
    longest: dict[str, tuple[float, str]] = {}
    for recording in store.listed():
        if recording.label not in recordings:
            continue
        result = result_of(store, recording, cast)
        for id_, person in result.singers.items():
            # A name that is only a model's guess must not be taught back to a model.
            is_typed = bool(store.decisions.singer(id_).name)
            if not is_typed or person.voices is Voices.GROUP or name_key(person.name) in known:
                continue
            theirs = [turn for turn in result.singing if turn.singer == id_]
            excluded = [turn.span for turn in result.singing if turn.singer != id_]
            sure = [turn.span for turn in theirs if _is_sure(turn)]
            if spans := subtract(sure, [*excluded, *result.restricted]):
                solos[person.name].setdefault(recording.label, []).extend(spans)
            for turn in theirs:
                place = turn.duration, f"{recording.label} at {turn.start:.0f} s"
                longest[person.name] = max(longest.get(person.name, place), place)

    for name, (_, where) in longest.items():
        if name in solos:
            message = "%s: has no checked turn, so the turns that pysnid is sure of are enrolled"
            logger.info(message, name)
            continue
        problem = (
            f"{name} is named, but has no solo turn that is checked or sure enough to enrol. "
            f"Listen to {where}, type yes under confirmed in that item's row, and enrol again"
        )
        if not (solos or has_checked):
            raise UserError(problem, folder / ITEMS)
        logger.warning("%s: %s", folder / ITEMS, problem)
    return dict(solos)


def _is_sure(turn: Turn) -> bool:
    return turn.voices is not Voices.GROUP and (turn.confidence or 0.0) >= SURE_TURN
