"""Who is singing, and when?

Names are imported on first use, so that the command line starts without NumPy.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pysnid.errors import UserError as UserError
    from pysnid.formats.model import load_model as load_model
    from pysnid.identification.model import Model as Model
    from pysnid.items.item import Item as Item
    from pysnid.pipelines.collection import find_items as find_items
    from pysnid.pipelines.collection import link as link
    from pysnid.pipelines.diarization import diarize as diarize
    from pysnid.pipelines.embedding import embed as embed
    from pysnid.pipelines.embedding import embed_windows as embed_windows
    from pysnid.pipelines.identification import enroll as enroll
    from pysnid.pipelines.identification import identify as identify
    from pysnid.pipelines.scoring import compare as compare
    from pysnid.pipelines.scoring import score as score
    from pysnid.pipelines.verification import verify as verify
    from pysnid.project.album import tracks as tracks
    from pysnid.project.progress import CancelledError as CancelledError
    from pysnid.project.project import Project as Project
    from pysnid.store.models import save_model as save_model
    from pysnid.timeline import Sound as Sound
    from pysnid.timeline import Turn as Turn

__version__ = "0.2.0"

# By default, ONNX Runtime and Hugging Face's client report their use to their makers. Each reads
# its variable when it is imported, and every command, job and script passes through here first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

_HOMES = {
    "CancelledError": "project.progress",
    "Item": "items.item",
    "Model": "identification.model",
    "Project": "project.project",
    "Sound": "timeline",
    "Turn": "timeline",
    "UserError": "errors",
    "compare": "pipelines.scoring",
    "diarize": "pipelines.diarization",
    "embed": "pipelines.embedding",
    "embed_windows": "pipelines.embedding",
    "enroll": "pipelines.identification",
    "find_items": "pipelines.collection",
    "identify": "pipelines.identification",
    "link": "pipelines.collection",
    "load_model": "formats.model",
    "save_model": "store.models",
    "score": "pipelines.scoring",
    "tracks": "project.album",
    "verify": "pipelines.verification",
}
if not TYPE_CHECKING:
    __all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name == "edits":
        return import_module("pysnid.edits")
    if name not in _HOMES:
        raise AttributeError(f"module 'pysnid' has no attribute {name!r}")
    found = getattr(import_module(f"pysnid.{_HOMES[name]}"), name)
    if not isinstance(found, type):
        found = import_module("pysnid.arguments").checked(found)
        found.__module__ = __name__  # So that pickle finds it, and a process pool can call it.
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return sorted(_HOMES)
