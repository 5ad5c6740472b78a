"""The long pieces of work that a person can ask for. Each starts a job, for the page to follow."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pysnid.app import people
from pysnid.app.adding import RECORDINGS, DuplicateError, files_of, twin_of
from pysnid.app.background import Background
from pysnid.app.jobs import Job
from pysnid.app.places import chosen_recordings
from pysnid.app.uploads import Uploads
from pysnid.errors import UserError
from pysnid.formats.ids import safe_file_name
from pysnid.formats.model import is_model
from pysnid.names import names_nobody
from pysnid.project.project import Project
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.folders import CACHE
from pysnid.store.sources import walk


class Chores:
    """`friends` is the folder of the model that remembers a night's singers."""

    def __init__(
        self, project: Project, background: Background, friends: Path, encoder: str | None
    ) -> None:
        self._project, self._background = project, background
        self.friends, self._encoder = friends, encoder
        self.uploads = Uploads(project.folder, self._add_dropped)
        # It lies in the cache, which forgetting a person empties.
        self.archive = (
            project.folder / CACHE / "download" / f"{safe_file_name(project.folder.name)}.zip"
        )

    def add(self, place: str) -> None:
        """Analyse a file or folder of this computer, which stays where it is."""
        self._background.add(chosen_recordings(place))
        self._background.analyse()

    def remove_file(self, path: str) -> Job:
        if self._background.is_analysing:  # It would bring the file back.
            raise UserError("pysnid is still listening; let that finish, or cancel it first")
        return self._start("remove_file", path=path)

    def copy(self, recording: RecordingId) -> None:
        """Make the copy to listen to, unless the night's analysis is about to."""
        if not (self._project.is_night and self._background.is_analysing):
            self._background.start("copy", recording=recording)

    def locate(self, place: str) -> Job:
        path = chosen_recordings(place)
        return self._start("locate", self._background.fall_behind, place=str(path))

    def search(self, ticket: str) -> Job:
        clip = self.uploads.path_of(ticket)
        return self._background.start(
            "search", partial(self.uploads.discard, ticket), clip=str(clip)
        )

    def take_list(self, ticket: str, recording: str, list_of: str) -> Job:
        if list_of not in ("", "tracks", "performers", "recordings"):
            raise UserError(f"there is no such kind of list as {list_of!r}")
        path, id_ = self.uploads.path_of(ticket), recording and self._project.find(recording)
        return self._start(
            "take_list", path=str(path), recording=id_ or None, list_of=list_of or None
        )

    def drop_order(self) -> Job:
        return self._start("drop_order")

    def cut(self, album: str, audio_format: str) -> Job:
        return self._start("cut", album=album, audio_format=audio_format)

    def export(self, album: str = "", audio_format: str = "", **options: Any) -> Job:
        if any(job.task == "export" for job in self._background.running()):
            raise UserError("a download is being prepared already; wait for it, or cancel it")
        return self._start(
            "export",
            archive=str(self.archive),
            album=album,
            audio_format=audio_format,
            options=options,
        )

    def learn_songs(self) -> Job:
        return self._start("learn_songs", model=self._night_model(), encoder=self._encoder)

    def learn_memos(self, names: list[str], tickets: list[str], are_sung: bool) -> Job:
        if len(names) != len(tickets) or any(map(names_nobody, names)):
            raise UserError("give each memo the name of the person in it")
        paths = [str(self.uploads.path_of(ticket)) for ticket in tickets]

        def discard() -> None:
            for ticket in tickets:
                self.uploads.discard(ticket)

        memos, model = list(zip(names, paths, strict=True)), self._night_model()
        return self._start(
            "learn_memos",
            discard,
            memos=memos,
            are_sung=are_sung,
            model=model,
            encoder=self._encoder,
        )

    def forgetting(self, singer: SingerId, version: str) -> dict[str, Any]:
        """Say what forgetting somebody would do."""
        with self._background.editing():
            project, model = Project(self._project.folder), self._model_to_forget_in()
            plan = people.forget(project, singer, version, model, dry_run=True)
        seconds = sum(span.duration for spans in plan.segments.values() for span in spans)
        return {
            "seconds": seconds,
            "recordings": len(plan.segments),
            "isRemembered": plan.model is not None,
            "deleted": [path.name for path in plan.deleted],
            "remaining": list(map(str, plan.remaining)),
        }

    def forget(self, singer: SingerId, version: str) -> Job:
        if self._background.waiting:  # Its run would analyse them, and hold the folder so long.
            raise UserError(
                "some recordings have not been listened to yet; let that finish, or leave them out"
            )
        self._background.stop_all()  # Any of them might write the voice into the cache again.
        return self._start(
            "forget", singer=singer, version=version, model=self._model_to_forget_in()
        )

    def _add_dropped(self, upload: Path, place: Path) -> Path:
        """Have an upload wait for its analysis at this place, unless its content is here."""
        with self._project.reading() as workspace:
            added = [*files_of(workspace.store), *self._background.waiting]
        if twin := twin_of(upload, added):
            raise DuplicateError(upload.name, twin)
        # A recording that has been removed has left its copy behind.
        folder = self._project.folder / RECORDINGS
        folder.mkdir(exist_ok=True)
        if twin := twin_of(upload, (file.path for file in walk(folder))):
            self._background.add(twin)
            return twin
        place.parent.mkdir(parents=True, exist_ok=True)
        self._background.add(upload.replace(place), is_copy=True)
        return place

    def _start(
        self, task: str, on_end: Callable[[], object] | None = None, **arguments: Any
    ) -> Job:
        """Start a task that needs the project's folder."""
        for job in self._background.running():
            job.give_way()
        return self._background.start(task, on_end, **arguments)

    def _night_model(self) -> str:
        if not self._project.is_night:
            raise UserError("only a karaoke night remembers its singers for the next")
        return str(self.friends)

    def _model_to_forget_in(self) -> str | None:
        is_used = self._project.is_night or self._project.settings.singers == str(self.friends)
        return str(self.friends) if is_used and is_model(self.friends) else None
