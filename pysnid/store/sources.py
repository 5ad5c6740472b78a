"""Find the recordings in the paths that a user gives: files, folders and data directories."""

import logging
import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.media import in_recorded_order, is_recording
from pysnid.formats.audio.night import Night
from pysnid.formats.ids import distinct_ids, one_line, prefixed, safe_id, safe_speaker_id
from pysnid.formats.kaldi.datadir import DataDir, Utterance, is_data_dir, read_data_dir
from pysnid.store.folders import (
    CACHE,
    DECISIONS,
    RECORDINGS,
    TRACKS,
    is_output,
    owner_of,
    written_files,
)

if TYPE_CHECKING:
    from pysnid.store.store import Store

_CACHED = re.compile(rf"{CACHE}/[0-9a-f]{{16,}}[./]")
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir"})

logger = logging.getLogger(__name__)


class NoAudioError(UserError):
    """A folder holds no recording."""


class Found(NamedTuple):
    """A file in a folder. A symbolic link keeps its own name and folder."""

    path: Path
    name: str
    """The file's path from the folder that was searched, with forward slashes."""

    @property
    def subfolder(self) -> str | None:
        return self.name.partition("/")[0] if "/" in self.name else None

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem


def open_sources(
    paths: Sequence[Path],
    channel: int | None = None,
    references: bool = True,
    results: Sequence[Path | None] = (),
) -> DataDir:
    """List the recordings at these paths, with absolute locations. No audio is decoded.

    Parameters
    ----------
    paths
        Audio files, folders and data directories. The speaker of a file in a folder is its first
        subfolder, if it has one.
    channel
        The channel to use. It overrides any that a data directory gives.
    references
        Whether to read a data directory's rttm, uem and reco2num_spk.
    results
        Folders of earlier results. Files keep the ids that they have in the first of these that
        lists any recordings.
    """
    data, files = _gather(paths, references)
    earlier = DataDir({})
    for folder in results:
        if folder and files:
            listed = _listed_recordings(folder)
            if listed.utterances:
                earlier = listed
                break
    return _merge(data, _from_files(files, earlier)).on_channel(channel)


def open_clips(paths: Sequence[Path], channel: int | None = None) -> DataDir:
    """List clips that embeddings and trials refer to by id, as `open_sources` lists recordings.

    Files get their ids from `with_person_ids`. The utterances of data directories keep theirs.
    """
    data, files = _gather(paths, references=False)
    return add_clips(data, files.values()).on_channel(channel)


def add_clips(data: DataDir, files: Iterable[Found]) -> DataDir:
    """Add files to a data directory, with ids from `with_person_ids`."""
    by_path = {str(found.path): found for found in files}
    clips = _from_files(by_path, DataDir({}))
    return _merge(data, with_person_ids(clips, others=data.by_speaker()))


def with_person_ids(data: DataDir, others: Iterable[str] = ()) -> DataDir:
    """Give whole files ids such as PERSON-PATH, where PATH starts inside the person's folder.

    An id follows from the file's own path, so it cannot pass to another person's clip when files
    are added. The ids sort as their speakers do, which Kaldi demands, even beside the clips of
    the speakers in `others`.
    """
    names = data.speaker_names
    by_name = _uncontested_ids({name: safe_speaker_id(name) for name in names.values()})
    speakers = {old: by_name[name] for old, name in names.items()}
    people = {*speakers.values(), *others}
    paths = _distinct_paths(data)

    wanted = {}
    for id_, clip in data.utterances.items():
        inner_path = clip.name.partition("/")[2]
        clip_id = safe_id(str(PurePosixPath(inner_path or clip.name).with_suffix("")))
        if inner_path:
            clip_id = prefixed(clip_id, speakers[clip.speaker])
        elif clip_id.partition("-")[0] in people:
            # A file that is in nobody's folder must not sort among a person's clips.
            clip_id = safe_speaker_id(clip_id)
        wanted[paths[id_]] = clip_id
    ids = _uncontested_ids(wanted)

    successors = {}
    for id_, clip in data.utterances.items():
        new_id = ids[paths[id_]]
        speaker = speakers[clip.speaker] if "/" in clip.name else new_id
        successors[id_] = replace(clip, id=new_id, recording=new_id, speaker=speaker)
    renamed_people = {speakers[old]: name for old, name in names.items()}
    return replace(data.renamed(successors), speaker_names=renamed_people)


def _uncontested_ids(wanted: Mapping[str, str]) -> dict[str, str]:
    """Add a suffix for every name that wants the same id as another, so that none wins it."""
    claims = Counter(id_.casefold() for id_ in wanted.values())
    contested = [name for name, id_ in wanted.items() if claims[id_.casefold()] > 1]
    return {**wanted, **distinct_ids(contested, wanted.__getitem__, taken=wanted.values())}


def _distinct_paths(data: DataDir) -> dict[str, str]:
    """Find the shortest ending of each file's path that tells it from files of the same name."""
    namesakes: dict[str, dict[str, tuple[str, ...]]] = {}
    for id_, clip in data.utterances.items():
        namesakes.setdefault(clip.name, {})[id_] = Path(str(clip.audio.location)).parts
    paths: dict[str, str] = {}
    for name, files in namesakes.items():
        depth = name.count("/") + 1
        while len({parts[-depth:] for parts in files.values()}) < len({*files.values()}):
            depth += 1
        paths |= {id_: "/".join(parts[-depth:]) for id_, parts in files.items()}
    return paths


def _gather(paths: Sequence[Path], references: bool) -> tuple[DataDir, dict[str, Found]]:
    """Merge the data directories among the paths, and collect the other files by their paths."""
    data, files = DataDir({}), {}
    distinct_paths = {os.path.abspath(path): path for path in paths}  # noqa: PTH100
    for path in distinct_paths.values():
        if is_data_dir(path):
            directory = read_data_dir(path, references)
            if not directory.utterances:
                raise UserError("lists no recordings", path / "wav.scp")
            data = _merge(data, directory)
        else:
            files.update({str(found.path): found for found in find_audio(path)})
    return data, files


def _listed_recordings(folder: Path) -> DataDir:
    """Read the recordings that a folder of results is about, or that a recipe has prepared."""
    if (folder / DECISIONS).is_file():
        listed_now = {}
        recordings = _store_of(folder).recordings.values()
        # If two recordings had the same path, the one still in the project comes last, and wins.
        for recording in sorted(recordings, key=lambda recording: bool(recording.source)):
            label, file = recording.label, recording.files[0]
            listed_now[label] = Utterance(label, label, label, Audio(Path(file.path)), file.name)
        return DataDir(listed_now)
    listed = next(filter(is_data_dir, (folder / RECORDINGS, folder / "recordings")), None)
    return read_data_dir(listed, references=False).whole_recordings() if listed else DataDir({})


def _store_of(folder: Path) -> "Store":
    from pysnid.store.opening import load_store  # Most sources are no project, and need not wait.

    return load_store(folder)


def open_night(paths: Sequence[Path], leave_out: Container[Path] = ()) -> Night:
    """Put the recordings of a night on one clock.

    Parameters
    ----------
    paths
        The sources, in order. The files of a folder are put in the order of their recording.
    leave_out
        The resolved paths of files to skip, such as the tracks that an earlier run wrote.
    """
    names: dict[Audio, str] = {}
    for path in paths:
        recordings = open_sources([path], references=False).whole_recordings().utterances.values()
        files = {}
        for recording in recordings:
            if isinstance(recording.audio.location, Path):
                files[recording.name] = recording.audio.location
        kept = {name: file for name, file in files.items() if file.resolve() not in leave_out}
        positions = {name: position for position, name in enumerate(in_recorded_order(kept))}
        for recording in sorted(recordings, key=lambda each: positions.get(each.name, 0)):
            if recording.name in kept or recording.name not in files:
                names.setdefault(recording.audio, recording.name)
    if not names:
        raise UserError(
            "holds only what an earlier run wrote; give the recordings of the night", paths[0]
        )
    return Night.of(names)


def earlier_ids(files: Iterable[Found], earlier: DataDir) -> dict[str, str]:
    """Find the ids that files had in `earlier`, and return them by the files' names.

    A file is recognised by its path or, if that has changed, by its name.
    """
    unmatched_by_path = {each.audio.location: id_ for id_, each in earlier.utterances.items()}
    matched_by_path = {found.name: unmatched_by_path.pop(found.path, None) for found in files}
    unmatched_by_name = {earlier.utterances[id_].name: id_ for id_ in unmatched_by_path.values()}
    ids = {}
    for name, matched in matched_by_path.items():
        id_ = matched or unmatched_by_name.pop(one_line(name), None)
        if id_:
            ids[name] = id_
    return ids


def find_audio(path: Path) -> list[Found]:
    """List the audio and video files anywhere under a folder, or the one file that is given."""
    if not path.exists():
        raise UserError("no such file or folder", path)
    if not path.is_dir():
        return [Found(path.absolute(), path.name)]
    copies = {name for name in written_files(path) if name.startswith("report/")}
    found = []
    for file in walk(path.absolute()):
        if file.name not in copies and not _CACHED.match(file.name) and is_recording(file.path):
            found.append(file)
    if not found:
        raise NoAudioError("holds no audio or video files, and no wav.scp", path)
    if owner_of(path) != TRACKS:
        return found
    # Tracks only repeat the recordings beside them, so they count only if there is nothing else.
    cut = _store_of(path).files if (path / DECISIONS).is_file() else {}
    tracks = {*written_files(path), *cut}
    return [file for file in found if file.name not in tracks] or found


def walk(folder: Path, prefix: str = "", ancestors: Set[Path] = frozenset()) -> Iterator[Found]:
    """Yield the files under a folder, except hidden ones and those in folders that pysnid wrote."""
    if (real := folder.resolve()) in ancestors:
        return  # A link back to a folder that we are in.
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        path = folder / entry.name
        if not entry.is_dir():
            yield Found(path, prefix + entry.name)
        elif is_output(path):
            logger.info("%s: is skipped, because pysnid wrote it", path)
        else:
            yield from walk(path, f"{prefix}{entry.name}/", ancestors | {real})


def _from_files(files: Mapping[str, Found], earlier: DataDir) -> DataDir:
    # Ids follow from names, so moving a folder keeps them. Only a repeated name needs its path.
    by_name: dict[str, Found] = {}
    for path, found in sorted(files.items()):
        by_name[path if found.name in by_name else found.name] = found
    kept = earlier_ids((Found(found.path, name) for name, found in by_name.items()), earlier)
    new = by_name.keys() - kept.keys()
    ids = kept | distinct_ids(new, lambda name: safe_id(by_name[name].stem), kept.values())
    subfolders = [found.subfolder for found in files.values() if found.subfolder]
    speakers = distinct_ids(subfolders, safe_speaker_id)
    utterances = {}
    for name, found in by_name.items():
        id_ = ids[name]
        speaker = speakers[found.subfolder] if found.subfolder else id_
        utterances[id_] = Utterance(id_, id_, speaker, Audio(found.path), one_line(found.name))
    return DataDir(utterances, {speaker: one_line(name) for name, speaker in speakers.items()})


def _merge(first: DataDir, second: DataDir) -> DataDir:
    """Merge two data directories, adding a suffix to each id of the second that the first has.

    Named speakers keep their ids, so the two directories share them.
    """
    taken, wanted = _ids_in(first), _ids_in(second)
    if clashes := taken & wanted:
        ids = {id_: id_ for id_ in wanted} | distinct_ids(clashes, str, taken | wanted)
        successors = {}
        for id_, old in second.utterances.items():
            speaker = old.speaker if _is_named(old, second) else ids[old.speaker]
            recording = ids[old.recording]
            successors[id_] = replace(old, id=ids[id_], recording=recording, speaker=speaker)
        second = second.renamed(successors)
    both = (first, second)
    turns = [data.turns for data in both if data.turns is not None]
    uems = [data.uem for data in both if data.uem is not None]
    return DataDir(
        dict(sorted((first.utterances | second.utterances).items())),
        second.speaker_names | first.speaker_names,
        first.songs | second.songs,
        turns[0] | turns[-1] if turns else None,
        uems[0] | uems[-1] if uems else None,
        first.singer_counts | second.singer_counts,
    )


def _ids_in(data: DataDir) -> set[str]:
    """Collect the ids of both the utterances and the recordings."""
    ids: set[str] = set()
    for utterance in data.utterances.values():
        ids.update((utterance.id, utterance.recording))
    return ids


def _is_named(utterance: Utterance, data: DataDir) -> bool:
    """Whether an utterance has a real speaker, and not just its id or its recording's."""
    stand_ins = (utterance.id, utterance.recording)
    return utterance.speaker in data.speaker_names or utterance.speaker not in stand_ins
