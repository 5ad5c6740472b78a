"""Train and adapt the experiment's models, and identify clips with each of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.formats.identifications import decision_line, header_line
from pysnid.formats.kaldi.datadir import Utterance, read_data_dir
from pysnid.formats.kaldi.tables import read_table
from pysnid.formats.model import load_model, model_digest, write_model
from pysnid.frontend.base import Features
from pysnid.identification.method import DefaultSettings
from pysnid.identification.model import Model
from pysnid.methods import method_options
from pysnid.names import name_key
from pysnid.pipelines.identification import by_person
from pysnid.pipelines.methods import choose_method
from pysnid.stages.features import StoredFeatures, settings_in
from pysnid.stages.runner import Run

KINDS = "utt2kind"
CLIPS_PER_BATCH = 500
BYTES_PER_BATCH = 2**26
"""Of one front end's features: about 40 minutes of audio, which are in memory together."""


class _Enrolment(NamedTuple):
    """The ids of one person's clips in one data directory."""

    speech: list[str]
    singing: list[str]


def train_gmm(run: Run, features: Path, data: tuple[Path, ...]) -> None:
    """Train a model on each data directory. That of .../NAME is OUT/NAME."""
    method = choose_method("identification", config=settings_in(features))
    _enrol_each(run, Model(method), (method_options(method), method), features, data)


def adapt_map(run: Run, features: Path, model: Path, data: tuple[Path, ...]) -> None:
    """Adapt a model to each data directory. The one adapted to .../NAME is OUT/NAME."""
    start = load_model(model)
    _enrol_each(run, start, (start.method, model_digest(model)), features, data)


def identify(
    run: Run, features: Path, data: Path, models: tuple[Path, ...], closed_set: bool = True
) -> None:
    """Write the decisions of each model .../KIND/NAME to OUT/KIND_NAME.tsv, with every score."""
    systems = {f"{path.absolute().parent.name}_{path.name}": path for path in models}
    if len(systems) < len(models):
        raise UserError(
            "two models have the same name, so their decisions would share a file; rename one of "
            "their folders"
        )
    method = load_model(models[0]).method
    stored = StoredFeatures(features, method.front_ends())
    batches = _batches(read_data_dir(data, references=False).utterances.values(), stored)
    # In this order the items of one batch follow each other, and share the work on its clips.
    items = {}
    for index in range(len(batches)):
        for system in systems:
            items[f"{index:06}/{system}"] = index, system
    latest_batch: dict[int, list[Features]] = {}
    digest_of_model = cache(model_digest)

    def state(item: str) -> object:
        index, system = items[item]
        clips = [(clip.name, stored.state(clip.id)) for clip in batches[index]]
        # A recipe's model only refers to its network, which may be calibrated again.
        return digest_of_model(systems[system]), method, clips, closed_set

    def decide(item: str, folder: Path) -> None:
        index, system = items[item]
        model = load_model(systems[system])
        stored.require(model.method.front_ends())
        clips = latest_batch.get(index) or [stored[clip.id] for clip in batches[index]]
        latest_batch.clear()
        latest_batch[index] = list(map(model.method.prepared, clips))
        answers = model.identify_together(latest_batch[index], closed_set=closed_set)
        names = list(model.singers)
        lines = [header_line(names)] if index == 0 else []
        for clip, answer in zip(batches[index], answers, strict=True):
            lines.append(decision_line(clip, answer, names))
        write_text(folder / "lines", "\n".join(lines) + "\n")

    def size(item: str) -> float:
        index, _ = items[item]
        return sum(stored.size(clip.id) for clip in batches[index])

    decided = run.jobs(items, state, decide, "identification", size)

    def write(draft: Path) -> None:
        for item, folder in decided.items():
            _, system = items[item]
            with (draft / f"{system}.tsv").open("ab") as table:
                table.write((folder / "lines").read_bytes())

    run.publish(write)


def _enrol_each(
    run: Run, start: Model, start_state: object, features: Path, data: Sequence[Path]
) -> None:
    """Add each data directory's clips to a copy of `start`. A job's item is NAME/PERSON."""
    if len({folder.name for folder in data}) < len(data):
        raise UserError(
            "two data directories have the same name, so their models would too; rename one of them"
        )
    stored = StoredFeatures(features, start.method.enrolment_front_ends())
    enrolments = {}
    for folder in data:
        for person, enrolment in _read_enrolments(folder, start, stored).items():
            enrolments[f"{folder.name}/{person}"] = enrolment

    def state(item: str) -> object:
        return start_state, [list(map(stored.state, ids)) for ids in enrolments[item]]

    def enrol(item: str, folder: Path) -> None:
        person = item.partition("/")[2]
        speech = [stored[id_] for id_ in enrolments[item].speech]
        singing = [stored[id_] for id_ in enrolments[item].singing]
        model = start.enrolled(person, speech, singing)
        # Only the voice is read back, so this needs no copy of an encoder.
        method = model.method
        if isinstance(method, DefaultSettings):
            method = replace(method, encoder="")
        write_model(Model(method, {person: model.singers[person]}), folder, copies_network=False)

    def size(item: str) -> float:
        return sum(map(stored.size, enrolments[item].speech + enrolments[item].singing))

    enrolled = run.jobs(enrolments, state, enrol, "identification", size)

    def write(draft: Path) -> None:
        for name in (folder.name for folder in data):
            singers = dict(start.singers)
            for item, folder in enrolled.items():
                if item.startswith(f"{name}/"):
                    singers |= load_model(folder).singers
            model = replace(start, singers=dict(sorted(singers.items())))
            # An experiment has dozens of models, and a speaker network is large.
            write_model(model, draft / name, copies_network=False)

    run.publish(write, start_state)


def _read_enrolments(folder: Path, start: Model, stored: StoredFeatures) -> dict[str, _Enrolment]:
    """Sort a data directory's clips by person, under the name that the model will have for them.

    A clip is sung unless utt2kind calls it speech. One that failed earlier is left out.
    """
    kinds = read_table(folder / KINDS) if (folder / KINDS).exists() else {}
    enrolments: dict[str, _Enrolment] = {}
    new_names: dict[str, str] = {}
    for person, clips in by_person(read_data_dir(folder, references=False)).items():
        name = start.spelling(person)
        if name not in start.singers:
            name = new_names.setdefault(name_key(name), name)
        speech, singing = enrolments.setdefault(name, _Enrolment([], []))
        for clip in clips:
            if clip.id in stored:
                (speech if kinds.get(clip.id) == "speech" else singing).append(clip.id)
    return enrolments


def _batches(clips: Iterable[Utterance], stored: StoredFeatures) -> list[list[Utterance]]:
    batches: list[list[Utterance]] = []
    bytes_left = 0
    for clip in clips:
        if clip.id not in stored:
            continue
        size = stored.size(clip.id)
        if size > bytes_left or len(batches[-1]) == CLIPS_PER_BATCH:
            batches.append([])
            bytes_left = BYTES_PER_BATCH
        batches[-1].append(clip)
        bytes_left -= size
    return batches
