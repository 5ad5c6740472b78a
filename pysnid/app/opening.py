"""Which kind of result a folder holds."""

from pathlib import Path

from pysnid.app.desk import Desk
from pysnid.errors import UserError
from pysnid.store.folders import DIARIZE, RECIPE_RESULTS, TRACKS, owner_of


def open_desk(folder: Path, model: Path | None = None, encoder: str | None = None) -> Desk:
    """A recipe's results are also found from its work folder, if it has only one set of them."""
    inner = [folder, folder / "results", *sorted(folder.glob("exp/*/results"))]
    found = [each for each in inner if owner_of(each) in (DIARIZE, RECIPE_RESULTS, TRACKS)]
    if not found:
        raise UserError("is not a folder that diarize, its recipe or tracks wrote", folder)
    if found[0] != folder and found[1:]:
        raise UserError(f"holds several results; give one, such as {found[0]}", folder)
    if owner_of(found[0]) == TRACKS:
        from pysnid.app.night import NightDesk

        return NightDesk(found[0].absolute(), model, encoder)
    if model:
        raise UserError("holds no tracks to enrol; leave out --enroll", folder)
    from pysnid.app.tapes import TapeDesk

    return TapeDesk(found[0].absolute())
