"""A project as the page shows it: the list of recordings, one recording, and what has changed."""

from pathlib import Path
from typing import Any, TypeAlias

from pysnid.formats.files import digest_of
from pysnid.project.changes import Change, RecordingChange
from pysnid.project.tracks import is_uncut
from pysnid.report import results as report
from pysnid.report.diarization import Row, page_data
from pysnid.report.lanes import is_unsure, lay_out
from pysnid.report.media import media_folder
from pysnid.report.style import Palette, clock
from pysnid.store.cast import Cast, Person
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.records import Recording
from pysnid.store.results import Result, result_of, voice_turns
from pysnid.store.store import Store
from pysnid.timeline import Sound, Voices

View: TypeAlias = dict[str, Any]
"""It goes to the page as JSON."""

_MOST_NAMED = 3
"""A message names so many other recordings, and counts the rest."""


def key_of(recording: Recording) -> str:
    """Get what a recording is called in an address. The report's folder for it has that name."""
    return media_folder(Path(), recording.label).name


def recording_rows(store: Store, palette: Palette | None) -> list[Row]:
    """List the recordings. With a thousand of them, there is no time to work out their items."""
    cast, rows = Cast(store), []
    for recording in store.listed():
        singers = [id_ for id_ in cast.singers_in(recording) if cast.sound(id_) is Sound.SINGING]
        if palette:  # It hands out its colours in the report's order.
            palette.colours([cast.person(recording, singer).label for singer in singers])
        unsure = sum(
            bool(turn.singer) and is_unsure(turn) for turn in voice_turns(store, recording)
        )
        about = key_of(recording), recording.name, recording.seconds or 0.0
        rows.append(Row(*about, len(singers), unsure, errors=None))
    return rows


def recording_view(
    store: Store, recording: Recording, media: Path, palette: Palette | None
) -> View:
    """Give the report's data, and what the page needs besides in order to edit."""
    cast = Cast(store)
    result = result_of(store, recording, cast)
    name = store.settings.album if store.is_night else result.file
    shown = report.Recording(
        result.label, name, result.duration, result.turns, items=result.items, doubts=result.doubts
    )
    view: View = page_data(shown, lay_out(shown, 0.0, palette), media)
    for plain, item in zip(view["items"], result.items, strict=True):
        plain["singers"] = item.singer_ids
    return view | {
        "folder": key_of(recording),
        "version": result.version,
        "people": _people(store, cast, result),
        "merges": _merges(store, cast, recording, result),
        "history": history_view(store),
        "isUncut": store.is_night and is_uncut(store),
    }


def history_view(store: Store) -> View:
    """Describe the next steps. The `version` keeps a page from undoing one that it has not seen."""
    undoable, redoable = store.undoable[-1:], store.redoable[-1:]
    return {
        "undo": undoable[0].description if undoable else None,
        "redo": redoable[0].description if redoable else None,
        "version": digest_of(undoable, redoable),
    }


def changes_elsewhere(change: Change, recording: RecordingId) -> list[str]:
    """Say in sentences what an edit has done to the recordings that are not on the page."""
    others = [other for id_, other in change.recordings.items() if id_ != recording]
    sentences = list(map(_in_words, others[:_MOST_NAMED]))
    if more := len(others) - len(sentences):
        sentences.append(
            f"{more} more {'recording has' if more == 1 else 'recordings have'} changed"
        )
    return sentences


def _in_words(change: RecordingChange) -> str:
    if not change.relabelled:
        return f"{change.file} has changed"
    (before, after, seconds), *smaller = change.relabelled
    what = f"{clock(seconds)} of {before or 'other sound'} is now {after or 'not sung'}"
    return f"In {change.file}, {what}{', among other changes' if smaller else ''}"


def _people(store: Store, cast: Cast, result: Result) -> list[View]:
    """List those who can be picked. A label means nothing elsewhere unless singers are linked."""
    people: dict[SingerId, Person] = {}
    for recording in store.members():
        for singer in cast.singers_in(recording):
            is_known_here = store.settings.link or singer in result.singers or cast.name(singer)
            if singer not in people and is_known_here and cast.sound(singer) is Sound.SINGING:
                people[singer] = cast.person(recording, singer)

    def place_in_list(person: Person) -> tuple[bool, ...]:
        is_elsewhere = person.id not in result.singers
        return is_elsewhere, is_elsewhere and not person.name, person.voices is Voices.GROUP

    return [
        {"id": person.id, "name": person.display_name, "label": person.label}
        for person in sorted(people.values(), key=place_in_list)
    ]


def _merges(store: Store, cast: Cast, recording: Recording, result: Result) -> list[View]:
    """List those who have been merged into this recording's singers, and can be separated again."""
    merges = []
    for singer, decided in store.decisions.singers.items():
        if decided.merged_into and cast.head(singer) in result.singers:
            name = cast.name(singer)
            if not name and (store.settings.link or singer in recording.numbers):
                name = cast.person(recording, singer).label
            if name:
                merges.append({"id": singer, "name": name, "into": cast.head(singer)})
    return merges
