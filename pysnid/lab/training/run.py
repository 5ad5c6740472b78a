"""From data directories to a folder with a model."""

import logging
import pickle
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import torch

from pysnid.arrays import Frames
from pysnid.errors import UserError
from pysnid.formats.spreadsheet import write_spreadsheet
from pysnid.lab.training.exporting import to_onnx
from pysnid.lab.training.fitting import Schedule, fit
from pysnid.lab.training.material import Material, Role, TrainingClip
from pysnid.lab.training.scenes import SceneMaker
from pysnid.lab.training.sound_sets import read_sound_set
from pysnid.sound.network import SHIPPED
from pysnid.store.publishing import publishing

logger = logging.getLogger(__name__)


RECORDS = (0.14, 0.0)
"""Each member's share of produced songs. They find voices in a band but cost some field clips, and
the mean of two members that err differently is steadier than either."""
EXAMPLES = 250
"""How many scenes set the ranges of the exported integers."""


def train(sets: Sequence[tuple[Path, float]], out: Path, schedule: Schedule, seed: int) -> None:
    """Each set comes with its weight. `out` gets the model and a list of what it learned from."""
    with publishing(out, "pysnid sounds train", [folder for folder, _ in sets]) as draft:
        clips = [(_load(folder), weight) for folder, weight in sets]
        material = Material(clips)
        needed = (Role.SOLO, Role.GROUP, Role.SPEECH, Role.INSTRUMENT)
        if lacking := [role.name.lower() for role in needed if not material.has(role)]:
            raise UserError(f"no set has a clip of {' or '.join(lacking)} to learn from")
        with ProcessPoolExecutor(len(RECORDS)) as pool:
            trained = pool.map(partial(_member, material, schedule), count(seed), RECORDS)
            members = [*map(pickle.loads, trained)]
        examples = _examples(material, min(schedule.steps, EXAMPLES), seed)
        (draft / SHIPPED.name).write_bytes(to_onnx(members, examples))
        rows = [
            (folder.name, weight, len(own), f"{sum(clip.duration for clip in own) / 60:.1f}")
            for (folder, _), (own, weight) in zip(sets, clips, strict=True)
        ]
        write_spreadsheet(draft / "sets.csv", ("set", "weight", "clips", "minutes"), rows)


def _member(material: Material, schedule: Schedule, seed: int, records: float) -> bytes:
    torch.set_num_threads(1)  # So that the weights do not depend on the number of cores.
    torch.set_flush_denormal(True)
    # As bytes, or PyTorch would pass each tensor back through shared memory and a socket.
    return pickle.dumps(fit(material, schedule, seed, records))


def _examples(material: Material, number: int, seed: int) -> list[Frames]:
    maker = SceneMaker(material, np.random.default_rng(seed), rooms=number, records=max(RECORDS))
    return [maker.make().rows for _ in range(number)]


def _load(folder: Path) -> list[TrainingClip]:
    data, labels = read_sound_set(folder)
    logger.info("Reading %d clips of %s", len(labels), folder.name)
    return [TrainingClip(clip.audio.read(), *labels[id_]) for id_, clip in data.utterances.items()]
