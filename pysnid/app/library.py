"""The projects that the application shows: all those in a folder, or just one."""

import threading
from pathlib import Path
from typing import Any, Self

from pysnid.app.notebook import Notebook
from pysnid.app.session import Session
from pysnid.errors import UserError
from pysnid.formats.ids import safe_file_name
from pysnid.formats.model import is_model
from pysnid.project.project import Project
from pysnid.store.folders import DECISIONS, ENROLL, check_owner, owner_of
from pysnid.store.opening import PROJECT_OWNERS

FRIENDS = "friends"
"""The model beside the projects, which remembers the singers of every night."""


class Library:
    """Make one with `of_folder` or `of_project`. A project is known by the name of its folder.

    Attributes
    ----------
    place
        The folder in which the projects lie.
    only
        The name of the project, if just one is shown.
    """

    def __init__(self, place: Path, only: str | None = None) -> None:
        self.place, self.only = place, only
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        if owner_of(folder) in PROJECT_OWNERS:
            return cls.of_project(folder)
        if folder.exists() and not folder.is_dir():
            raise UserError("is a file; give a folder for your projects", folder)
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder.resolve())

    @classmethod
    def of_project(
        cls, folder: Path, model: Path | None = None, encoder: str | None = None
    ) -> Self:
        """`model` and `encoder` are for a night, in place of the friends beside it."""
        project = Project.open(folder.resolve())
        if model and not project.is_night:
            raise UserError("holds no tracks to enrol; leave out --enroll", folder)
        if model:
            check_owner(model, ENROLL)
        library = cls(project.folder.parent, project.folder.name)
        friends = model.resolve() if model else library._friends_of(project)
        library._sessions[project.folder.name] = Session(project, friends, encoder)
        return library

    def names(self) -> list[str]:
        if self.only:
            return [self.only]
        folders = (path for path in self.place.iterdir() if path.name.isprintable())
        return [folder.name for folder in folders if _is_project(folder)]

    def session(self, name: str) -> Session:
        with self._lock:
            if name not in self._sessions:
                if name not in self.names():
                    raise UserError(f"has no project called {name!r}", self.place)
                project = Project(self.place / name)
                self._sessions[name] = Session(project, self._friends_of(project))
            return self._sessions[name]

    def create(self, title: str, is_night: bool) -> str:
        """Begin a project, and return its name."""
        name = safe_file_name(title)
        if self.only or not title:
            raise UserError("give the project a name")
        taken = {path.name.casefold() for path in self.place.iterdir()}
        if name.casefold() in {*taken, FRIENDS}:
            raise UserError(f"the name {title} is taken; choose another")
        project = Project(self.place / name, night=is_night)
        if is_night:
            friends = self.place / FRIENDS
            project.configure(album=title, singers=friends if is_model(friends) else None)
        else:
            project.configure(album=title, link=True)  # A folder's name cannot hold every title.
        return name

    def view(self) -> dict[str, Any]:
        """List the projects, the one that was changed last first."""
        projects = [_summary(self.place / name) for name in self.names()]
        projects.sort(key=lambda project: -project["changed"])
        return {"place": str(self.place), "projects": projects}

    def resume(self) -> None:
        """Open each project whose analysis was interrupted, which then goes on."""
        for name in self.names():
            notes = Notebook(self.place / name).notes
            if notes.waiting and not notes.is_paused:
                self.session(name)

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()

    def _friends_of(self, project: Project) -> Path:
        """A project's own model is taught only if it lies among the projects."""
        own = Path(project.settings.singers)
        return own if own.is_relative_to(self.place) else self.place / FRIENDS


def _is_project(folder: Path) -> bool:
    try:
        return owner_of(folder) in PROJECT_OWNERS
    except (UserError, OSError):  # Such as another user's folder.
        return False


def _summary(folder: Path) -> dict[str, Any]:
    project, decisions = Project(folder), folder / DECISIONS
    changed = (decisions if decisions.exists() else folder).stat().st_mtime
    summary: dict[str, Any] = {
        "name": folder.name,
        "title": folder.name,
        "isNight": project.is_night,
        "changed": changed,
    }
    try:
        with project.reading() as workspace:
            recordings = workspace.store.members()
            summary["title"] = workspace.store.settings.album or folder.name
    except UserError as error:
        return summary | {"trouble": str(error)}
    seconds = sum(recording.seconds or 0.0 for recording in recordings)
    return summary | {"recordings": len(recordings), "seconds": seconds}
