"""A method from a name and a configuration file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from pysnid.errors import UserError
from pysnid.formats.kaldi.config import read_config
from pysnid.methods import method_from
from pysnid.settings import as_options, override

if TYPE_CHECKING:
    from pysnid.diarization.method import Diarizer
    from pysnid.identification.method import Method
    from pysnid.identification.model import Model

NO_ENCODER = "none"


@overload
def choose_method(
    task: Literal["identification"], name: str | None = None, config: Path | None = None
) -> "Method": ...
@overload
def choose_method(
    task: Literal["diarization"], name: str | None = None, config: Path | None = None
) -> "Diarizer": ...
def choose_method(task: str, name: str | None = None, config: Path | None = None) -> Any:
    """The method of that name, else the one that `config` names, else the default one."""
    return method_from(task, name, read_config(config) if config else {}, config or Path())


def choose_diarizer(
    name: str | None = None, config: Path | None = None, sound_model: Path | None = None
) -> "Diarizer":
    """With a `sound_model` of the user's own in place of the one that ships."""
    diarizer = choose_method("diarization", name, config)
    if sound_model is None:
        return diarizer
    if diarizer.name == "paper":
        raise UserError("the paper's method has no sound model; leave out --sound-model")
    return override(diarizer, {"detector.model": (str(sound_model.absolute()), 0)}, sound_model)


def choose_identifier(
    name: str | None = None, config: Path | None = None, encoder: str | None = None
) -> "Method":
    """A method for a new model. `encoder` is a folder, or `none`; by default it is fetched."""
    method = choose_method("identification", name, config)
    if method.name == "paper":
        if encoder not in (None, "", NO_ENCODER):
            raise UserError("the paper's method has no encoder; leave out --encoder")
        return method
    folder = find_encoder(encoder or as_options(method)["encoder"])
    return override(method, {"encoder": (folder, 0)}, Path(folder))


def find_encoder(choice: str | None = None) -> str:
    """The folder that holds Whisper's stem, or nothing for `none`. A bad copy is refused."""
    from pysnid.formats.encoder import fetch_encoder
    from pysnid.frontend.stem import read_stem

    if (choice := choice or os.environ.get("PYSNID_ENCODER")) == NO_ENCODER:
        return ""
    read_stem(folder := str(Path(choice or fetch_encoder()).absolute()))
    return folder


def model_from(model: "Model | str | os.PathLike[str]") -> "Model":
    """The model itself, or the one in that folder."""
    from pysnid.formats.model import load_model

    return load_model(model) if isinstance(model, str | os.PathLike) else model
