"""Copy the tables of a recipe's sources into its work folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.collect import reference_of
from pysnid.formats.files import write_text
from pysnid.formats.kaldi.datadir import DataDir, is_data_dir, write_data_dir
from pysnid.stages.demo import NOTICE
from pysnid.stages.diarization.inputs import file_names
from pysnid.stages.own_features import find_origins, write_origins
from pysnid.stages.runner import Run
from pysnid.store.annotations import read_corrected
from pysnid.store.folders import SYNTHETIC, check_inputs
from pysnid.store.sources import open_sources


def prepare_recordings(
    run: Run,
    data: Path,
    reference: Path | None = None,
    dev: Path | None = None,
    tier: str | None = None,
    channel: int | None = None,
) -> None:
    """Write the data directory recordings/ and, given a development set, dev/."""
    check_inputs(run.out, filter(None, (data, reference, dev)))
    if reference is None and is_data_dir(data) and (data / "rttm").exists():
        reference = data
    recordings = _open_recordings(data, channel, results=[run.out])
    directories = {
        "recordings": _with_reference(recordings, reference, tier) if reference else recordings
    }
    origins = {"recordings": find_origins([data], channel)}
    if dev:
        dev_set = _open_recordings(dev, channel, results=[run.out] if dev == data else [])
        directories["dev"] = _annotated_part(_with_reference(dev_set, dev, tier), dev)
        origins["dev"] = find_origins([dev], channel)

    def write(draft: Path) -> None:
        for name, directory in directories.items():
            write_origins(write_data_dir(directory, draft / name), origins[name], draft / name)
        if (data / SYNTHETIC).exists():
            write_text(draft / "recordings" / SYNTHETIC, NOTICE)

    run.publish(write, (directories, origins))


def _open_recordings(source: Path, channel: int | None, results: Sequence[Path]) -> DataDir:
    """In a diarization directory utt2spk maps to the recording, and the people are in rttm."""
    opened = open_sources([source], channel, references=False, results=results)
    utterances = {}
    for id_, utterance in opened.utterances.items():
        utterances[id_] = replace(utterance, speaker=utterance.recording)
    return DataDir(utterances)


def _with_reference(data: DataDir, reference: Path, tier: str | None) -> DataDir:
    truth = reference_of(read_corrected(reference, tier, file_names(data)), reference)
    return replace(data, turns=truth.timelines, uem=truth.regions or None)


def _annotated_part(dev: DataDir, source: Path) -> DataDir:
    turns = dev.turns or {}
    annotated = [id_ for id_, clip in dev.utterances.items() if turns.get(clip.recording)]
    if not annotated:
        raise UserError(
            "has no reference turns, which --dev needs; add an rttm or annotations", source
        )
    return dev.subset(annotated)
