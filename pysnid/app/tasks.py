"""Everything that takes long. It runs outside the server, so that the page always answers."""

import logging
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from threading import Event
from typing import Any

from pysnid.app import people
from pysnid.app.adding import add_tapes, night_with
from pysnid.app.media import make_media
from pysnid.app.wording import for_page
from pysnid.errors import UserError
from pysnid.formats.files import replacing
from pysnid.formats.model import is_model, load_model
from pysnid.pipelines.identification import enroll
from pysnid.pipelines.tracks import obstacle_to_learning
from pysnid.project import night
from pysnid.project.album import enroll_night
from pysnid.project.locating import locate
from pysnid.project.progress import Progress
from pysnid.project.project import Project
from pysnid.project.steps import giving_way, run_in_steps, unanalysed
from pysnid.project.tracks import check_has_list, track_files
from pysnid.store.folders import BOOKKEEPING, ENROLL, claimed, remove
from pysnid.store.models import save_model
from pysnid.store.records import NIGHT


class Tasks:
    """Each public method is a task, which takes and returns JSON.

    `wanted` is set while the server needs the project's folder for an edit.
    """

    def __init__(self, folder: Path, progress: Callable[[Progress], None], wanted: Event) -> None:
        self._project, self._progress, self._wanted = Project.open(folder), progress, wanted

    def analyse(self, sources: list[str]) -> list[str]:
        """Add files and folders. Returns a message for each one that could not be used."""
        self._progress(Progress("Reading", 0, 0))
        project, paths = self._project, list(map(Path, sources))
        problems: list[UserError | str] = []
        if not project.is_night:
            add_tapes(project, paths, problems.append)
            problems += run_in_steps(project, self._progress, self._wanted)
        elif parts := night_with(project, paths, problems.append):
            self._run(lambda: project.add(parts))
            self.copy(NIGHT)
        return [for_page(str(problem), project.folder) for problem in problems]

    def remove_file(self, path: str) -> None:
        """Take a file out of a night, and cut the tracks of the others again."""
        with self._project.holding() as workspace:
            check_has_list(workspace.store)
            workspace.take_in()
            night.remove_file(workspace.store, path)
            workspace.night_audio = None
        if self._project.recordings():
            self._run()
            self.copy(NIGHT)

    def write(self) -> None:
        """Bring the project's files up to date with its edits. A night's tracks are cut again."""
        self._run()

    def copy(self, recording: str) -> None:
        make_media(self._project, recording, self._progress)

    def locate(self, place: str) -> list[str]:
        return locate(self._project, Path(place))

    def search(self, clip: str) -> list[dict[str, Any]]:
        hits = self._project.search({"clip": clip}, top=people.MOST_HITS)
        return list(map(people.hit_view, hits))

    def forget(self, singer: int, version: str, model: str | None) -> None:
        people.forget(self._project, singer, version, model)

    # Handing over

    def take_list(self, path: str, recording: str | None, list_of: Any) -> list[str]:
        """Take in one of the archive's lists, or a night's running order. Returns what was said."""
        if self._project.is_night:
            with _noting("pysnid.items.order") as notes:
                self._run(lambda: self._project.add(order=path))
        else:
            with _noting("pysnid") as notes:
                self._project.correct(path, list_of=list_of, recording=recording)
            self._run()
        lines = (line.strip() for note in notes for line in note.splitlines())
        own_name = re.compile(rf"^{re.escape(Path(path).name)}[:,] ")  # It is in the heading.
        return [own_name.sub("", for_page(line, self._project.folder)) for line in lines]

    def drop_order(self) -> None:
        self._run(lambda: self._project.add(order="none"))

    def cut(self, album: str, audio_format: str) -> dict[str, Any]:
        """Cut a night's tracks. Returns their `count`, and the titles that are `doubtful`."""
        self._run(lambda: self._project.configure(album=album, audio_format=audio_format))
        with self._project.reading() as workspace:
            files = [file for file in track_files(workspace.store) if file]
        songs = self._project.result(NIGHT).items
        return {"count": len(files), "doubtful": [song.title for song in songs if song.is_in_doubt]}

    def export(
        self, archive: str, album: str, audio_format: str, options: dict[str, Any]
    ) -> dict[str, Any] | None:
        """Write a zip file. `options` are for `Project.export`.

        A night is `cut` first, and that outcome is returned. The two are one task so that a
        download goes on even if the page is reloaded.
        """
        tracks = None
        if not self._project.is_night:
            self._run()
        elif not (tracks := self.cut(album, audio_format))["count"]:
            raise UserError(
                "this night has no songs, so there is nothing to download. To add a song, drag "
                "across its part of the picture on the page Songs, and press Add"
            )
        folder = Path(archive).with_suffix("")
        remove(folder.parent)
        self._project.export(folder, **options, progress=self._progress)
        files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        with replacing(Path(archive)) as draft, zipfile.ZipFile(draft, "w") as zipped:
            for done, path in enumerate(files):
                self._progress(Progress("Packing", done, len(files)))
                if path.relative_to(folder).parts[0] != BOOKKEEPING:
                    zipped.write(path, path.relative_to(folder.parent))
                path.unlink()
        remove(folder)
        return tracks

    # Remembering a night's singers

    def learn_songs(self, model: str, encoder: str | None) -> dict[str, list[str]]:
        """Learn the confirmed solos. Returns who was `learned`, and what was `skipped`."""
        learned, skipped = Counter[str](), defaultdict(list)
        for song in self._project.result(NIGHT).items:
            if song.kind.is_sung and (obstacle := obstacle_to_learning(song)):
                skipped[obstacle].append(song.title)
            elif song.kind.is_sung:
                learned[song.credit] += 1
        if learned:
            self._progress(Progress("Learning", 0, 0))
            enroll_night(self._project, Path(model), encoder)
        return {
            "learned": [f"{name}, from {n} song{'s' * (n > 1)}" for name, n in learned.items()],
            "skipped": [f"{', '.join(titles)}: {why}" for why, titles in skipped.items()],
        }

    def learn_memos(
        self, memos: list[list[str]], are_sung: bool, model: str, encoder: str | None
    ) -> dict[str, list[str]]:
        """Learn voice memos, each given as a name and a path, and then look for those people."""
        folder, learned, skipped = Path(model), [], []
        network = self._project.settings.voice_model or None
        with claimed(folder, ENROLL):
            for done, (name, path) in enumerate(memos):
                self._progress(Progress("Learning", done, len(memos)))
                known = load_model(folder) if is_model(folder) else None
                problems: list[UserError] = []
                enrolled = enroll(
                    *((None, {name: [path]}) if are_sung else ({name: [path]}, None)),
                    model=known,
                    encoder=encoder,
                    voice_model=None if known else network,
                    on_problem=problems.append,
                )
                if problems:
                    skipped.append(f"{Path(path).name}: too little of a voice can be heard in it")
                else:
                    save_model(enrolled, folder)
                    learned.append(f"{name}, from {Path(path).name}")
        if learned:
            self._project.configure(singers=folder)
            if self._project.recordings():
                self._run()
        return {"learned": learned, "skipped": skipped}

    def _run(self, first: Callable[[], object] = lambda: None) -> None:
        """Recordings that wait for their first analysis are left to the task that added them."""

        def run(cancel: Event) -> None:
            with self._project.holding() as workspace:
                check_has_list(workspace.store)
                first()
                self._project.run(self._progress, cancel, unanalysed(self._project))

        giving_way(run, self._wanted)


@contextmanager
def _noting(module: str) -> Iterator[list[str]]:
    """Collect what a part of pysnid says meanwhile. The list is filled at the end."""
    logger, handler, notes = logging.getLogger(module), BufferingHandler(10_000), list[str]()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield notes
    finally:
        notes += [record.getMessage() for record in handler.buffer]
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
