"""Find recordings again that have been moved away from their project."""

from dataclasses import fields
from pathlib import Path

from pysnid.errors import UserError
from pysnid.project.project import Project
from pysnid.store.recognition import pair_files
from pysnid.store.records import NIGHT, AudioFile, Recording, SourceOptions
from pysnid.store.sources import open_sources


def missing_files(recording: Recording) -> list[AudioFile]:
    """List those of its files that are not where they were. A command's output is no file."""
    return [file for file in recording.files if file.content and not Path(file.path).is_file()]


def locate(project: Project, place: Path) -> list[str]:
    """Look in a file or folder for the project's missing recordings, by their sound.

    Returns the names of those that were found. They keep their options and all the work on them.
    """
    with project.holding() as workspace:
        store = workspace.store
        lost = [(each, file) for each in store.members() for file in missing_files(each)]
        clips = list(open_sources([place], references=False).utterances.values())
        found = []
        for new, old in pair_files([file for _, file in lost], clips).items():
            found.append((*lost[old], Path(str(clips[new].audio.location))))
        if not found:
            raise UserError("does not have the missing recording; choose another place", place)
        names = [file.name for _, file, _ in found]

        if store.is_night:
            night, moved = store.recordings[NIGHT], {file.path: new for _, file, new in found}
            if absent := [file.name for file in missing_files(night) if file.path not in moved]:
                problem = f"lacks {', '.join(absent)}; choose a folder that has the whole night"
                raise UserError(problem, place)
            paths = [str(moved.get(file.path, file.path)) for file in night.files]
            project.scan(paths, _as_changes(workspace.methods.options(night)))
            return names
        sources = {}
        for recording, file, path in found:
            sources[_source_of(recording, file, path)] = workspace.methods.options(recording)
        for source, options in sources.items():
            project.scan([str(source)], _as_changes(options))
        return names


def _source_of(recording: Recording, file: AudioFile, path: Path) -> Path:
    """If a whole folder has moved, the folder in its new place is the source."""
    has_moved_whole = file.path != recording.source and not Path(recording.source).exists()
    if has_moved_whole and path.as_posix().endswith(f"/{file.name}"):
        return path.parents[file.name.count("/")]
    return path


def _as_changes(options: SourceOptions) -> dict[str, object]:
    return {field.name: getattr(options, field.name) for field in fields(options)}
