"""Who is singing, and when?

Names are imported on first use, so that the command line starts without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pysnid.errors import UserError as UserError
    from pysnid.formats.model import load_model as load_model
    from pysnid.identification.model import Model as Model
    from pysnid.pipelines.diarization import diarize as diarize
    from pysnid.pipelines.identification import enroll as enroll
    from pysnid.pipelines.identification import identify as identify
    from pysnid.pipelines.scoring import score as score
    from pysnid.pipelines.verification import embed as embed
    from pysnid.pipelines.verification import verify as verify
    from pysnid.store.models import save_model as save_model
    from pysnid.timeline import Sound as Sound
    from pysnid.timeline import Turn as Turn

__version__ = "0.2.0"

_HOMES = {
    "Model": "identification.model",
    "Sound": "timeline",
    "Turn": "timeline",
    "UserError": "errors",
    "diarize": "pipelines.diarization",
    "embed": "pipelines.verification",
    "enroll": "pipelines.identification",
    "identify": "pipelines.identification",
    "load_model": "formats.model",
    "save_model": "store.models",
    "score": "pipelines.scoring",
    "verify": "pipelines.verification",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pysnid' has no attribute {name!r}")
    return getattr(import_module(f"pysnid.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
