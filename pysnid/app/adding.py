"""Which of the files that a person adds join the project. Each that does not gets a message."""

import filecmp
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.media import in_recorded_order
from pysnid.project.project import Project
from pysnid.project.sources import forget_unread
from pysnid.store.sources import find_audio
from pysnid.store.store import Store

RECORDINGS = "recordings"
"""The project's folder for the copies of dropped files."""

OnProblem: TypeAlias = Callable[[UserError], None]


class DuplicateError(UserError):
    """A file is the same as its `twin`, which the project has."""

    def __init__(self, path: Path | str, twin: Path) -> None:
        problem = f"is the same as {twin.name}, which the project has already, so it is skipped"
        super().__init__(problem, path)


def twin_of(path: Path, others: Iterable[Path]) -> Path | None:
    """Find a file with the very same bytes, whatever it is called."""
    files = filter(Path.is_file, others)
    return next((file for file in files if filecmp.cmp(path, file, shallow=False)), None)


def files_of(store: Store) -> list[Path]:
    """List where the files of the project's recordings are, or were."""
    return [Path(file.path) for recording in store.members() for file in recording.files]


def add_tapes(project: Project, sources: Sequence[Path], on_problem: OnProblem) -> None:
    """Scan files and folders for tapes. A tape whose file has been moved away stays listed."""

    def scan(source: Path) -> None:
        try:
            project.scan([str(source)], {}, keep_missing=True)
        except UserError as error:
            on_problem(error)

    with project.reading() as workspace:
        earlier = {tape.id: tape.name for tape in workspace.store.listed()}
    for source in dict.fromkeys(_place_of(source, project) for source in sources):
        scan(source)
    with project.reading() as workspace:
        tapes = [tape for tape in workspace.store.recordings.values() if tape.source]
        removed = [tape for tape in tapes if workspace.store.corrections(tape).is_removed]
    # A dropped file has been scanned with its folder, but was given by itself.
    for tape in removed:
        if (path := Path(tape.files[0].path)) in sources:
            scan(path)

    with project.holding() as workspace:
        _skip_duplicates(workspace.store, on_problem)
        for id_, name in earlier.items():
            if not workspace.store.recordings[id_].source:
                problem = (
                    "now holds another recording, which takes its place in the list. Your work on "
                    "the earlier one is kept, and comes back if you add that file again"
                )
                on_problem(UserError(problem, name))


def night_with(project: Project, sources: Sequence[Path], on_problem: OnProblem) -> list[Path]:
    """List a night's files in order, with the readable ones among these files and folders.

    A night is given each file by itself. If it were given a folder, any later run would take in
    whatever lies there by then, even a file that a person has cancelled or removed.
    """
    with project.reading() as workspace:
        store = workspace.store
        is_from_files = all(file.content for night in store.members() for file in night.files)
        known = files_of(store) if is_from_files else list(map(Path, store.sources))
    # One that has been moved may be among the new ones. If it is not, the scan asks for it.
    parts = list(filter(Path.exists, known))
    for source in sources:
        try:
            found = [file.path for file in find_audio(source)]
        except UserError as error:
            on_problem(error)
            continue
        for path in sorted(set(found) - set(parts), key=_originals_first):
            try:
                Audio(path).header()
                if twin := twin_of(path, parts):
                    raise DuplicateError(path, twin)
                parts.append(path)
            except UserError as error:
                on_problem(error)
        parts = _in_order(parts, _place_of(source, project))
    return parts


def _place_of(source: Path, project: Project) -> Path:
    """Dropped files count as one folder, which gives them their names and a night its order."""
    dropped = project.folder / RECORDINGS
    return dropped if source.is_relative_to(dropped) else source


def _originals_first(path: Path) -> tuple[int, Path]:
    """A copy is called `side B copy` or `part1 (1)`."""
    return len(path.name), path


def _skip_duplicates(store: Store, on_problem: OnProblem) -> None:
    kept, alike = set[str](), defaultdict[str, list[Path]](list)
    new = {tape.id for tape in store.members() if not (tape.hypothesis or store.corrections(tape))}
    tapes = [(Path(tape.files[0].path), tape) for tape in store.recordings.values() if tape.source]
    tapes.sort(key=lambda pair: (pair[1].id in new, _originals_first(pair[0])))
    for path, tape in tapes:
        content = tape.files[0].content
        if content and tape.id in new and (twin := twin_of(path, alike[content])):
            on_problem(DuplicateError(path, twin))
        else:
            kept.add(tape.id)
            alike[content].append(path)
    forget_unread(store, waiting=kept)


def _in_order(parts: Sequence[Path], folder: Path) -> list[Path]:
    """Put those in a folder in the order of their recording, where the first of them stands."""
    inside = {p.relative_to(folder).as_posix(): p for p in parts if p.is_relative_to(folder)}
    others = [path for path in parts if path not in inside.values()]
    first = min(map(parts.index, inside.values()), default=0)
    return [*others[:first], *map(inside.__getitem__, in_recorded_order(inside)), *others[first:]]
