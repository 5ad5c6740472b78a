"""A model's folder."""

from os import PathLike
from pathlib import Path

from pysnid.formats.files import digest
from pysnid.formats.model import write_model
from pysnid.identification.model import Model
from pysnid.store.folders import ENROLL
from pysnid.store.publishing import Manners, publishing


def save_model(model: Model, folder: str | PathLike[str]) -> None:
    """Write a model to a folder. Nothing stays there of a person whom it no longer has."""
    # The folder's list of our files may lack an ark, as when a backup was copied over the model.
    arks = Path(folder).glob(f"gmms/{'[0-9a-f]' * 16}.ark")
    spent = {f"gmms/{ark.name}": [digest(ark)] for ark in arks}
    with publishing(Path(folder), ENROLL, manners=Manners(spent=spent)) as draft:
        write_model(model, draft)
