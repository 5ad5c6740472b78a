"""Where a prepared utterance came from, since the user's own tables still have its old id."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pysnid.formats.audio import Audio
from pysnid.formats.kaldi.datadir import DataDir, is_data_dir, read_data_dir
from pysnid.formats.kaldi.tables import read_table, write_table

ORIGINS = "utt2origin"


class Origin(NamedTuple):
    id: str
    folder: Path


def find_origins(sources: Iterable[Path | None], channel: int | None) -> dict[Audio, Origin]:
    """Of the utterances in those sources that are data directories."""
    return {
        clip.audio: Origin(id_, folder.absolute())
        for folder in sources
        if folder and is_data_dir(folder)
        for id_, clip in read_data_dir(folder, False).on_channel(channel).utterances.items()
    }


def write_origins(data: DataDir, origins: Mapping[Audio, Origin], draft: Path) -> None:
    found = ((id_, origins.get(clip.audio)) for id_, clip in data.utterances.items())
    if table := {id_: f"{origin.id} {origin.folder}" for id_, origin in found if origin}:
        write_table(draft / ORIGINS, table)


def read_origins(folder: Path, ids: Iterable[str]) -> dict[str, Origin]:
    """An utterance that no recipe has copied is its own origin."""
    table = read_table(folder / ORIGINS) if (folder / ORIGINS).exists() else {}
    fields = {id_: table.get(id_, f"{id_} {folder}").partition(" ") for id_ in ids}
    return {id_: Origin(old, Path(source)) for id_, (old, _, source) in fields.items()}
