"""Find the recording or the singer whom a person means by a name, a label or an id."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple, Self

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import some
from pysnid.names import name_key
from pysnid.store.cast import Cast
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.records import Recording
from pysnid.store.store import Store

ID = "id:"
"""It marks the lasting id of a singer or an item, which a bare number could not be told from."""


class Names(NamedTuple):
    """All that a recording may be called.

    Attributes
    ----------
    file, path
        Its file's path from its source, and the whole path if that is known.
    """

    label: str
    id: RecordingId
    file: str
    path: str = ""

    @classmethod
    def of(cls, recording: Recording) -> Self:
        return cls(recording.label, recording.id, recording.name, recording.files[0].path)


def places_called(name: str, recordings: Sequence[Names]) -> list[int]:
    """Find those that fit best: by label, or else by id, by path, or by the end of the path."""
    path, ending = os.path.abspath(name), f"/{PurePath(name).as_posix()}"  # noqa: PTH100
    tests: Sequence[Callable[[Names], bool]] = (
        lambda each: name == each.label,
        lambda each: name == each.id,
        lambda each: path == each.path if each.path else ending.endswith(f"/{each.file}"),
        lambda each: f"/{each.file}".endswith(ending),
    )
    for fits in tests:
        if places := [place for place, each in enumerate(recordings) if fits(each)]:
            return places
    return []


def place_called(name: str, recordings: Sequence[Names]) -> int:
    """Find the one recording that is meant, or else list the choices in an error."""
    places = places_called(name, recordings)
    if len(places) != 1:
        problem = "fits several recordings" if places else "is none of the recordings"
        labels = [recordings[place].label for place in places or range(len(recordings))]
        raise UserError(f"{name!r} {problem}; give one of {some(labels)}")
    return places[0]


def find_recording(store: Store, name: str) -> Recording:
    """Find one of the recordings that are in the project now."""
    members = store.members()
    return members[place_called(name, list(map(Names.of, members)))]


def parse_id(text: str | int) -> int | None:
    """Read a lasting id, which Python gives as a number and a command as in `id:4`."""
    if isinstance(text, int):
        return text
    number = text.removeprefix(ID)
    return int(number) if number != text and number.isdecimal() else None


def find_singer(
    store: Store, name: str | SingerId, recordings: Iterable[Recording]
) -> SingerId | None:
    """Find whom these recordings show under a name, a label or an id. Several are refused."""
    cast, id_, key = Cast(store), parse_id(name), name_key(str(name))
    fitting: dict[SingerId, str] = {}
    for recording in recordings:
        for singer in cast.singers_in(recording):
            person = cast.person(recording, singer)
            shown = [person.label, person.display_name]
            if (
                store.settings.link
            ):  # In singers.csv, a person keeps their number beside their name.
                shown.append(cast.numbered_label(singer))
            if singer == id_ or (id_ is None and key in map(name_key, shown)):
                fitting.setdefault(singer, f"{ID}{singer} in {recording.label}")
    if len(fitting) > 1:
        choices = some(list(fitting.values()))
        raise UserError(f"{name!r} fits several people; give an id: {choices}", store.folder)
    return next(iter(fitting), None)
