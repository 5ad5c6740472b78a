"""A project as the page shows it: the list of recordings, one recording, and a question."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from pysnid.app.notebook import Notebook
from pysnid.formats.files import digest_of
from pysnid.project.files import is_synthetic
from pysnid.project.locating import missing_files
from pysnid.project.questions import Question
from pysnid.project.tracks import is_uncut
from pysnid.report import results as report
from pysnid.report.diarization import page_data
from pysnid.report.lanes import lay_out
from pysnid.report.media import media_folder
from pysnid.report.style import Palette
from pysnid.store.cast import Cast, Person
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.edits.apply import singer_at
from pysnid.store.folders import RECIPE_RESULTS
from pysnid.store.records import Recording
from pysnid.store.results import Result, result_of
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, Voices, intersect, total_seconds, union

View: TypeAlias = dict[str, Any]
"""It goes to the page as JSON."""
SOUND = "sound"
"""What the page calls a recording's copy to listen to, whatever its format."""


class Colours:
    """Gives each singer a colour for good. It goes by their id, so a new name changes nothing."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook

    def of(self, *casts: Iterable[SingerId]) -> dict[SingerId, str]:
        """Each cast is the singers of one recording, who get different colours if they can."""
        colours: dict[str, str] = {}
        with self._notebook.writing() as notes:
            palette = Palette(notes.colours)
            for singers in casts:
                colours |= palette.colours(list(map(str, singers)))
        return {int(singer): colour for singer, colour in colours.items()}


@lru_cache(maxsize=2**14)
def key_of(label: str) -> str:
    """Get what a recording is called in an address. The report's folder for it has that name."""
    return media_folder(Path(), label).name


def project_view(store: Store) -> View:
    cast, folder = Cast(store), store.folder
    # Every system of a recipe has a folder called "results".
    name = folder.parent.name if store.command == RECIPE_RESULTS else folder.name
    recordings = store.members()
    files = [file for night in recordings if store.is_night for file in night.files]
    return {
        "name": store.settings.album or name,
        "folder": str(folder),
        "isNight": store.is_night,
        "isSynthetic": is_synthetic(store),
        "isUncut": store.is_night and is_uncut(store),
        "hasOrder": any(options.order for options in store.sources.values()),
        "voiceModel": store.settings.voice_model,
        "formats": store.settings.formats,
        "audioFormat": store.settings.audio_format,
        "history": history_view(store),
        "recordings": [_row(store, cast, recording) for recording in recordings],
        "files": [{"name": file.name, "path": file.path} for file in files],
    }


def history_view(store: Store) -> View:
    """List the steps, the next one last. `version` keeps a page from undoing an unseen one."""
    return {
        "undo": [step.description for step in store.undoable],
        "redo": [step.description for step in store.redoable],
        "version": digest_of(store.undoable[-1:], store.redoable[-1:]),
    }


def recording_view(
    store: Store, recording: Recording, media: Path | None, colours: Colours
) -> View:
    """Give the report's data, and what the page needs besides in order to edit."""
    cast = Cast(store)
    result = result_of(store, recording, cast)
    name = store.settings.album if store.is_night else result.file
    shown = report.Recording(
        result.label, name, result.duration, result.turns, items=result.items, doubts=result.doubts
    )
    view: View = page_data(shown, lay_out(shown, 0.0), media or store.folder / "nowhere")
    for plain, item in zip(view["items"], result.items, strict=True):
        plain |= {"id": item.id, "singers": item.singer_ids, "confidence": item.confidence}
    people = _people(store, cast, result)
    colour_of = colours.of(result.singers, *([person.id] for person in people))
    for lane in view["singers"]:
        lane["colour"] = colour_of.get(lane["singer"], lane["colour"])
    return view | {
        "key": key_of(recording.label),
        "version": result.version,
        "sound": media and f"{SOUND}?{_content_of(store, recording)}",
        "missing": [file.path for file in missing_files(recording)],
        "checked": _checked_share(result),
        "isFinished": result.is_checked,
        "people": [person_summary(store, person, colour_of) for person in people],
        "merges": merges(store, cast, result.singers, recording),
    }


def question_view(store: Store, id_: RecordingId, question: Question, colours: Colours) -> View:
    """Show a question, with whose voice each of its two segments is taken for now."""
    cast, here = Cast(store), store.recordings[id_]

    def voice(recording: Recording, span: Span) -> View:
        singer, result = singer_at(store, recording, span), result_of(store, recording, cast)
        titles = [item.title for item in result.items if intersect([item.span], [span])]
        return {
            "key": key_of(recording.label),
            "file": recording.name,
            "span": span,
            "title": titles[0] if titles else "",
            "name": cast.person(recording, singer).display_name if singer else "",
            "colour": colours.of([singer])[singer] if singer else None,
        }

    there = store.recordings[question.elsewhere or id_]
    return {
        "worth": question.worth,
        "voices": [voice(here, question.first), voice(there, question.second)],
        "elsewhere": question.elsewhere,
        "version": result_of(store, here, cast).version,
    }


def person_summary(store: Store, person: Person, colours: dict[SingerId, str]) -> View:
    return {
        "id": person.id,
        "name": person.display_name,
        "label": person.label,
        "hasName": bool(person.name),
        "isGuess": not store.decisions.singer(person.id).name,
        "isGroup": person.voices is Voices.GROUP,
        "colour": colours[person.id],
    }


def merges(
    store: Store, cast: Cast, singers: Iterable[SingerId], recording: Recording | None = None
) -> list[View]:
    """List those who have been merged into these singers, and can be separated again."""
    heads, merged = set(singers), []
    for singer, decided in store.decisions.singers.items():
        if decided.merged_into and cast.head(singer) in heads:
            heard_in = [each for each in store.members() if singer in each.heard]
            if where := next(iter(heard_in), recording):
                name = cast.name(singer) or cast.person(where, singer).label
                merged.append({"id": singer, "name": name, "into": cast.head(singer)})
    return merged


def _row(store: Store, cast: Cast, recording: Recording) -> View:
    """With a thousand recordings, there is time to read only those that are being checked."""
    corrections, singers = store.corrections(recording), cast.singers_in(recording)
    checked, is_finished = 0.0, bool(corrections.is_checked)
    if recording.hypothesis and corrections.confirmed_singers and not is_finished:
        result = result_of(store, recording, cast)
        checked, is_finished = _checked_share(result), result.is_checked
    return {
        "key": key_of(recording.label),
        "label": recording.label,
        "name": recording.name,
        "duration": recording.seconds,
        "singers": sum(cast.sound(singer) is Sound.SINGING for singer in singers),
        "isReady": bool(recording.hypothesis),
        "checked": checked,
        "isFinished": is_finished,
    }


def _checked_share(result: Result) -> float:
    """Compute how much of the singing a person has confirmed, by the turn or by the item."""
    singing = union(turn.span for turn in result.singing)
    checked = [turn.span for turn in result.singing if turn.checked]
    checked += [item.span for item in result.items if item.confirmed]
    return total_seconds(intersect(singing, union(checked))) / (total_seconds(singing) or 1)


def _content_of(store: Store, recording: Recording) -> str:
    """Digest what the copy to listen to is made from, so that a player never keeps an old one."""
    contents = [file.content for file in recording.files]
    return digest_of(contents, store.corrections(recording).restricted)


def _people(store: Store, cast: Cast, result: Result) -> list[Person]:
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

    return sorted(people.values(), key=place_in_list)
