"""Forget a person who has withdrawn their consent: in the store, the folder and a model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.reading import format_named
from pysnid.formats.audio.containers import read_tags
from pysnid.formats.audio.media import is_recording
from pysnid.formats.ids import tidy
from pysnid.formats.model import is_model, load_model
from pysnid.project import tracks
from pysnid.project.finding import find_singer
from pysnid.project.indexing import update_index
from pysnid.project.media import drop_copies
from pysnid.project.unlearning import without_subject
from pysnid.project.workspace import Workspace
from pysnid.store.cast import Cast
from pysnid.store.decisions import RecordingId
from pysnid.store.erasure import Subject, erase, sung_by
from pysnid.store.folders import (
    BOOKKEEPING,
    CACHE,
    DECISIONS,
    ENROLL,
    RECIPE_RESULTS,
    claimed,
    written_files,
)
from pysnid.store.index import INDEX as VOICE_INDEX
from pysnid.store.models import save_model
from pysnid.store.records import NIGHT
from pysnid.store.roster import FOLDER, INDEX, write_roster
from pysnid.store.store import HISTORY, TABLES, Store, file_digest
from pysnid.timeline import Span, intersect

_LARGEST_TEXT = 2**26
"""Bytes. A larger file in the folder is no list or annotation, and is not searched."""


@dataclass(frozen=True)
class Forgetting:
    """What forgetting one person does.

    Attributes
    ----------
    segments
        The time that becomes restricted, by the id of its recording.
    deleted
        The backups and edited files in the project that name the person. Any edits in them have
        been taken in, so the new files have everyone else's.
    model
        The model that the person is taken out of, if one was given that knows them.
    remaining
        The files that pysnid leaves alone, though they hold the person's voice or name. These are
        the original recordings, any other model of the project's, and files of the user's own.
        Afterwards they also include our lists, if a note or a file's name there has a part of it.
    names
        What to call each recording of `segments`.
    """

    segments: dict[RecordingId, list[Span]] = field(default_factory=dict)
    deleted: list[Path] = field(default_factory=list)
    model: Path | None = None
    remaining: list[Path] = field(default_factory=list)
    names: dict[RecordingId, str] = field(default_factory=dict)


def find_subject(store: Store, name: str, model: Path | None) -> Subject:
    """Find who is meant by a name or a label. A person may be known only to the model."""
    if store.command == RECIPE_RESULTS:
        raise UserError(
            "belongs to a recipe, whose earlier stages keep features of every voice. Take the "
            "person's segments out of the data directory, and run it again in a new work folder",
            store.folder,
        )
    name = tidy(name)
    singer = find_singer(store, name, store.members())
    # They may be heard only in a recording that has left, or nowhere any more.
    singer = singer or find_singer(store, name, store.recordings.values())
    if singer := singer or Cast(store).named(name):
        subject, former_names = Subject.of(store, singer), set[str]()
        for folder in filter(None, dict.fromkeys((model, _own_model(store)))):
            known = load_model(folder)
            former_names |= known.singers.keys() - without_subject(known, store, subject).singers
        return Subject.of(store, singer, former_names)
    stranger = Subject(frozenset(), frozenset({name}))
    if model and _knows(model, store, stranger):
        return stranger
    problem = f"has no singer called {name!r}; give a name or an id that `pysnid people` shows"
    raise UserError(problem, store.folder)


def plan(store: Store, subject: Subject, model: Path | None) -> Forgetting:
    """Work out what would happen. This changes nothing."""
    segments, remaining = {}, []
    for recording in store.recordings.values():
        if spans := sung_by(store, recording, subject):
            segments[recording.id] = spans
            for file, span in zip(recording.files, recording.file_spans, strict=True):
                if len(recording.files) == 1 or intersect([span], spans):
                    remaining.append(Path(file.path))
    own_model = _own_model(store)
    is_given = own_model and model and own_model.resolve() == model.resolve()
    if own_model and not is_given and _knows(own_model, store, subject):
        remaining.append(own_model)

    deleted = []
    for path in _files_naming(store, subject):
        is_backup = path.match("decisions.old*.json")
        is_taken_in = path.name in store.saved and not store.is_edited(path.name)
        if path.parent == store.folder and (is_backup or is_taken_in):
            deleted.append(path)
        else:
            remaining.append(path)
    remaining += _outside_files_naming(store, subject)
    names = {id_: NIGHT if store.is_night else store.recordings[id_].name for id_ in segments}
    knowing = model if model and _knows(model, store, subject) else None
    return Forgetting(segments, deleted, knowing, list(dict.fromkeys(remaining)), names)


def forget(workspace: Workspace, subject: Subject, planned: Forgetting) -> None:
    """Carry out a plan. The folder's tables and pages follow at the next run.

    The store changes last. So if this is stopped, the name still leads to all that is left.
    """
    store = workspace.store
    if planned.model:
        with claimed(planned.model, ENROLL):
            save_model(without_subject(load_model(planned.model), store, subject), planned.model)
    for path in (*planned.deleted, *(store.folder / BOOKKEEPING).glob("saved.*")):
        path.unlink()
        store.saved.pop(path.name, None)
    drop_copies(store, map(store.recordings.__getitem__, planned.segments))
    store.erased_versions += map(file_digest, _outside_files_naming(store, subject))
    if (store.folder / INDEX).exists():
        _remove_from_roster(workspace, subject)

    track_files = tracks.files_by_song(store) if store.is_night else {}
    retagged = {id_ for id_, file in track_files.items() if _is_tagged_with(store, file, subject)}
    erase(store, subject, planned.segments)
    store.save()
    store.drop_unused_blobs()
    if store.is_night and track_files:
        tracks.drop_restricted_tracks(store, track_files, retagged)
    workspace.forget_methods()
    try:
        update_index(workspace)
    except UserError:  # Without the network, the index can only go whole. A run makes it again.
        (store.folder / VOICE_INDEX).unlink(missing_ok=True)


def with_mentions(store: Store, subject: Subject, planned: Forgetting) -> Forgetting:
    """Add the lists that still point to the person, as by a first name or a recording's name."""
    remaining = list(planned.remaining)
    for path in (store.folder / name for name in TABLES):
        if path.is_file() and subject.is_hinted_at_in(_text_of(path)):
            remaining.append(path)
    return replace(planned, remaining=remaining)


def _is_tagged_with(store: Store, file: str, subject: Subject) -> bool:
    if not (file and (store.folder / file).is_file()):
        return False
    tags, _ = read_tags(store.folder / file)
    return any(map(subject.is_named_in, [file, *tags.values()]))


def _outside_files_naming(store: Store, subject: Subject) -> list[Path]:
    """Find the lists and annotations from elsewhere that were taken in, and that name them."""
    paths = [path for path in map(Path, store.saved) if path.is_absolute() and path.is_file()]
    return [path for path in paths if subject.is_named_in(_text_of(path))]


def _own_model(store: Store) -> Path | None:
    folder = Path(store.settings.singers)
    return folder if store.settings.singers and is_model(folder) else None


def _knows(folder: Path, store: Store, subject: Subject) -> bool:
    model = load_model(folder)
    return without_subject(model, store, subject) is not model


def _files_naming(store: Store, subject: Subject) -> Iterator[Path]:
    """Find the files that name the person and that the next run would not replace."""
    ours = written_files(store.folder)
    for path in sorted(store.folder.rglob("*")):
        name = path.relative_to(store.folder).as_posix()
        is_internal = name.partition("/")[0] in (CACHE, HISTORY, BOOKKEEPING, DECISIONS, *TABLES)
        if is_internal or name == VOICE_INDEX or not path.is_file():
            continue
        if name in ours and ("/" in name or store.digest_of_file(name) in ours[name]):
            continue
        # The record in one of our annotation files is packed, so a search cannot see into it.
        recordings = store.saved[name].turns if name in store.saved and format_named(path) else {}
        is_theirs = any(sung_by(store, store.recordings[id_], subject) for id_ in recordings)
        if is_theirs or subject.is_named_in(name) or subject.is_named_in(_text_of(path)):
            yield path


def _text_of(path: Path) -> str:
    if path.stat().st_size > _LARGEST_TEXT or is_recording(path):
        return ""
    return path.read_bytes().replace(b"\0", b"").decode(errors="replace")  # Praat saves UTF-16.


def _remove_from_roster(workspace: Workspace, subject: Subject) -> None:
    roster = workspace.linking.roster
    for id_, voices in roster.items():
        roster[id_] = [voice for voice in voices if voice.singer not in subject.ids]
    with workspace.store.publishing(lambda name: not name.startswith(f"{FOLDER}/")) as draft:
        write_roster(roster, draft)
    for stray in (workspace.store.folder / FOLDER).glob("*.csv"):  # Version 0.1 kept a list here.
        stray.unlink()
