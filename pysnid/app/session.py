"""One open project: what the page reads of it, and the edits that it sends."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pysnid.app import news, people, views, worker
from pysnid.app.adding import files_of
from pysnid.app.background import Background
from pysnid.app.chores import Chores
from pysnid.app.media import find_media
from pysnid.app.notebook import Notebook
from pysnid.app.views import Colours, View
from pysnid.edits import StaleError
from pysnid.errors import UserError
from pysnid.project import night, sources
from pysnid.project.actions import Action, edits_for, edits_for_person
from pysnid.project.changes import Change
from pysnid.project.locating import missing_files
from pysnid.project.project import Project
from pysnid.project.tracks import check_has_list, is_uncut
from pysnid.report.media import listening_copy
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.records import NIGHT
from pysnid.store.results import Result
from pysnid.store.store import TRACK_LIST, Store
from pysnid.timeline import Span

logger = logging.getLogger(__name__)


class Session:
    """It keeps nothing that matters: every edit, and the history, is saved in the project.

    The page knows each recording by a key, which is safe in an address.

    Parameters
    ----------
    friends, encoder
        For a night: the folder of the model that remembers its singers, and that model's encoder.
    """

    def __init__(self, project: Project, friends: Path, encoder: str | None = None) -> None:
        self.folder, self.is_night = project.folder, project.is_night
        # With a project object of its own, reading never waits for an edit.
        self._reader, self._editor = project, Project(self.folder)
        self._notebook = Notebook(self.folder)
        self._colours = Colours(self._notebook)
        self.background = Background(self.folder, self._notebook, self.is_night)
        self.chores = Chores(self._reader, self.background, friends, encoder)
        self._media: dict[str, Path] = {}
        self._asked_for_media: set[RecordingId] = set()
        self._told: set[tuple[RecordingId, str]] = set()
        self._is_warm = False

        has_results = bool(project.recordings())
        if self.is_night and not has_results and (self.folder / TRACK_LIST).exists():
            self._catch_up(None)  # It is an earlier release's, and has only that list.
        elif has_results:  # An earlier session may have been killed before its files followed.
            self.background.fall_behind()
        self.background.resume()

    def close(self) -> None:
        """Return when the files have followed."""
        self.background.close()
        with self._reader.reading() as workspace:
            if self.is_night and is_uncut(workspace.store):
                message = "Saved. To cut the tracks again, run: pysnid tracks --out %s"
                logger.info(message, self.folder)

    # Reading

    def state(self) -> View:
        """It is cheap enough to ask for twice a second. `stamp` changes when the project does."""
        notes, background = self._notebook.notes, self.background
        return {
            "stamp": self._reader.stamp(),
            "jobs": [job.view() for job in background.running()],
            "isBehind": background.is_behind,
            "trouble": background.trouble,
            "isPaused": bool(notes.waiting) and not background.is_analysing,
            "failures": notes.failures,
        }

    def overview(self) -> View:
        """Show the project's settings, its history and the list of its recordings."""
        stamp, notes = self._reader.stamp(), self._notebook.notes
        with self._reader.reading() as workspace:
            view = views.project_view(workspace.store)
        return view | {"stamp": stamp, "last": notes.last, "friends": str(self.chores.friends)}

    def recording(self, key: str) -> View:
        """Show a recording. This waits for the folder only if there is something to take in."""
        id_ = self._id(key)
        if self._reader.is_behind(id_):
            self._catch_up(id_)
        if not (self._is_warm or self.is_night):
            self._is_warm = True
            threading.Thread(target=self._warm_up, args=[id_], daemon=True).start()
        return self._view(self._reader, id_)

    def question(self, key: str) -> View | None:
        id_ = self._id(key)
        with self._editor.reading() as workspace:  # It has the features that the answer will need.
            question = self._editor.question(id_)
            return question and views.question_view(workspace.store, id_, question, self._colours)

    def people(self) -> View:
        with self._reader.reading() as workspace:
            return {"people": people.everyone(workspace.store, self._colours)}

    def person(self, singer: SingerId) -> View:
        return people.person_view(self._reader, singer, self._colours)

    def search(self, key: str, span: Span) -> View:
        """Find the voice that sings the most in a segment of a recording."""
        with self._reader.reading() as workspace:
            label = workspace.store.recordings[self._id(key)].label
        hits = self._reader.search(
            recording=label, start=span[0], end=span[1], top=people.MOST_HITS
        )
        return {"hits": list(map(people.hit_view, hits))}

    def media(self, key: str, name: str) -> Path:
        """Find a file of a recording's media. If they have been purged, they are made again."""

        def file_in(folder: Path) -> Path:
            return listening_copy(folder) if name == views.SOUND else folder / name

        if not (key in self._media and file_in(self._media[key]).is_file()):
            id_ = self._id(key)
            if self._find_media(id_) is None:
                self.background.start("copy", recording=id_).wait()
            if (folder := self._find_media(id_)) is None:
                raise UserError("has no sound for this recording", self.folder)
            self._media[key] = folder
        return file_in(self._media[key])

    # What only the application remembers

    def note_place(self, key: str, seconds: float) -> None:
        self._id(key)
        with self._notebook.writing() as notes:
            notes.last, notes.places[key] = key, seconds

    def dismiss_failures(self) -> None:
        with self._notebook.writing() as notes:
            notes.failures = []

    # Editing

    def edit(self, action: Action, key: str | None = None) -> View:
        """Do what a person asks, about a recording or else about a singer or the history.

        It is saved when this returns. The answer has the edit's `description`, which is empty if
        nothing changed, and a sentence for each of its `changes`. It also has the `history` and the
        `recording` as they are now.
        """
        id_ = self._id(key) if key else NIGHT if self.is_night else None
        with self._holding() as store:
            # Just as in `recording`. Any further relabelling would make what was seen stale.
            self._editor.catch_up(id_ if id_ and self._editor.is_behind(id_) else None)
            before = self._editor.result(id_) if id_ else None
            change = self._carry_out(action, before if key else None, store)
            changes = news.changes_in_words(store, change, before)
            answer: View = {"description": change.description, "changes": changes}
            answer["notes"] = self._untold(change, id_) if id_ else []
            answer["history"] = views.history_view(store)
            is_listed = any(recording.id == id_ for recording in store.listed())
        return answer | {"recording": self._view(self._editor, id_) if id_ and is_listed else None}

    def leave_out(self) -> None:
        """Take back all that has been added and not heard yet."""
        if self.background.is_analysing:
            raise UserError("pysnid is listening again; cancel that first")
        with self.background.editing(), self._editor.holding() as workspace:
            store = workspace.store
            for file in [file for each in store.members() for file in each.files if file.is_added]:
                night.remove_file(store, file.path)
            sources.forget_unread(store)
            in_use = set(files_of(store))
        self.background.drop_waiting(in_use)

    def _carry_out(self, action: Action, seen: Result | None, store: Store) -> Change:
        if action.verb in ("undo", "redo"):
            if action.version != views.history_view(store)["version"]:
                raise StaleError
            return self._editor.undo() if action.verb == "undo" else self._editor.redo()
        if seen is None:
            people.check_seen(store, action)
            return self._editor.edit(edits_for_person(action, store))
        if action.version != seen.version:
            raise StaleError
        return self._editor.edit(edits_for(action, seen, store))

    def _untold(self, change: Change, id_: RecordingId) -> list[str]:
        """Each relabelling repeats its doubts, but only a failure is worth hearing of again."""
        notes = [note for note in change.notes if (id_, note) not in self._told]
        if notes and not self._editor.is_behind(id_):
            self._told.update((id_, note) for note in notes)
        return notes

    def _catch_up(self, id_: RecordingId | None) -> None:
        with self._holding():
            self._editor.catch_up(id_)

    @contextmanager
    def _holding(self) -> Iterator[Store]:
        with self.background.editing(), self._editor.holding() as workspace:
            check_has_list(workspace.store)
            yield workspace.store

    def _warm_up(self, id_: RecordingId) -> None:
        """Load what the first edit needs while the person listens. That edit reports any fault."""
        time.sleep(worker.QUIET)  # The page is still loading.
        with suppress(UserError, OSError, KeyError), Project(self.folder).reading() as workspace:
            if workspace.store.settings.can_analyse:
                workspace.tapes.warm_up(workspace.store.recordings[id_])

    def _view(self, project: Project, id_: RecordingId) -> View:
        with project.reading() as workspace:
            recording, media = workspace.store.recordings[id_], find_media(workspace, id_)
            view = views.recording_view(workspace.store, recording, media, self._colours)
            if media:
                self._asked_for_media.discard(id_)
                self._media[view["key"]] = media
            elif not (missing_files(recording) or id_ in self._asked_for_media):
                self._asked_for_media.add(id_)  # If that fails, it is not tried again and again.
                self.chores.copy(id_)
        return view | {"place": self._notebook.notes.places.get(view["key"], 0.0)}

    def _find_media(self, id_: RecordingId) -> Path | None:
        with self._reader.reading() as workspace:
            return find_media(workspace, id_)

    def _id(self, key: str) -> RecordingId:
        with self._reader.reading() as workspace:
            for recording in workspace.store.members():
                if recording.hypothesis and views.key_of(recording.label) == key:
                    return recording.id
        raise UserError("that recording is no longer in the project")
