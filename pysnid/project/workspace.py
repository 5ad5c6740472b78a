"""A project in memory: how it is loaded, held, changed and saved."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.night import Night
from pysnid.identification.model import Model
from pysnid.project import sources
from pysnid.project.changes import Change, Snapshot
from pysnid.project.linking import Linking
from pysnid.project.methods import Methods
from pysnid.project.progress import Watch
from pysnid.project.questions import least_like
from pysnid.project.tapes import Tapes
from pysnid.store import history
from pysnid.store.cast import Cast
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.edits import Edit
from pysnid.store.edits.apply import Editor
from pysnid.store.folders import DECISIONS, claimed
from pysnid.store.importers.intake import Intake
from pysnid.store.opening import load_store
from pysnid.store.records import NIGHT, Recording, Settings
from pysnid.store.roster import INDEX
from pysnid.store.store import SINGERS, Store
from pysnid.timeline import Span, Turn


@dataclass
class Workspace:
    """A store, with all that has been loaded or found for it since it was read.

    Attributes
    ----------
    present, night_audio
        The audio that the last scan found.
    corrections
        A call for each file that waits for a first analysis, which takes it in.
    model
        One that was given as an object, and so cannot be remembered.
    intake
        It is there only while the folder is held.
    """

    store: Store
    present: dict[RecordingId, Audio] = field(default_factory=dict)
    night_audio: Night | None = None
    corrections: list[Callable[[], None]] = field(default_factory=list)
    model: Model | None = None
    intake: Intake | None = None
    has_taken_in: bool = False

    @cached_property
    def methods(self) -> Methods:
        return Methods(self.store, self.model)

    @cached_property
    def tapes(self) -> Tapes:
        return Tapes(self.store, self.methods, self.present)

    @cached_property
    def linking(self) -> Linking:
        return Linking(self.tapes)

    def forget_methods(self) -> None:
        """Call this when the settings, or the files that they name, may have changed."""
        for name in ("methods", "tapes", "linking"):
            vars(self).pop(name, None)

    def begin_intake(self) -> None:
        self.intake, self.has_taken_in = Intake(self.store), False

    def take_in(self) -> Intake:
        """Read the folder's files once for each time that it is held."""
        assert self.intake is not None
        if not self.has_taken_in:
            self.has_taken_in = True
            _link_afresh_if_asked(self.store)
            self.intake.take_folder()
        return self.intake

    def take_waiting_lists(self) -> bool:
        """Take in the lists of items that could not be read before their recordings' analysis."""
        if not (self.take_in().is_waiting or self.corrections):
            return False
        self.settle(Watch())
        self.begin_intake()
        waiting, self.corrections = self.corrections, []
        self.take_in()
        for take_again in waiting:
            take_again()
        self.corrections = []
        return True

    def apply(self, edits: Sequence[Edit]) -> str:
        """Carry out edits as one step of the history, and describe it."""

        def unlike(recording: Recording, span: Span, among: Sequence[Turn]) -> Sequence[Turn]:
            with suppress(UserError):  # Without its audio, the surest turn has to do.
                return least_like(self.tapes, recording, span, among)
            return ()

        store = self.store
        before, editor = store.decisions.copy(), Editor(store, unlike)
        for edit in edits:
            editor.apply(edit)
        history.record_step(store, before, history.in_words(editor.words))
        return history.in_words(editor.words)

    def changing(self, about: Iterable[RecordingId], change: Callable[[], str]) -> Change:
        """Make a change, relabel the recordings that it is `about`, and tell what differs."""
        store, about = self.store, set(about) | ({NIGHT} if self.store.is_night else set())
        snapshot = Snapshot(store, about)
        description = change()
        members = [recording for recording in store.members() if recording.id in about]
        notes = self.relabel(members)
        Cast(store).give_numbers()
        return Change(description, snapshot.changes(), notes)

    def relabel(self, recordings: Sequence[Recording]) -> list[str]:
        """Diarize those that need it again. Returns what the person should be told."""
        notes = []
        for recording in () if self.store.is_night else recordings:
            try:
                notes += self.tapes.relabel(recording)
                if self.store.settings.link:
                    self.linking.link_new_voices(recording)
            except UserError as error:
                notes.append(f"Saved, but the other turns cannot be relabelled: {error}")
        return notes

    def settle(self, watch: Watch) -> None:
        """Link any new voices, and give every singer a label."""
        if self.store.settings.link:
            self.linking.update(watch)
        Cast(self.store).give_numbers()


class Keeper:
    """Keeps a workspace in step with its folder, which other processes may change too."""

    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.command = folder, command
        self._lock = threading.RLock()
        self._workspace: Workspace | None = None
        self._stamp = ""
        self._is_held = False

    @contextmanager
    def holding(self) -> Iterator[Workspace]:
        """Take the folder's lock. Only the outermost of nested calls saves."""
        with self._lock:
            if self._is_held:
                yield self._loaded()
                return
            with claimed(self.folder, self.command):
                try:
                    workspace = self._loaded()
                    workspace.begin_intake()
                    self._is_held = True
                    yield workspace
                    if workspace.store.recordings or not self._is_new(workspace.store):
                        self.save()
                    workspace.intake = None
                except BaseException:
                    self._workspace = None
                    raise
                finally:
                    self._is_held = False

    @contextmanager
    def reading(self) -> Iterator[Workspace]:
        with self._lock:
            yield self._loaded()

    def save(self) -> None:
        assert self._workspace is not None
        self._workspace.store.save()
        self._stamp = self.stamp()

    def stamp(self) -> str:
        try:
            status = (self.folder / DECISIONS).stat()
        except OSError:
            return ""
        return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"

    def _loaded(self) -> Workspace:
        """Read the folder, if it has not been read or somebody else has changed it."""
        if self._workspace is None or (not self._is_held and self._stamp != self.stamp()):
            self._stamp = self.stamp()
            self._workspace = Workspace(load_store(self.folder, self.command))
            sources.follow_moves(self._workspace.store)
        return self._workspace

    def _is_new(self, store: Store) -> bool:
        return not self.stamp() and replace(store.settings, home="") == Settings()


def _link_afresh_if_asked(store: Store) -> None:
    """Moving singers.csv and the roster away forgets the links, and the names typed for them."""
    has_either = (store.folder / SINGERS).exists() or (store.folder / INDEX).exists()
    if has_either or SINGERS not in store.files or not store.has_any_output():
        return
    store.set_aside()
    del store.files[SINGERS]
    store.columns.pop(SINGERS, None)
    store.saved.pop(SINGERS, None)
    store.singer_versions.clear()
    in_corrections: set[SingerId | None] = set()
    for corrections in store.decisions.recordings.values():
        in_corrections.update(turn.singer for turn in corrections.held)
    for id_, identity in store.identities.items():
        identity.number, identity.linked_to, identity.is_linked = None, None, False
        if id_ not in in_corrections:
            store.decisions.singers.pop(id_, None)
