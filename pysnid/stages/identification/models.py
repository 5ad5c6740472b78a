"""Train and adapt models: one for each data directory, with a job's item for each person."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.formats.kaldi.tables import read_table
from pysnid.formats.model import load_model, model_digest, write_model
from pysnid.identification.method import DefaultSettings
from pysnid.identification.model import Model
from pysnid.methods import method_options
from pysnid.pipelines.identification import by_person
from pysnid.pipelines.methods import choose_method
from pysnid.stages.features import StoredFeatures, settings_in
from pysnid.stages.runner import Step

KINDS = "utt2kind"


@dataclass(frozen=True, kw_only=True)
class TrainGmm(Step):
    """The model of the data directory NAME is OUT/NAME."""

    features: Path
    data: tuple[Path, ...]

    @cached_property
    def start(self) -> Model:
        """The model that each person's clips are added to."""
        return Model(choose_method("identification", config=settings_in(self.features)))

    @cached_property
    def stored(self) -> StoredFeatures:
        return StoredFeatures(self.features, self.start.method.enrolment_front_ends())

    @cached_property
    def clips(self) -> dict[str, list[str]]:
        """The ids for each item, which is NAME/PERSON. A clip that failed earlier is left out."""
        if len({folder.name for folder in self.data}) < len(self.data):
            raise UserError("two of the data directories have one name, and so would their models")
        return {
            f"{folder.name}/{person}": [clip.id for clip in clips if clip.id in self.stored]
            for folder in self.data
            for person, clips in by_person(read_data_dir(folder, references=False)).items()
        }

    @cached_property
    def spoken(self) -> dict[str, set[str]]:
        """In each data directory, the clips that its utt2kind calls speech. Others are sung."""
        tables = {f.name: read_table(f / KINDS) if (f / KINDS).exists() else {} for f in self.data}
        return {name: {i for i in own if own[i] == "speech"} for name, own in tables.items()}

    def items(self) -> Mapping[str, object]:
        start = self.inputs()
        return {
            item: (
                start,
                [(self.stored.state(i), i in self.spoken[item.partition("/")[0]]) for i in ids],
            )
            for item, ids in self.clips.items()
        }

    def cost(self, item: str) -> float:
        return sum(map(self.stored.size, self.clips[item]))

    def compute(self, item: str, folder: Path) -> None:
        name, _, person = item.partition("/")
        spoken = self.spoken[name]
        speech, singing = (
            [self.stored[i] for i in self.clips[item] if (i in spoken) == is_speech]
            for is_speech in (True, False)
        )
        model = self.start.enrolled(person, speech, singing)
        # Only the voice is read back, so this needs no copy of an encoder.
        method = model.method
        method = replace(method, encoder="") if isinstance(method, DefaultSettings) else method
        write_model(Model(method, {person: model.singers[person]}), folder, copies_network=False)

    def inputs(self) -> object:
        return method_options(self.start.method), repr(self.start.method)

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        for name in (folder.name for folder in self.data):
            singers = dict(self.start.singers)
            for item, folder in results.items():
                if item.startswith(f"{name}/"):
                    singers |= load_model(folder).singers
            model = replace(self.start, singers=dict(sorted(singers.items())))
            # An experiment has dozens of models, and a speaker network is large.
            write_model(model, draft / name, copies_network=False)


@dataclass(frozen=True, kw_only=True)
class AdaptMap(TrainGmm):
    model: Path

    @cached_property
    def start(self) -> Model:
        return load_model(self.model)

    def inputs(self) -> object:
        return repr(self.start.method), model_digest(self.model)
