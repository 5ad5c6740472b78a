"""A saved model: model.json, an ark of plain matrices for each singer, and any encoder.

A matrix is one mixture, with a row for each component: its weight, its MAP count, then its
means, its variances and its MAP sums. One more holds the voice network's embedding, and with an
encoder another holds the sums from its stem.
"""

import hashlib
import io
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pysnid.arrays import Floats
from pysnid.errors import UserError
from pysnid.formats.encoder import write_encoder
from pysnid.formats.files import read_text, write_text
from pysnid.formats.kaldi.ark import read_matrix, write_matrix
from pysnid.frontend.stem import CHANNELS, WEIGHTS, read_stem
from pysnid.identification.method import Method, Mixture, Voice
from pysnid.identification.model import Model, Singer
from pysnid.methods import method_from, method_options
from pysnid.paper.gmm import Gmm, MapStatistics
from pysnid.settings import as_options
from pysnid.voice.network import WIDTH

FORMAT_VERSION = 2
"""Format 1 is the same without an encoder or embeddings."""
ENCODER, STEM, TIMBRE = "encoder", "stem", "timbre"
EMBEDDING = "embedding-"
"""The network's digest follows."""
INDEX = "model.json"
MAX_COMPONENTS = 4096
MAX_SINGERS = 10_000


def is_model(folder: Path) -> bool:
    return (folder / INDEX).is_file()


def model_digest(folder: Path) -> str:
    """Changes whenever the model does, since its index names each ark by content."""
    return hashlib.sha256(read_text(folder / INDEX).encode()).hexdigest()


def write_model(model: Model, draft: Path) -> None:
    settings = method_options(model.method)
    if settings.get(ENCODER):
        write_encoder(settings[ENCODER], draft / ENCODER)
        settings[ENCODER] = ENCODER
    index = {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "front_ends": _front_ends(model.method),
        "singers": {name: _write_singer(each, draft) for name, each in model.singers.items()},
    }
    write_text(draft / INDEX, json.dumps(index, indent=1, ensure_ascii=False) + "\n")


def load_model(folder: str | PathLike[str]) -> Model:
    folder = Path(folder)
    if not is_model(folder):
        raise UserError(f"is not a model: it has no {INDEX}; `pysnid enroll` makes one", folder)
    path = folder / INDEX
    try:
        index = json.loads(read_text(path))
        if index["format_version"] not in (1, FORMAT_VERSION):
            version = str(index["format_version"])[:20]
            raise UserError(f"has format version {version}; upgrade pysnid to read it", path)
        options = {name: (text, 0) for name, text in index["settings"].items()}
        method = method_from("identification", None, options, path)
        if has_encoder := bool(index["settings"].get(ENCODER)):
            method = replace(method, encoder=_own_encoder(folder))
        if index["front_ends"] != _front_ends(method):
            raise UserError("lists other front ends than its settings give; enrol again", path)
        if len(index["singers"]) > MAX_SINGERS:
            raise UserError(f"claims more than the {MAX_SINGERS:,} singers allowed", path)
        singers = {name: _read_singer(each, folder) for name, each in index["singers"].items()}
        if has_encoder and any(singer.voice.stem is None for singer in singers.values()):
            raise ValueError("a singer lacks the encoder's sums")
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
    return {name: as_options(own) for name, own in front_ends.items() if name not in (STEM, TIMBRE)}


def _own_encoder(folder: Path) -> str:
    """Read now, so that the model goes on working if its folder is moved or replaced."""
    try:
        read_stem(own := str(folder.absolute() / ENCODER))
    except UserError:
        problem = "is missing or damaged; copy it from another model, or enrol again"
        raise UserError(problem, folder / ENCODER / WEIGHTS) from None
    return own


def _write_singer(singer: Singer, draft: Path) -> dict[str, Any]:
    ark = io.BytesIO()
    mixtures = singer.voice.mixtures
    offsets = {name: write_matrix(ark, name, _as_matrix(mixtures[name])) for name in mixtures}
    if singer.voice.stem is not None:
        offsets[STEM] = write_matrix(ark, STEM, singer.voice.stem)
    for digest, embedding in singer.voice.embeddings.items():
        offsets[EMBEDDING + digest] = write_matrix(ark, EMBEDDING + digest, embedding[None])
    # Named by content and published before the index, so a killed update leaves a whole model.
    name = _ark_name(ark.getvalue(), offsets, singer.voice.facts)
    (draft / "gmms").mkdir(parents=True, exist_ok=True)
    (draft / name).write_bytes(ark.getvalue())
    return {
        "ark": name,
        "offsets": offsets,
        "facts": {name: float(value) for name, value in singer.voice.facts.items()},
        "speech_seconds": round(singer.speech_seconds, 2),
        "singing_seconds": round(singer.singing_seconds, 2),
        "heard": " ".join(sorted([*singer.heard, *(f"{n}@{t}" for n, t in singer.songs)])),
    }


def _read_singer(entry: dict[str, Any], folder: Path) -> Singer:
    if not re.fullmatch(r"gmms/\w+\.ark", entry["ark"]) or not entry["offsets"]:
        raise ValueError("a singer's ark must lie in gmms/ and hold a mixture")
    ark = folder.absolute() / entry["ark"]
    matrices = {name: read_matrix(f"{ark}:{at:d}", name) for name, at in entry["offsets"].items()}
    stem = (
        matrices.pop(STEM).astype(np.float64).reshape(2, 1 + 2 * CHANNELS)
        if STEM in matrices
        else None
    )
    embeddings = {
        name.removeprefix(EMBEDDING): matrices.pop(name).astype(np.float64).reshape(WIDTH)
        for name in entry["offsets"]
        if name.startswith(EMBEDDING)
    }
    mixtures = {name: _as_mixture(matrix) for name, matrix in matrices.items()}
    if entry["ark"] != _ark_name(ark.read_bytes(), entry["offsets"], entry["facts"]):
        raise ValueError("a singer's ark or entry is not as it was saved")
    heard = [word.partition("@") for word in entry["heard"].split()]
    facts = {name: float(value) for name, value in entry["facts"].items()}
    return Singer(
        Voice(mixtures, facts, stem, embeddings),
        float(entry["speech_seconds"]),
        float(entry["singing_seconds"]),
        frozenset(clip for clip, at, _ in heard if not at),
        frozenset((night, int(second)) for night, at, second in heard if at),
    )


def _ark_name(content: bytes, mixtures: Iterable[str], facts: Iterable[str]) -> str:
    names = json.dumps([sorted(mixtures), sorted(facts)]).encode()
    return f"gmms/{hashlib.sha256(content + names).hexdigest()[:16]}.ark"


def _as_matrix(mixture: Mixture) -> Floats:
    gmm, seen = mixture.prior, mixture.statistics
    return np.column_stack([gmm.weights, seen.counts, gmm.means, gmm.variances, seen.sums])


def _as_mixture(stored: Floats) -> Mixture:
    if not 0 < len(stored) <= MAX_COMPONENTS or stored.shape[1] < 5:
        raise ValueError(f"a mixture needs 1 to {MAX_COMPONENTS} components")
    matrix = stored.astype(np.float64)
    weights, counts = matrix[:, 0], matrix[:, 1]
    means, variances, sums = np.hsplit(matrix[:, 2:], 3)
    if weights.min() <= 0 or variances.min() <= 0 or counts.min() < 0:
        raise ValueError("weights and variances must be positive")
    return Mixture(Gmm(weights, means, variances), MapStatistics(counts, sums))
