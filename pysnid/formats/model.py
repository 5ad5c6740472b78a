"""A saved model: model.json, an ark of plain matrices for each singer, and any networks.

A mixture's matrix has a row for each component: its weight, its MAP count, then its means, its
variances and its MAP sums. The other matrices hold a voiceprint's statistics, and model.json gives
the embedder and the shape of each. One more holds each clip's share of all these statistics.
"""

import hashlib
import io
import json
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.errors import UserError
from pysnid.formats.encoder import write_encoder
from pysnid.formats.files import read_text, write_text
from pysnid.formats.kaldi.ark import read_matrix, write_matrix
from pysnid.formats.learned_clips import SHARES, read_clips, write_clips
from pysnid.frontend.whisper import WEIGHTS, read_whisper_weights
from pysnid.identification.method import DefaultSettings, Method, Mixture, Voice
from pysnid.identification.model import Model, Singer
from pysnid.methods import method_from, method_options
from pysnid.paper.gmm import Gmm, MapStatistics
from pysnid.settings import as_options
from pysnid.voice.calibration import scale_file
from pysnid.voice.scorer import NETWORK_SETTING
from pysnid.voice.speaker_network import SpeakerNetwork, open_network
from pysnid.voice.voiceprint import Voiceprint
from pysnid.voice.whisper import WHISPER

FORMAT_VERSION = 3
ENCODER = "encoder"
NETWORK_FOLDER = "network"
INDEX = "model.json"
MAX_COMPONENTS = 4096
MAX_SINGERS = 10_000


def is_model(folder: Path) -> bool:
    return (folder / INDEX).is_file()


def model_digest(folder: Path) -> str:
    """Compute a digest of a model. Its index is enough, since that names each ark by content."""
    return hashlib.sha256(read_text(folder / INDEX).encode()).hexdigest()


def write_model(model: Model, draft: Path, copies_network: bool = True) -> None:
    """Write a model into a draft folder. Without a copy of its network, it stores the path."""
    settings, scorer = method_options(model.method), model.method.voice_scorer
    if copies_network and scorer and scorer.speaker_network:
        settings[NETWORK_SETTING] = _copy_network(scorer.speaker_network, draft)
    if isinstance(model.method, DefaultSettings) and settings[ENCODER]:
        write_encoder(settings[ENCODER], draft / ENCODER)
        settings[ENCODER] = ENCODER
    index = {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "front_ends": _front_ends(model.method),
        "singers": {name: _write_singer(singer, draft) for name, singer in model.singers.items()},
    }
    write_text(draft / INDEX, json.dumps(index, indent=1, ensure_ascii=False) + "\n")


def load_model(folder: str | PathLike[str]) -> Model:
    """Read a saved model, from this release or an earlier one.

    Parameters
    ----------
    folder
        The folder that `pysnid enroll` or `save_model` wrote.

    Returns
    -------
    Model
        The enrolled people, with the method and the network that they were enrolled with.

    Raises
    ------
    UserError
        If the folder is not a model, is damaged, or comes from a later release.
    """
    folder = Path(folder)
    if not is_model(folder):
        raise UserError(f"is not a model: it has no {INDEX}; `pysnid enroll` makes one", folder)
    path = folder / INDEX
    try:
        index = json.loads(read_text(path))
        if index["format_version"] not in (1, 2, FORMAT_VERSION):
            version = str(index["format_version"])[:20]
            raise UserError(f"has format version {version}; upgrade pysnid to read it", path)
        options = {name: (text, 0) for name, text in index["settings"].items()}
        options["method"] = str(index["settings"]["method"]), 0
        network, _ = options.get(NETWORK_SETTING, ("", 0))
        if network.startswith(f"{NETWORK_FOLDER}/"):
            options[NETWORK_SETTING] = _stored_network(folder, Path(network).name), 0
        method = method_from("identification", None, options, path)
        if isinstance(method, DefaultSettings) and index["settings"].get(ENCODER):
            method = replace(method, encoder=_stored_encoder(folder))
        if _disagree(index["front_ends"], _front_ends(method)):
            raise UserError(
                "is damaged: it lists other front ends than its settings give; enrol again", path
            )
        if len(index["singers"]) > MAX_SINGERS:
            raise UserError(f"claims more than the {MAX_SINGERS:,} singers allowed", path)
        singers = {}
        for name, entry in index["singers"].items():
            singers[name] = _read_singer(entry, folder, index["format_version"])
            if not method.knows(singers[name].voice):
                raise UserError(
                    f"knows {name} only through another voice model than its own; enrol again", path
                )
    except json.JSONDecodeError as error:
        raise UserError(f"is damaged ({error.msg}); enrol again", path, error.lineno) from None
    except (
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise UserError(f"is damaged ({error!r:.80}); enrol again", path) from None
    return Model(method, singers)


def _front_ends(method: Method) -> dict[str, dict[str, str]]:
    front_ends = method.enrolment_front_ends()
    settings = {name: as_options(front_end) for name, front_end in front_ends.items()}
    settings.pop("stem", None)  # Its only setting is a path.
    return settings


def _disagree(
    stored: Mapping[str, Mapping[str, str]], ours: Mapping[str, Mapping[str, str]]
) -> bool:
    """Whether a setting that both have differs. One that was added or removed is no damage."""
    for name in stored.keys() & ours.keys():
        for option in stored[name].keys() & ours[name].keys():
            if stored[name][option] != ours[name][option]:
                return True
    return False


def _copy_network(network: SpeakerNetwork, draft: Path) -> str:
    """Copy the network into the model, which then works offline and on another computer."""
    name = f"{NETWORK_FOLDER}/{network.id}.onnx"
    (draft / NETWORK_FOLDER).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(network.path, draft / name)
    if scale_file(network.path).exists():
        shutil.copyfile(scale_file(network.path), scale_file(draft / name))
    return name


def _stored_network(folder: Path, name: str) -> str:
    path = folder.absolute() / NETWORK_FOLDER / name
    with suppress(UserError):
        if open_network(str(path)).id == path.stem:
            return str(path)
    raise UserError("is missing or damaged; copy it from another model, or enrol again", path)


def _stored_encoder(folder: Path) -> str:
    """Read the encoder now, so that the model still works if its folder is moved or replaced."""
    encoder = str(folder.absolute() / ENCODER)
    try:
        read_whisper_weights(encoder)
    except UserError:
        problem = "is missing or damaged; copy it from another model, or enrol again"
        raise UserError(problem, folder / ENCODER / WEIGHTS) from None
    return encoder


def _write_singer(singer: Singer, draft: Path) -> dict[str, Any]:
    ark = io.BytesIO()
    mixtures = singer.voice.mixtures
    offsets = {name: write_matrix(ark, name, _as_matrix(mixtures[name])) for name in mixtures}
    voiceprint, vectors = singer.voice.voiceprint, []
    for id_, sums in voiceprint.statistics.items():
        offsets[id_] = write_matrix(ark, id_, np.atleast_2d(sums))
        vectors.append({"embedder": id_, "shape": list(sums.shape)})
    clips, shares = write_clips(singer.clips, singer.voice)
    if len(shares):
        offsets[SHARES] = write_matrix(ark, SHARES, shares)
    # Named by content and published before the index, so a killed update leaves a whole model.
    name = _ark_name(ark.getvalue(), offsets, singer.voice.facts)
    (draft / "gmms").mkdir(parents=True, exist_ok=True)
    (draft / name).write_bytes(ark.getvalue())
    songs = [f"{night}@{second}" for night, second in singer.songs]
    return {
        "ark": name,
        "offsets": offsets,
        "voiceprint": {"seconds": round(voiceprint.seconds, 2), "statistics": vectors},
        "facts": {name: float(value) for name, value in singer.voice.facts.items()},
        "speech_seconds": round(singer.speech_seconds, 2),
        "singing_seconds": round(singer.singing_seconds, 2),
        "heard": " ".join(sorted([*singer.heard, *songs])),
        "clips": clips,
    }


def _read_singer(entry: dict[str, Any], folder: Path, version: int) -> Singer:
    if not re.fullmatch(r"gmms/\w+\.ark", entry["ark"]) or not entry["offsets"]:
        raise ValueError("a singer's ark must lie in gmms/ and hold a matrix")
    ark = folder.absolute() / entry["ark"]
    matrices = {}
    for name, offset in entry["offsets"].items():
        matrices[name] = read_matrix(f"{ark}:{offset:d}", name)
    shares = matrices.pop(SHARES, None)
    if version < 3:
        voiceprint = _take_early_voiceprint(matrices)
    else:
        voiceprint = _take_voiceprint(matrices, entry["voiceprint"])
    mixtures = {name: _as_mixture(matrix) for name, matrix in matrices.items()}
    if entry["ark"] != _ark_name(ark.read_bytes(), entry["offsets"], entry["facts"]):
        raise ValueError("a singer's ark or entry is not as it was saved")
    # Each word is the digest of an enrolled clip, or NIGHT@SECOND for a song of a night.
    heard = [word.partition("@") for word in entry["heard"].split()]
    facts = {name: float(value) for name, value in entry["facts"].items()}
    voice = Voice(mixtures, facts, voiceprint)
    return Singer(
        voice,
        float(entry["speech_seconds"]),
        float(entry["singing_seconds"]),
        frozenset(clip for clip, at_sign, _ in heard if not at_sign),
        frozenset((night, int(second)) for night, at_sign, second in heard if at_sign),
        read_clips(entry.get("clips", ()), shares, voice),
    )


def _take_voiceprint(matrices: dict[str, Frames], schema: Mapping[str, Any]) -> Voiceprint:
    """Remove the matrices that the schema lists, which leaves the mixtures."""
    statistics = {}
    for vector in schema["statistics"]:
        id_ = vector["embedder"]
        statistics[id_] = matrices.pop(id_).astype(np.float64).reshape(vector["shape"])
    return Voiceprint(float(schema["seconds"]), statistics)


def _take_early_voiceprint(matrices: dict[str, Frames]) -> Voiceprint:
    """Remove a voiceprint's matrices in formats 1 and 2, where their names identify them."""
    statistics = {}
    for name in list(matrices):
        if name == "stem":
            statistics[WHISPER] = matrices.pop(name).astype(np.float64)
        elif name.startswith("embedding-"):
            (sums,) = matrices.pop(name).astype(np.float64)
            # The number of unit vectors was not kept. It is at least the length of their sum.
            id_ = name.replace("embedding-", "builtin-", 1)
            statistics[id_] = np.append(np.linalg.norm(sums), sums)
    return Voiceprint(0.0, statistics)


def _ark_name(content: bytes, mixtures: Iterable[str], facts: Iterable[str]) -> str:
    names = json.dumps([sorted(mixtures), sorted(facts)]).encode()
    return f"gmms/{hashlib.sha256(content + names).hexdigest()[:16]}.ark"


def _as_matrix(mixture: Mixture) -> Floats:
    gmm, statistics = mixture.prior, mixture.statistics
    return np.column_stack(
        [gmm.weights, statistics.counts, gmm.means, gmm.variances, statistics.sums]
    )


def _as_mixture(stored: Floats) -> Mixture:
    if not 0 < len(stored) <= MAX_COMPONENTS or stored.shape[1] < 5:
        raise ValueError(f"a mixture needs 1 to {MAX_COMPONENTS} components")
    matrix = stored.astype(np.float64)
    weights, counts = matrix[:, 0], matrix[:, 1]
    means, variances, sums = np.hsplit(matrix[:, 2:], 3)
    if weights.min() <= 0 or variances.min() <= 0 or counts.min() < 0:
        raise ValueError("weights and variances must be positive")
    return Mixture(Gmm(weights, means, variances), MapStatistics(counts, sums))
