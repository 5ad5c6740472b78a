"""The tables that a user brings: feats.scp and vad.scp, and the ids that they are listed under.

A recipe copies its sources and may give their utterances new ids. The table `utt2origin` leads back
to the old id and folder, where the user's own features and embeddings are found.
"""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Frames
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.ark import Scp
from pysnid.formats.kaldi.datadir import DataDir, is_data_dir, read_data_dir
from pysnid.formats.kaldi.tables import read_table, write_table
from pysnid.formats.kaldi.utterances import Utterance
from pysnid.frontend.mfcc import Mfcc, OwnFeatures

ORIGINS = "utt2origin"
SLACK = 0.1
"""Seconds by which frames may miss their audio's length. Kaldi snips the edges."""
MOST_COLUMNS = 64
"""For diarization, whose full covariances come from a second or two of frames."""

logger = logging.getLogger(__name__)


class Origin(NamedTuple):
    """An utterance's id in the user's own data directory, and that directory."""

    id: str
    folder: Path


def find_origins(sources: Iterable[Path | None], channel: int | None) -> dict[Audio, Origin]:
    """Note the origin of each utterance in those sources that are data directories."""
    origins = {}
    for folder in sources:
        if folder and is_data_dir(folder):
            data = read_data_dir(folder, references=False).on_channel(channel)
            for id_, clip in data.utterances.items():
                origins[clip.audio] = Origin(id_, folder.absolute())
    return origins


def write_origins(data: DataDir, origins: Mapping[Audio, Origin], draft: Path) -> None:
    table = {}
    for id_, clip in data.utterances.items():
        if origin := origins.get(clip.audio):
            table[id_] = f"{origin.id} {origin.folder}"
    if table:
        write_table(draft / ORIGINS, table)


def read_origins(folder: Path, ids: Iterable[str]) -> dict[str, Origin]:
    """An utterance that no recipe has copied is its own origin."""
    table = read_table(folder / ORIGINS) if (folder / ORIGINS).exists() else {}
    origins = {}
    for id_ in ids:
        old_id, _, source = table.get(id_, f"{id_} {folder}").partition(" ")
        origins[id_] = Origin(old_id, Path(source))
    return origins


def find_users_keys(
    folder: Path, ids: Collection[str], keys: Collection[str], table: Path
) -> dict[str, str]:
    """Find each prepared clip's key in a user's table: our id or, if more are there, their own."""
    ours, present = {id_: id_ for id_ in ids}, set(keys)
    theirs = {id_: origin.id for id_, origin in read_origins(folder, ours).items()}
    choices = [ours, theirs] if len(set(theirs.values())) == len(theirs) else [ours]
    best = max(choices, key=lambda choice: len(present.intersection(choice.values())))
    if present.isdisjoint(best.values()):
        raise UserError(f"has the id of none of these clips; use the ids in {folder}", table)
    return best


class OwnTables:
    """The feats.scp and vad.scp of these origins, as the frames that the papers' methods read."""

    def __init__(self, origins: Mapping[str, Origin], is_diarization: bool) -> None:
        self._origins = origins
        folders = sorted({origin.folder for origin in origins.values()})
        for folder in folders:
            if not (folder / "feats.scp").is_file():
                message = "has no feats.scp; --own-features needs data directories that have one"
                raise UserError(message, folder)
        self._feats = {folder: Scp(folder / "feats.scp") for folder in folders}
        self._vads = {f: Scp(f / "vad.scp") for f in folders if (f / "vad.scp").is_file()}
        self.front_end, *others = (self._front_end(each, is_diarization) for each in folders)
        for folder, other in zip(folders[1:], others, strict=True):
            if other != self.front_end:
                first = f"{folders[0]} has {_shape(self.front_end)}"
                message = f"has {_shape(other)}, but {first}; compute both alike"
                raise UserError(message, folder / "feats.scp")

    def note_missing_vads(self) -> None:
        for folder in sorted(self._feats.keys() - self._vads.keys()):
            logger.warning("%s: has no vad.scp, so every frame counts as a voice", folder)

    def state(self, parts: Sequence[Utterance]) -> object:
        """Changes when their frames do."""
        states = []
        for id_, folder in (self._origins[part.id] for part in parts):
            states.append(self._feats[folder].state(id_))
            if folder in self._vads:
                states.append(self._vads[folder].state(id_))
        return states

    def of_utterance(self, clip: Utterance) -> Frames:
        id_, folder = self._origins[clip.id]
        feats, vad = self._feats[folder], self._vads.get(folder)
        columns = self.front_end.own_columns
        if len(frames := feats[id_]) == 0:
            return self.front_end.blank(0)
        if frames.shape[1] != columns:
            problem = f"has {frames.shape[1]} columns, but the first matrix has {columns}"
            raise feats.error(id_, f"{problem}; compute all the features alike")
        is_voice = vad[id_].ravel() if vad else np.ones(len(frames))
        if vad and (len(is_voice) != len(frames) or not np.isin(is_voice, (0, 1)).all()):
            raise vad.error(id_, f"needs a 0 or a 1 for each of its {len(frames)} frames")
        return self.front_end.laid_out(frames, is_voice)

    def of_recording(self, whole: Utterance, parts: Sequence[Utterance]) -> Frames:
        """Each segment's frames at their time, with no voice between."""
        shift, duration = self.front_end.shift, whole.audio.duration()
        found = self.front_end.blank(round(duration / shift))
        for part in parts:
            frames, (id_, folder) = self.of_utterance(part), self._origins[part.id]
            seconds = min(part.audio.end or duration, duration) - part.audio.start
            if abs(len(frames) * shift - seconds) > SLACK:
                problem = f"has {len(frames)} frames for {seconds:.2f} s"
                raise self._feats[folder].error(id_, f"{problem}; diarization needs one each 10 ms")
            rows = found[round(part.audio.start / shift) :][: len(frames)]
            rows[:] = frames[: len(rows)]
        return found

    def _front_end(self, folder: Path, is_diarization: bool) -> OwnFeatures:
        feats, shift, table = self._feats[folder], Mfcc().shift, folder / "frame_shift"
        columns = _width(feats)
        if table.exists():
            text = read_text(table).strip()
            shift = float(text) if text.replace(".", "", 1).isdecimal() else 0
            if not 0 < shift < 1:
                raise UserError(
                    "expected the seconds from one frame to the next, as in 0.01", table
                )
        found = OwnFeatures(own_columns=columns, frame_shift=shift)
        if is_diarization and (shift != Mfcc().shift or columns > MOST_COLUMNS):
            needed = f"diarization needs at most {MOST_COLUMNS} every 10 ms"
            raise UserError(f"has {_shape(found)}, but {needed}", feats.path)
        return found


def _width(feats: Scp) -> int:
    """Of the first matrix that can be read. Any before it fail as their own utterances."""
    errors = []
    for id_ in feats:
        try:
            if width := feats[id_].shape[1]:
                return int(width)
        except UserError as error:
            errors.append(error)
    raise errors[0] if errors else UserError("lists no frames; compute them again", feats.path)


def _shape(features: OwnFeatures) -> str:
    return f"{features.own_columns} columns every {1000 * features.shift:g} ms"
