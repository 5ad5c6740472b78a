"""Everyone in a project, one person with their songs, and the hits of a search, for the page."""

from collections import defaultdict
from dataclasses import asdict

from pysnid.app.views import Colours, View, key_of, merges, person_summary
from pysnid.edits import StaleError
from pysnid.errors import UserError
from pysnid.formats.files import digest_of
from pysnid.project.actions import Action
from pysnid.project.forgetting import Forgetting
from pysnid.project.project import Project
from pysnid.project.questions import answered_pairs
from pysnid.project.search import Hit, candidates_for, open_index
from pysnid.store.cast import Cast, Person
from pysnid.store.decisions import SingerId
from pysnid.store.index import INDEX
from pysnid.store.records import Recording
from pysnid.store.results import result_of
from pysnid.store.store import Store
from pysnid.timeline import Sound, crop

MOST_HITS = 20


def everyone(store: Store, colours: Colours) -> list[View]:
    """List those who have a name first, and then the others by how long they sing."""
    cast, people = Cast(store), dict[SingerId, Person]()
    seconds: dict[SingerId, float] = defaultdict(float)
    places: dict[SingerId, dict[str, str]] = defaultdict(dict)
    for recording in store.members():
        for voice, heard in recording.heard.items():
            singer = cast.singer_of(recording, voice)
            if cast.sound(singer) is Sound.SINGING:
                people[singer] = people.get(singer) or cast.person(recording, singer)
                seconds[singer] += heard
                places[singer][recording.id] = recording.name
    colour_of = colours.of(*map(cast.singers_in, store.members()))
    in_order = sorted(
        people.values(), key=lambda p: (not p.name, p.name.casefold(), -seconds[p.id])
    )
    rows = []
    for person in in_order:
        first, *others = places[person.id].values()
        about = {"seconds": seconds[person.id], "file": first, "recordings": 1 + len(others)}
        rows.append(person_summary(store, person, colour_of) | about)
    return rows


def person_view(project: Project, singer: SingerId, colours: Colours) -> View:
    with project.reading() as workspace:
        store, cast = workspace.store, Cast(workspace.store)
        recordings = cast.recordings_of(singer) if singer in store.identities else []
        if not recordings:
            raise UserError("this person no longer sings anywhere in the project")
        person = cast.person(recordings[0], cast.head(singer))
        candidates = []
        if (store.folder / INDEX).exists():
            index, compared = open_index(store.folder, project.reading), answered_pairs(store)
            named = [id_ for id_ in store.identities if cast.name(id_)]
            candidates = candidates_for(person, index, named, compared, store.is_night)
        return person_summary(store, person, colours.of([person.id])) | {
            "recordings": [_songs_in(store, cast, each, person.id) for each in recordings],
            "candidates": list(map(hit_view, candidates)),
            "merges": merges(store, cast, [person.id]),
            "version": _version_of(store, cast, person.id),
        }


def check_seen(store: Store, action: Action) -> None:
    """Refuse an action on a person who is no longer as the page showed them.

    Its `version` is that of the person who was shown. Anybody else in it was only picked from a
    list, and must not have been merged away since.
    """
    cast = Cast(store)
    singers = [singer for singer in (action.singer, *action.singers) if isinstance(singer, int)]
    if not set(singers) <= store.identities.keys():
        raise StaleError
    is_merged = action.verb != "separate" and any(cast.head(each) != each for each in singers)
    if is_merged or action.version not in (_version_of(store, cast, each) for each in singers):
        raise StaleError


def forget(
    project: Project, singer: SingerId, version: str, model: str | None, dry_run: bool = False
) -> Forgetting:
    """`Project.forget`, if they are still as the page showed them."""
    with project.holding() as workspace:
        project.catch_up()
        check_seen(workspace.store, Action("forget", version, singer=singer))
        return project.forget(f"id:{singer}", model, dry_run)


def hit_view(hit: Hit) -> View:
    return asdict(hit) | {"key": key_of(hit.recording)}


def _version_of(store: Store, cast: Cast, singer: SingerId) -> str:
    """Digest who somebody is and how much they sing where. Work on other people leaves it alone."""
    head, voices = cast.head(singer), []
    for recording in store.members():
        for voice, seconds in sorted(recording.heard.items()):
            if cast.singer_of(recording, voice) == head:
                voices.append((recording.id, voice, float(seconds)))
    return digest_of(head, cast.name(head), voices)


def _songs_in(store: Store, cast: Cast, recording: Recording, singer: SingerId) -> View:
    result, songs = result_of(store, recording, cast), []
    theirs = [turn for turn in result.singing if turn.singer == singer]
    for number, item in enumerate(result.items, 1):
        turns = crop(theirs, [item.span])
        if turns or singer in item.singer_ids:
            songs.append(
                {
                    "title": item.title or f"Item {number}",
                    "credit": item.credit,
                    "span": item.span,
                    "entrance": turns[0].start if turns else item.start,
                    "confirmed": item.confirmed,
                }
            )
    return {"id": recording.id, "key": key_of(result.label), "file": result.file, "songs": songs}
