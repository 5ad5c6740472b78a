"""Which network a run compares voices by."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from pysnid.errors import UserError
from pysnid.voice import hub
from pysnid.voice.hub import CAMPPLUS
from pysnid.voice.scorer import BUILTIN, NETWORK_SETTING, Scorer

if TYPE_CHECKING:
    from pysnid.identification.model import Model

VoiceModel: TypeAlias = str | PathLike[str]
""""campplus", "builtin", or the path of an ONNX file."""
VARIABLE = "PYSNID_VOICE_MODEL"

logger = logging.getLogger(__name__)


def choose_scorer(
    scorer: Scorer,
    asked: VoiceModel | None = None,
    remembered: str | None = None,
    singers: "Model | None" = None,
) -> Scorer:
    """Give a scorer its network, which is loaded here so that a bad one is refused at once.

    Parameters
    ----------
    scorer
        As the settings have it.
    asked
        What the user asked for in this run.
    remembered
        What the result or model in hand was made with, unless it is new.
    singers
        The people whom the run will name or add to. Their model may hold the network.
    """
    if asked:
        network = _spelled_out(asked)
    elif remembered:
        network = CAMPPLUS if _is_lost_copy(Path(remembered)) else remembered
    elif scorer.model and not scorer.has_own_network_weights:
        network = BUILTIN  # Someone has trained this one, and means it to be used.
    elif os.environ.get(VARIABLE):
        network = _spelled_out(os.environ[VARIABLE])
    else:
        network = _network_of(singers) or _default_network()
    if network == CAMPPLUS:
        network = _copy_of_campplus(singers) or network
    chosen = replace(scorer, network=network)
    chosen.load()
    return chosen


def ready(scorer: Scorer) -> Scorer:
    """Refuse a network that has no calibration, and do once what each job would otherwise do."""
    if not scorer.is_calibrated:
        raise UserError(
            "has not been calibrated, so only embed and verify can use it; run "
            "`pysnid calibrate SINGERS --voice-model FILE` on a folder with a subfolder for each "
            "of five or more singers",
            scorer.network,
        )
    if network := scorer.speaker_network:
        network.prepare()
    return scorer


def network_in_use(settings: Mapping[str, str], link: bool = False) -> str | None:
    """The network that a method's stored settings bind a result to, if they do."""
    network = settings.get(NETWORK_SETTING, BUILTIN).strip('"')
    return (
        None if settings.get("method") == "paper" and network == BUILTIN and not link else network
    )


def _spelled_out(choice: VoiceModel) -> str:
    """A name, or a whole path, since later runs and jobs start in other folders."""
    if isinstance(choice, str) and choice.casefold() in (BUILTIN, CAMPPLUS):
        return choice.casefold()
    if not (path := Path(choice).expanduser()).is_file():
        remedy = f"--voice-model and ${VARIABLE} take campplus, builtin or an ONNX file"
        raise UserError(f"is not a file; {remedy}", choice)
    return str(path.absolute())


def _network_of(singers: "Model | None") -> str | None:
    scorer = singers and singers.method.voice_scorer
    if not (scorer and scorer.speaker_network):
        return None
    return CAMPPLUS if scorer.embedder.id == CAMPPLUS else scorer.network


def _copy_of_campplus(singers: "Model | None") -> str | None:
    """A model's own copy, where it spares a download."""
    scorer = singers and singers.method.voice_scorer
    if scorer and scorer.embedder.id == CAMPPLUS and not hub.cached_campplus():
        return scorer.network
    return None


def _is_lost_copy(path: Path) -> bool:
    """Whether it was the copy of CAM++ in a model that has moved since."""
    return path.match(f"network/{CAMPPLUS}.onnx") and not path.exists()


@cache
def _default_network() -> str:
    try:
        hub.fetch_campplus()
    except hub.UnavailableError as error:
        logger.warning(
            "The voice model CAM++ cannot be fetched, because %s. This run uses the built-in "
            "network, which makes more mistakes. To use CAM++, %s",
            error.cause,
            hub.HOW_TO_SUPPLY,
        )
        return BUILTIN
    return CAMPPLUS
