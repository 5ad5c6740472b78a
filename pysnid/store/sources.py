"""Whatever a user points at: audio files, folders of them, and data directories."""

import logging
import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.media import in_recorded_order, is_recording
from pysnid.formats.audio.night import Night
from pysnid.formats.ids import distinct_ids, one_line, prefixed, safe_id, safe_speaker_id
from pysnid.formats.kaldi.datadir import DataDir, Utterance, is_data_dir, read_data_dir
from pysnid.store.folders import CACHE, DECISIONS, TRACKS, is_output, owner_of, written_files
from pysnid.store.migrations.unversioned import RECORDINGS
from pysnid.store.opening import load_store

_CACHED = re.compile(rf"{CACHE}/[0-9a-f]{{16,}}[./]")
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir"})

logger = logging.getLogger(__name__)


class Found(NamedTuple):
    """A file in a folder. A symbolic link keeps its own name and folder."""

    path: Path
    name: str
    """Its path from the folder that was searched, with forward slashes."""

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
    """Everything at these paths, with absolute locations. No audio is decoded.

    A file's speaker is its first subfolder, if it has one. A `channel` overrides any that a data
    directory gives. Without `references`, no rttm, uem or reco2num_spk is read. Files keep
    the ids that they have in the first folder of `results` to list its recordings.
    """
    data, files = _gather(paths, references)
    listed = (_listed_recordings(folder) for folder in results if folder and files)
    earlier = next((each for each in listed if each.utterances), DataDir({}))
    return _join(data, _from_files(files, earlier)).on_channel(channel)


def open_clips(paths: Sequence[Path], channel: int | None = None) -> DataDir:
    """Like `open_sources`, for clips that embeddings and trials refer to by id.

    Files get the ids of `with_person_ids`. Data directories keep their own.
    """
    data, files = _gather(paths, references=False)
    return add_clips(data, files.values()).on_channel(channel)


def add_clips(data: DataDir, files: Iterable[Found]) -> DataDir:
    """The data with these files too, under the ids of `with_person_ids`."""
    by_path = {str(found.path): found for found in files}
    clips = _from_files(by_path, DataDir({}))
    return _join(data, with_person_ids(clips, others=data.by_speaker()))


def with_person_ids(data: DataDir, others: Iterable[str] = ()) -> DataDir:
    """Give whole files ids such as PERSON-PATH, where PATH starts inside the person's folder.

    An id follows from the file's own path, so it cannot pass to another person's clip when files
    are added. The ids sort as their speakers do, which Kaldi demands, even beside the clips of
    the speakers in `others`.
    """
    names = data.speaker_names
    by_name = _uncontested_ids({name: safe_speaker_id(name) for name in names.values()})
    speakers = {old: by_name[name] for old, name in names.items()}
    people, paths, wanted = {*speakers.values(), *others}, _distinct_paths(data), {}
    for id_, clip in data.utterances.items():
        inner = clip.name.partition("/")[2]
        own = safe_id(str(PurePosixPath(inner or clip.name).with_suffix("")))
        if inner:
            own = prefixed(own, speakers[clip.speaker])
        elif own.partition("-")[0] in people:
            own = safe_speaker_id(own)  # A file of nobody's must not sort among a person's.
        wanted[paths[id_]] = own
    ids, successors = _uncontested_ids(wanted), {}
    for id_, clip in data.utterances.items():
        new = ids[paths[id_]]
        speaker = speakers[clip.speaker] if "/" in clip.name else new
        successors[id_] = replace(clip, id=new, recording=new, speaker=speaker)
    renamed_people = {speakers[old]: name for old, name in names.items()}
    return replace(data.renamed(successors), speaker_names=renamed_people)


def _uncontested_ids(wanted: Mapping[str, str]) -> dict[str, str]:
    """Where several names want one id, each gets a suffix, so that none takes it from another."""
    claims = Counter(id_.casefold() for id_ in wanted.values())
    contested = [name for name, id_ in wanted.items() if claims[id_.casefold()] > 1]
    return {**wanted, **distinct_ids(contested, wanted.__getitem__, taken=wanted.values())}


def _distinct_paths(data: DataDir) -> dict[str, str]:
    """Each file's name, with as few of the folders above it as will tell it from its namesakes."""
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
    """The data directories joined, and all the other files by their paths."""
    data, files = DataDir({}), {}
    for path in {os.path.abspath(path): path for path in paths}.values():  # noqa: PTH100
        if is_data_dir(path):
            directory = read_data_dir(path, references)
            if not directory.utterances:
                raise UserError("lists no recordings", path / "wav.scp")
            data = _join(data, directory)
        else:
            files.update({str(found.path): found for found in find_audio(path)})
    return data, files


def _listed_recordings(folder: Path) -> DataDir:
    """Those that a folder of results is about, or that a recipe has prepared."""
    if (folder / DECISIONS).is_file():
        listed_now = {}
        # Of two that had one path, the one that is in the project comes last, and so counts.
        for recording in sorted(
            load_store(folder).recordings.values(), key=lambda r: bool(r.source)
        ):
            label, file = recording.label, recording.files[0]
            listed_now[label] = Utterance(label, label, label, Audio(Path(file.path)), file.name)
        return DataDir(listed_now)
    listed = next(filter(is_data_dir, (folder / RECORDINGS, folder / "recordings")), None)
    return read_data_dir(listed, references=False).whole_recordings() if listed else DataDir({})


def open_night(paths: Sequence[Path], leave_out: Container[Path] = ()) -> Night:
    """The recordings in the order given, and those of a folder as they were recorded."""
    names: dict[Audio, str] = {}
    for path in paths:
        found = open_sources([path], references=False).whole_recordings().utterances.values()
        files = {u.name: at for u in found if isinstance(at := u.audio.location, Path)}
        kept = {name: file for name, file in files.items() if file.resolve() not in leave_out}
        places = {name: place for place, name in enumerate(in_recorded_order(kept))}
        for each in sorted(found, key=lambda each: places.get(each.name, 0)):
            if each.name in kept or each.name not in files:
                names.setdefault(each.audio, each.name)
    if not names:
        raise UserError("is what an earlier run wrote; give the recordings of the night", paths[0])
    return Night.of(names)


def earlier_ids(files: Iterable[Found], earlier: DataDir) -> dict[str, str]:
    """The ids that files had, by name. They are known by path or, if it has changed, by name."""
    by_path = {each.audio.location: id_ for id_, each in earlier.utterances.items()}
    ids = {found.name: by_path.pop(found.path, None) for found in files}
    by_name = {earlier.utterances[id_].name: id_ for id_ in by_path.values()}
    return {
        name: kept
        for name, id_ in ids.items()
        if (kept := id_ or by_name.pop(one_line(name), None))
    }


def find_audio(path: Path) -> list[Found]:
    """The file itself, or the audio and video anywhere under a folder."""
    if not path.exists():
        raise UserError("no such file or folder", path)
    if not path.is_dir():
        return [Found(path.absolute(), path.name)]
    copies = {name for name in written_files(path) if name.startswith("report/")}
    files = (f for f in walk(path.absolute()) if f.name not in copies and not _CACHED.match(f.name))
    found = [file for file in files if is_recording(file.path)]
    if not found:
        raise UserError("holds no audio or video files, and no wav.scp", path)
    if owner_of(path) != TRACKS:
        return found
    # Tracks are parts of the recordings that they lie among. Alone, they are what was meant.
    cut = load_store(path).files if (path / DECISIONS).is_file() else {}
    tracks = {*written_files(path), *cut}
    return [file for file in found if file.name not in tracks] or found


def walk(folder: Path, prefix: str = "", ancestors: Set[Path] = frozenset()) -> Iterator[Found]:
    """Every file but hidden ones, and those in the subfolders that pysnid wrote."""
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
            logger.info("%s: passed over, as pysnid wrote it", path)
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
    speakers = distinct_ids(filter(None, (f.subfolder for f in files.values())), safe_speaker_id)
    utterances = {}
    for name, found in by_name.items():
        id_ = ids[name]
        speaker = speakers[found.subfolder] if found.subfolder else id_
        utterances[id_] = Utterance(id_, id_, speaker, Audio(found.path), one_line(found.name))
    return DataDir(utterances, {speaker: one_line(name) for name, speaker in speakers.items()})


def _join(first: DataDir, second: DataDir) -> DataDir:
    """Both, with a suffix on those ids of the second that the first has. Speakers are shared."""
    taken = {id_ for each in first.utterances.values() for id_ in (each.id, each.recording)}
    wanted = {id_ for each in second.utterances.values() for id_ in (each.id, each.recording)}
    if clashes := taken & wanted:
        ids = {id_: id_ for id_ in wanted} | distinct_ids(clashes, str, taken | wanted)
        second = second.renamed(
            {
                id_: replace(
                    old,
                    id=ids[id_],
                    recording=ids[old.recording],
                    speaker=old.speaker if _is_named(old, second) else ids[old.speaker],
                )
                for id_, old in second.utterances.items()
            }
        )
    both = (first, second)
    turns = [each.turns for each in both if each.turns is not None]
    uems = [each.uem for each in both if each.uem is not None]
    return DataDir(
        dict(sorted((first.utterances | second.utterances).items())),
        second.speaker_names | first.speaker_names,
        first.songs | second.songs,
        turns[0] | turns[-1] if turns else None,
        uems[0] | uems[-1] if uems else None,
        first.singer_counts | second.singer_counts,
    )


def _is_named(utterance: Utterance, data: DataDir) -> bool:
    stand_ins = (utterance.id, utterance.recording)
    return utterance.speaker in data.speaker_names or utterance.speaker not in stand_ins
