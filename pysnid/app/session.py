"""One project under review: all that the server asks of it, for tapes and nights alike."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pysnid.app import views
from pysnid.app.edits import EditRequest, edits_for
from pysnid.app.follower import Follower
from pysnid.app.media import find_media
from pysnid.app.views import View
from pysnid.edits import StaleError
from pysnid.errors import UserError
from pysnid.formats.ids import safe_file_name
from pysnid.project.album import album_of, enroll_night
from pysnid.project.changes import Change
from pysnid.project.files import is_synthetic
from pysnid.project.project import Project
from pysnid.project.tracks import is_uncut
from pysnid.report.style import Palette
from pysnid.store.decisions import RecordingId
from pysnid.store.folders import ENROLL, RECIPE_RESULTS, check_owner
from pysnid.store.records import NIGHT
from pysnid.store.store import TRACK_LIST, Store

logger = logging.getLogger(__name__)


class ReviewSession:
    """It keeps nothing that matters: every edit, and the history, is saved in the project.

    The page knows each recording by a key, which is safe in an address.

    Parameters
    ----------
    folder
        As for `Project.open`.
    model, encoder
        For a night: the folder of the model that learns the confirmed solos, and its encoder.
    """

    def __init__(self, folder: Path, model: Path | None = None, encoder: str | None = None) -> None:
        self._project = Project.open(folder.absolute())
        self.folder, self.is_night = self._project.folder, self._project.is_night
        if model and not self.is_night:
            raise UserError("holds no tracks to enrol; leave out --enroll", folder)
        if model:
            check_owner(model, ENROLL)
        self._model, self._encoder = model, encoder
        self._palette = Palette()
        self._media: dict[str, Path] = {}
        self._told: set[tuple[RecordingId, str]] = set()
        self._warm: RecordingId | None = None

        # The follower has a project object of its own, so that reading never waits for it.
        self._background = Project(self.folder)
        self._follower = Follower(lambda cancel: self._background.run(cancel=cancel))
        if self.is_night:
            self._catch_up(None)
            self.view(NIGHT)  # The first time, this makes the copy to listen to.
        elif not self._project.recordings():
            raise UserError("has no results yet; run the command that made it once more", folder)
        self._fall_behind()  # An earlier session may have been killed before its files followed.

    def close(self) -> None:
        """Return when the files have followed."""
        self._follower.close()
        with self._project.reading() as workspace:
            if self.is_night and is_uncut(workspace.store):
                message = "Saved. To cut the tracks again, run: pysnid tracks --out %s"
                logger.info(message, self.folder)

    # Reading

    def page_values(self) -> dict[str, object]:
        """Get what the page's template needs."""
        with self._project.reading() as workspace:
            store, place = workspace.store, self.folder.resolve()
            # Every system of a recipe has a folder called "results".
            name = place.parent.name if store.command == RECIPE_RESULTS else place.name
            return {
                "name": store.settings.album if self.is_night else name,
                "rows": views.recording_rows(store, self._palette_for(store)),
                "synthetic": is_synthetic(store),
                "is_night": self.is_night,
                "model": self._model,
            }

    def state(self) -> View:
        """It is cheap enough to ask for every second. The `stamp` changes when the project does."""
        behind, trouble = self._follower.is_behind, self._follower.trouble
        return {"stamp": self._project.stamp(), "behind": behind, "trouble": trouble}

    def view(self, key: str) -> View:
        """Show a recording. This waits for the folder only if there is something to take in."""
        id_ = self._id(key)
        if self._project.is_behind(id_):
            self._catch_up(id_)
        if not self.is_night and self._warm != id_:
            self._follower.when_idle(partial(self._warm_up, id_))
        return self._view(key, id_)

    def question(self, key: str) -> View | None:
        id_ = self._id(key)
        with self._project.reading() as workspace:
            if (question := self._project.question(id_)) is None:
                return None
            other = workspace.store.recordings[question.elsewhere or id_]
            return question._asdict() | {
                "folder": views.key_of(other),
                "name": other.name,
                "version": self._project.result(id_).version,
            }

    def media(self, key: str, name: str) -> Path:
        """Find a file of a recording's media. While it stays in place, this waits for nothing."""
        if not (key in self._media and (self._media[key] / name).is_file()):
            self._media[key] = find_media(self._project, self._id(key))
        return self._media[key] / name

    # Editing

    def edit(self, key: str, request: EditRequest) -> View:
        """Do what the page asks. It is saved when this returns the recording as it is now.

        The view also has a `description` of the edit, which is empty if nothing changed, and
        `notes` for the person.
        """
        id_ = self._id(key)
        with self._holding() as store:
            # Just as in `view`. Any further relabelling would make what the person sees stale.
            self._project.catch_up(id_ if self._project.is_behind(id_) else None)
            change = self._carry_out(request, id_, store)
            notes = [*views.changes_elsewhere(change, id_), *self._untold(change, id_)]
        return self._view(key, id_) | {"description": change.description, "notes": notes}

    def _carry_out(self, request: EditRequest, id_: RecordingId, store: Store) -> Change:
        project = self._project
        if request.verb in ("undo", "redo"):
            if request.version != views.history_view(store)["version"]:
                raise StaleError
            return project.undo() if request.verb == "undo" else project.redo()
        result = project.result(id_)
        if request.version != result.version:
            raise StaleError
        if self.is_night and request.verb == "cut":
            return Change(self._cut_tracks())
        if self.is_night and request.verb == "enroll":
            return Change(self._enroll(request.text))
        return project.edit(edits_for(request, result, store))

    def _cut_tracks(self) -> str:
        self._project.add()  # A file of the night may have been renamed since it was scanned.
        self._project.run()
        return f"Cut the tracks: {len(album_of(self._project).files)} written"

    def _enroll(self, name: str) -> str:
        """The page may name only a folder beside this one."""
        if not (self._model or (name and name == safe_file_name(name))):
            raise UserError("give the model a plain name, such as friends")
        songs = self._project.result(NIGHT).items
        if not any(song.confirmed and song.is_named and song.is_solo for song in songs):
            raise UserError("no solo is confirmed; name its singer, or confirm it")
        model = self._model or self.folder.resolve().with_name(name)
        enroll_night(self._project, model, self._encoder)
        return f"Enrolled the confirmed solos in {model}"

    def _untold(self, change: Change, id_: RecordingId) -> list[str]:
        """Each relabelling repeats its doubts, but only a failure is worth hearing of again."""
        notes = [note for note in change.notes if (id_, note) not in self._told]
        if notes and not self._project.is_behind(id_):
            self._told.update((id_, note) for note in notes)
        return notes

    def _catch_up(self, id_: RecordingId | None) -> None:
        with self._holding():
            self._project.catch_up(id_)

    @contextmanager
    def _holding(self) -> Iterator[Store]:
        with self._follower.giving_way():
            with self._project.holding() as workspace:
                # Without its list, the night's next scan would start afresh.
                if self.is_night and not (self.folder / TRACK_LIST).exists():
                    raise UserError(f"has no {TRACK_LIST}; run pysnid tracks again", self.folder)
                yield workspace.store
            self._fall_behind()

    def _fall_behind(self) -> None:
        if not self.is_night:  # Cutting takes too long to follow every edit.
            self._follower.fall_behind()

    def _warm_up(self, id_: RecordingId) -> None:
        with self._background.reading() as workspace:
            if workspace.store.settings.can_analyse and id_ in workspace.store.recordings:
                workspace.tapes.warm_up(workspace.store.recordings[id_])
        self._warm = id_

    def _view(self, key: str, id_: RecordingId) -> View:
        media = self._media[key] = find_media(self._project, id_)
        with self._project.reading() as workspace:
            store = workspace.store
            palette = self._palette_for(store)
            return views.recording_view(store, store.recordings[id_], media, palette)

    def _palette_for(self, store: Store) -> Palette | None:
        return self._palette if store.settings.link else None

    def _id(self, key: str) -> RecordingId:
        with self._project.reading() as workspace:
            for recording in workspace.store.members():
                if views.key_of(recording) == key:
                    return recording.id
        raise UserError("has no such recording; reload the page", self.folder)
