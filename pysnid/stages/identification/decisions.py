"""Identify the clips of a data directory with each of several models."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.formats.identifications import decision_line, header_line
from pysnid.formats.kaldi.datadir import Utterance, read_data_dir
from pysnid.formats.model import load_model, model_digest
from pysnid.frontend.base import Features
from pysnid.stages.features import StoredFeatures
from pysnid.stages.runner import Step

CLIPS_PER_ITEM = 500
BYTES_PER_ITEM = 2**26
"""Of one front end's features: about 40 minutes of audio, which are in memory together."""


@dataclass(frozen=True, kw_only=True)
class Identify(Step):
    """The decisions of the model .../KIND/NAME are OUT/KIND_NAME.tsv, with every score."""

    features: Path
    data: Path
    models: tuple[Path, ...]
    closed_set: bool = True

    @cached_property
    def systems(self) -> dict[str, Path]:
        named = {f"{path.absolute().parent.name}_{path.name}": path for path in self.models}
        if len(named) < len(self.models):
            raise UserError("two of the models have one name, and so would their decisions")
        return named

    @cached_property
    def stored(self) -> StoredFeatures:
        return StoredFeatures(self.features, load_model(self.models[0]).method.front_ends())

    @cached_property
    def batches(self) -> list[list[Utterance]]:
        every = read_data_dir(self.data, references=False).utterances.values()
        batches: list[list[Utterance]] = []
        room = 0
        for clip in (clip for clip in every if clip.id in self.stored):
            size = self.stored.size(clip.id)
            if size > room or len(batches[-1]) == CLIPS_PER_ITEM:
                batches.append([])
                room = BYTES_PER_ITEM
            batches[-1].append(clip)
            room -= size
        return batches

    @cached_property
    def _prepared(self) -> dict[str, list[Features]]:
        """The latest batch's clips."""
        return {}

    def items(self) -> Mapping[str, object]:
        # A recipe's model only refers to its network, which may be calibrated again.
        method = repr(load_model(self.models[0]).method)
        models = {name: (model_digest(at), method) for name, at in self.systems.items()}
        batches = [[(c.name, self.stored.state(c.id)) for c in batch] for batch in self.batches]
        return {
            f"{index:06}/{system}": (model, batch, self.closed_set)
            for system, model in models.items()
            for index, batch in enumerate(batches)
        }

    def cost(self, item: str) -> float:
        return sum(self.stored.size(clip.id) for clip in self._batch(item))

    def compute(self, item: str, folder: Path) -> None:
        index, _, system = item.partition("/")
        model = load_model(self.systems[system])
        self.stored.require(model.method.front_ends())
        names = [*model.singers]
        lines = [header_line(names)] if int(index) == 0 else []
        # The items of a batch follow each other, and share the work on its clips.
        if index not in self._prepared:
            self._prepared.clear()
        clips = self._prepared.get(index) or [self.stored[clip.id] for clip in self._batch(item)]
        clips = self._prepared[index] = [*map(model.method.prepared, clips)]
        answers = model.identify_together(clips, closed_set=self.closed_set)
        lines += map(partial(decision_line, scored=names), self._batch(item), answers)
        write_text(folder / "lines", "\n".join(lines) + "\n")

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        for item, folder in results.items():
            with (draft / f"{item.partition('/')[2]}.tsv").open("ab") as table:
                table.write((folder / "lines").read_bytes())

    def _batch(self, item: str) -> list[Utterance]:
        return self.batches[int(item.partition("/")[0])]
