"""Ids for files of one name in different folders, such as `1987/side A` and `1988/side A`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from pysnid.formats.ids import safe_id


def ids_with_folders(files: Mapping[int, Path], others: Iterable[Path]) -> dict[int, str]:
    """Make an id for each file that has a namesake in another folder, with the fewest folders.

    `others` are the project's further recordings, which count as namesakes too.
    """
    folders: dict[str, set[Path]] = defaultdict(set)
    for path in (*files.values(), *others):
        folders[safe_id(path.stem).casefold()].add(path.parent)
    ids = {}
    for key, path in files.items():
        rivals = folders[safe_id(path.stem).casefold()] - {path.parent}
        if not rivals:
            continue
        depth, parts = 1, path.parent.parts
        while any(rival.parts[-depth:] == parts[-depth:] for rival in rivals):
            depth += 1
        ids[key] = _id_of(path, depth)
    return ids


def is_id_of(label: str, path: Path) -> bool:
    """Whether a label is a file's name, with any number of its folders."""
    return any(label == _id_of(path, depth) for depth in range(len(path.parts)))


def _id_of(path: Path, depth: int) -> str:
    return safe_id(" ".join([*path.parts[-depth - 1 : -1], path.stem]))
