"""Take an archive's own lists into a project: tracks, performers, and facts about recordings."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import Catalogue, some
from pysnid.formats.kaldi.datadir import is_data_dir
from pysnid.formats.recording_list import RECORDING_LIST, is_recording_list
from pysnid.formats.track_list import (
    Entry,
    ListOf,
    kind_of_list,
    names_recordings,
    read_performers,
    read_tracks,
)
from pysnid.project.workspace import Workspace
from pysnid.store.decisions import RecordingId
from pysnid.store.folders import owner_of
from pysnid.store.importers.baselines import bears_our_mark
from pysnid.store.importers.intake import item_lists_at
from pysnid.store.importers.stale import is_for_earlier_transfer, names_forgotten_person
from pysnid.store.importers.tape_lists import TapeList
from pysnid.store.records import Recording
from pysnid.store.store import Store

logger = logging.getLogger(__name__)


def find_lists(store: Store, source: Path, told: ListOf | None) -> dict[Path, ListOf]:
    """Find the lists among corrections, each with what it lists. Performers come last.

    A folder may hold any other notes, so there a list must name its recording or be named after it.
    """
    if told not in (None, *get_args(ListOf)):
        raise UserError(f"list_of is {told!r}; expected one of: {', '.join(get_args(ListOf))}")
    if store.is_night or is_data_dir(source):
        return {}
    if not source.is_dir():
        files = [source]
    elif owner_of(source):  # Its cue sheets and its list of singers only repeat our guesses.
        files = list(filter(is_recording_list, [source / RECORDING_LIST]))
    else:
        catalogue, files = _catalogue(store), []
        for file in sorted(source.iterdir()):
            if file.name.startswith(".") or (file.name == "singers.csv" and not told):
                continue
            if names_recordings(file) or _named_after(catalogue, file):
                files.append(file)
    lists, item_lists = {}, item_lists_at(source)
    for file in files:
        if not file.is_file() or file in item_lists:
            continue
        try:
            kind = "recordings" if is_recording_list(file) else kind_of_list(file, told)
        except UserError as error:
            if file == source:
                raise
            # It may be just a note on the tape.
            logger.warning("%s; until then, this file is skipped", error)
            continue
        if kind and not bears_our_mark(file):
            lists[file] = kind
    return dict(sorted(lists.items(), key=lambda pair: pair[1] == "performers"))


def take_list(workspace: Workspace, path: Path, kind: ListOf, about: RecordingId | None) -> None:
    """Take in one list as one step of the history, or note that it has to wait for an analysis.

    `about` is the recording that is meant if the list names none of the project's.
    """
    store, intake = workspace.store, workspace.take_in()
    if names_forgotten_person(store, path):
        return
    if kind == "recordings":
        is_inside = path.resolve().parent == store.folder.resolve()
        if not (is_inside and path.name in store.files):  # Our own has been taken in already.
            intake.take_facts(str(path.resolve()), path)
        return
    entries = read_tracks(path) if kind == "tracks" else read_performers(path)
    ready = []
    for id_, own_entries in _by_recording(store, entries, path, about).items():
        recording = store.recordings[id_]
        if own_entries[0].start is not None and is_for_earlier_transfer(store, recording, path):
            continue
        _check_starts(recording, own_entries, path)
        if store.has_items(recording):
            ready.append((recording, own_entries))
        else:
            intake.is_waiting = True

    with intake.step(path) as editor:
        for recording, own_entries in ready:
            tape_list = TapeList(store, recording, own_entries, path)
            if kind == "tracks":
                intake.apply(editor, tape_list.track_edits(), path)
                continue
            # The voices can be named only once they have been grouped under the new limit.
            intake.apply(editor, [tape_list.limit()], path)
            for note in workspace.relabel([recording]):
                logger.warning("%s: %s", recording.name, note)
            intake.apply(editor, tape_list.performer_edits(), path)


def _catalogue(store: Store) -> Catalogue:
    return Catalogue({recording.label: recording.name for recording in store.members()})


def _named_after(catalogue: Catalogue, path: Path) -> str | None:
    """Find the recording of a file such as `side_a.txt` or `side_a.performers.txt`."""
    label = catalogue.find_named(path.absolute().as_posix(), path)
    for ending in ("performers", "singers", "tracks", "titles"):
        if path.stem.lower().endswith(ending):
            stem = path.stem[: -len(ending)].rstrip("._- ")
            label = label or catalogue.find_named(stem, path)
    return label


def _by_recording(
    store: Store, entries: Sequence[Entry], path: Path, about: RecordingId | None
) -> dict[RecordingId, list[Entry]]:
    members = {recording.label: recording.id for recording in store.members()}
    if about is not None and about not in members.values():
        raise UserError(f"has no recording with the id {about!r}", store.folder)
    catalogue, by_name = _catalogue(store), defaultdict(list)
    name = ""
    for entry in entries:
        name = entry.recording or name
        by_name[name].append(entry)

    grouped: dict[RecordingId, list[Entry]] = {}
    strangers = []
    for name, own_entries in by_name.items():
        label = catalogue.find_named(name, path)
        id_ = members.get(label or "")
        # A cue sheet's FILE often has a name that the audio has lost since. A column is deliberate.
        is_loose = not name or (path.suffix.lower() == ".cue" and not _was_known(store, name))
        if id_ is None and len(by_name) == 1 and is_loose:
            only = next(iter(members.values())) if len(members) == 1 else None
            id_ = members.get(_named_after(catalogue, path) or "") or about or only
        if id_ is None:
            strangers.append(name)
        elif id_ in grouped:
            problem = (
                f"calls {store.recordings[id_].label} by two names; use the same name for that "
                "recording in every row"
            )
            raise UserError(problem, path, own_entries[0].line)
        else:
            grouped[id_] = own_entries
    if not grouped:
        problem = f"is about {strangers[0]!r}, which is none" if strangers[0] else "names none"
        raise UserError(
            f"{problem} of the recordings ({some(list(members))}); name the file after one, "
            "or give its id in a column called recording or as a cue sheet's FILE",
            path,
            entries[0].line,
        )
    if strangers:
        logger.warning(
            "%s: the rows about %s are skipped, because the project has no such recording",
            path,
            some(strangers),
        )
    return grouped


def _was_known(store: Store, name: str) -> bool:
    """Whether a file name is that of a recording that has been removed or replaced."""
    catalogue = Catalogue({id_: recording.name for id_, recording in store.recordings.items()})
    return catalogue.find_named(name, store.folder) is not None


def _check_starts(recording: Recording, entries: Sequence[Entry], path: Path) -> None:
    for entry in entries:
        if entry.start and recording.seconds and entry.start >= recording.seconds:
            raise UserError(
                f"starts at {entry.start:g} s, but {recording.name} lasts only "
                f"{recording.seconds:g} s; correct the time, such as 0:03:25 for 3 min 25 s",
                path,
                entry.line,
            )
