"""A method from a name and a configuration file."""

import logging
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from pysnid.errors import UserError
from pysnid.formats.kaldi.tables import read_config
from pysnid.identification.method import DefaultSettings
from pysnid.methods import method_from, with_scorer
from pysnid.pipelines.voice_model import VoiceModel, choose_scorer, ready
from pysnid.settings import override
from pysnid.voice.scorer import BUILTIN, NETWORK_SETTING

if TYPE_CHECKING:
    from pysnid.diarization.method import Diarizer
    from pysnid.identification.method import Method
    from pysnid.identification.model import Model

NO_ENCODER = "none"

logger = logging.getLogger(__name__)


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
    name: str | None = None,
    config: Path | None = None,
    sound_model: Path | None = None,
    *,
    voice_model: VoiceModel | None = None,
    remembered: str | None = None,
    singers: "Model | None" = None,
    link: bool = False,
) -> "Diarizer":
    """A diarizer with its network, which `choose_scorer` picks from the other arguments."""
    diarizer = diarizer_settings(name, config, sound_model)
    asked = asked_voice_model(voice_model, config)
    if diarizer.name == "paper" and not (link or asked or remembered):
        return diarizer  # It compares no voiceprints, so nothing is fetched.
    return replace(
        diarizer, scorer=ready(choose_scorer(diarizer.scorer, asked, remembered, singers))
    )


def asked_voice_model(voice_model: VoiceModel | None, config: Path | None) -> VoiceModel | None:
    """The option beats the configuration."""
    if voice_model or config is None:
        return voice_model or None
    text, _ = read_config(config).get(NETWORK_SETTING, ("", 0))
    return text.strip("\"' \t") or None


def diarizer_settings(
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
    name: str | None = None,
    config: Path | None = None,
    encoder: str | None = None,
    voice_model: VoiceModel | None = None,
    remembered: str | None = None,
) -> "Method":
    """A method for a new model.

    `encoder` is a folder, or `none`. By default it is fetched, if the built-in network is in use.
    """
    method = choose_method("identification", name, config)
    has_encoder = encoder not in (None, "", NO_ENCODER)
    if has_encoder and not isinstance(method, DefaultSettings):
        raise UserError(f"--method {method.name} has no encoder; leave out --encoder")
    if method.voice_scorer is None:
        if voice_model not in (None, "", BUILTIN):
            raise UserError(f"--method {method.name} has no voice model; leave out --voice-model")
        return method
    asked = asked_voice_model(voice_model, config)
    scorer = ready(choose_scorer(method.voice_scorer, asked, remembered))
    if not isinstance(method, DefaultSettings):
        return with_scorer(method, scorer)
    if has_encoder and not scorer.is_builtin:
        logger.warning("The encoder is left out, since it only helps --voice-model builtin")
    folder = find_encoder(encoder or method.encoder) if scorer.is_builtin else ""
    return with_scorer(replace(method, encoder=folder), scorer)


def with_voice_model(
    model: "Model",
    asked: VoiceModel | None,
    given: Collection[str] = (),
    encoder: str | None = None,
) -> "Model":
    """The model under another network, if that has heard everyone or is `given` their clips."""
    if not asked or (own_scorer := model.method.voice_scorer) is None:
        return model
    scorer = ready(choose_scorer(own_scorer, asked, singers=model))
    if not isinstance(model.method, DefaultSettings):
        if scorer.embedder.id != own_scorer.embedder.id:
            raise UserError(
                f"a model of --method {model.method.name} cannot change its network; "
                "leave out --voice-model, or enrol into a new model"
            )
        return model
    method = with_scorer(model.method, scorer)
    unheard = [name for name, singer in model.singers.items() if not method.knows(singer.voice)]
    if lacking := [name for name in unheard if name not in given]:
        logger.warning(
            "The model keeps to its own voice model, because the one that you asked for has not "
            "heard %s, and a model holds no audio. To change it, run `pysnid enroll` with "
            "--voice-model and clips of everyone",
            ", ".join(lacking[:5]) + (" and others" if lacking[5:] else ""),
        )
        return model
    if method.scorer.is_builtin and len(unheard) == len(model.singers):
        method = replace(method, encoder=find_encoder(encoder or method.encoder))
    return replace(model, method=method)


def find_encoder(choice: str | None = None) -> str:
    """Find the folder with Whisper's weights, or nothing for `none`. A bad copy is refused."""
    from pysnid.formats.encoder import fetch_encoder
    from pysnid.frontend.whisper import read_whisper_weights

    if (choice := choice or os.environ.get("PYSNID_ENCODER")) == NO_ENCODER:
        return ""
    read_whisper_weights(folder := str(Path(choice or fetch_encoder()).absolute()))
    return folder


def model_from(model: "Model | str | os.PathLike[str]") -> "Model":
    """The model itself, or the one in that folder."""
    from pysnid.formats.model import load_model

    return load_model(model) if isinstance(model, str | os.PathLike) else model
