"""Find a voice in a whole project, and list the project's people. Neither changes anything."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from pysnid.arrays import Mask
from pysnid.batch import each
from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.formats.kaldi.tables import OnProblem
from pysnid.names import name_key
from pysnid.pipelines.features import Clip, Clips, features_of, utterances_in
from pysnid.pipelines.voice_model import VoiceModel, choose_scorer, ready
from pysnid.project.files import tallies_of
from pysnid.project.finding import Names, parse_id, place_called, places_called
from pysnid.project.indexing import index_vector_id, with_edits
from pysnid.project.questions import answered_pairs
from pysnid.project.workspace import Workspace
from pysnid.store.cast import Cast, Person
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.folders import DECISIONS, RECIPE_RESULTS, TRACKS, owner_of
from pysnid.store.index import Index, read_index
from pysnid.store.results import result_of
from pysnid.store.store import Store, file_digest
from pysnid.timeline import Span, Voices, intersect, total_seconds
from pysnid.voice.retrieval import VoiceVector, clip_vector, has_clear_voice, pooled
from pysnid.voice.scorer import Scorer, clip_front_ends

LIKELY = 0.5
"""The least probability of a hit, unless a number of hits is asked for."""
POSSIBLE, MOST_CANDIDATES = 0.05, 3
"""The least probability of a voice that is suggested for a person, and how many may be."""

Reading: TypeAlias = Callable[[], AbstractContextManager[Workspace]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hit:
    """One singer's part of one item, which may be by the person who was searched for.

    Attributes
    ----------
    query
        The clip's id, the singer's name, or the recording and its times.
    rank
        Its place among that query's hits, from 1.
    recording
        What RTTM and the tables call the recording.
    start, end
        In seconds, from the singer's first turn in the item to their last.
    singer
        Their name, or else their label.
    probability
        That this is the person, from 0 to 1. It allows for the size of the project.
    file
        The path of the audio file from its source.
    recording_id, singer_id
        The lasting ids, which `Project.result` and the edits take.
    file_start
        Where `file` begins on the recording's clock, which is at 0 except in a night's later files.
    """

    query: str
    rank: int
    recording: str
    start: float
    end: float
    singer: str
    probability: float
    file: str
    recording_id: RecordingId
    singer_id: SingerId
    file_start: float = 0.0


@dataclass(frozen=True)
class Profile:
    """One person of a project, with all that they sing.

    Attributes
    ----------
    person
        Their id, label and name.
    seconds
        How long they sing.
    num_items
        The number of items that are credited to them.
    recordings
        The labels of the recordings in which they sing.
    candidates
        The nameless voices that are likeliest to be this person too, each by its best part.
    """

    person: Person
    seconds: float
    num_items: int
    recordings: list[str]
    candidates: list[Hit]


class Query(NamedTuple):
    """A voice to look for. `own_rows` are the parts of the index that it was made from."""

    id: str
    voice: VoiceVector
    own_rows: Sequence[int] = ()


def find_voice(
    folder: Path,
    reading: Reading,
    clips: Clips | Clip | None,
    singer: str | SingerId | None,
    recording: str | None,
    start: float | None,
    end: float | None,
    top: int | None,
    voice_model: VoiceModel | None,
    on_problem: OnProblem,
) -> list[Hit]:
    """Carry out `Project.search`, which describes the parameters."""
    if (clips is None) == (singer is None and recording is None):
        raise UserError("give one thing to search for: clips, a --singer or a --recording")
    if (start is not None or end is not None) and (recording is None or singer is not None):
        raise UserError(
            "--start and --end are times in a recording; give them with --recording, and without "
            "--singer"
        )
    if top is not None and top < 1:
        raise UserError("--top takes a number from 1 up")
    index = open_index(folder, reading)
    if clips is not None:
        queries = list(clip_queries(index, clips, voice_model, on_problem))
    elif singer is not None:
        queries = [singer_query(index, singer, recording)]
    else:
        queries = [range_query(index, str(recording), start, end)]
    hits = []
    for query in queries:
        hits += hits_of(index, query, top)
    return hits


def open_index(folder: Path, reading: Reading) -> Index:
    """Read a project's index. Its decisions are read only if they have changed since."""
    if (index := read_index(folder)) is None:
        raise UserError(f"has no index of its voices yet; {_how_to_index(folder, reading)}", folder)
    if index.decisions != file_digest(folder / DECISIONS):
        with reading() as workspace:
            index = with_edits(index, workspace.store)
    if index.num_incomplete:
        logger.warning(
            "%s: the index lacks some singing in %d of the recordings, so a search may miss it. "
            "Make sure that their audio is there, and %s",
            *(folder, index.num_incomplete, _how_to_run(folder)),
        )
    return index


def _how_to_index(folder: Path, reading: Reading) -> str:
    with reading() as workspace:
        settings = workspace.store.settings
    if not settings.can_analyse:
        return "results from your own features or embeddings cannot have one"
    if not settings.voice_model:  # As with the paper's method.
        return f"{_how_to_run(folder)} with a --voice-model to make it"
    return f"{_how_to_run(folder)} to make it"


def _how_to_run(folder: Path) -> str:
    if (owner := owner_of(folder)) == RECIPE_RESULTS:
        return "run the recipe's stage that writes the results"
    return f"run `pysnid {'tracks' if owner == TRACKS else 'diarize'} --out {folder}`"


# Queries


def clip_queries(
    index: Index, clips: Clips | Clip, voice_model: VoiceModel | None, on_problem: OnProblem
) -> Iterator[Query]:
    """Embed each clip with the index's network. One that has no voice goes to `on_problem`."""
    by_id = utterances_in(clips) if isinstance(clips, str | PathLike | Mapping) else {"clip": clips}
    scorer = ready(choose_scorer(Scorer(index.origin.model), voice_model, index.origin.network))
    if index_vector_id(scorer) != index.origin.vector_id:
        raise UserError(
            f"the index was made with another voice model than {scorer.network}; "
            "give that one as --voice-model, or run the project again with this one"
        )

    def embed(id_: str) -> VoiceVector:
        clip = by_id[id_]
        features = features_of(clip, clip_front_ends(scorer))
        if not has_clear_voice(features) or (voice := clip_vector(scorer, features)) is None:
            name = clip.name if isinstance(clip, Utterance) else id_
            raise UserError(f"{name} is silent or has no voice in it, so it is not searched for")
        return voice

    for id_, outcome in each(embed, list(by_id)):
        if isinstance(outcome, UserError):
            on_problem(outcome)
        else:
            yield Query(id_, outcome)


def range_query(index: Index, recording: str, start: float | None, end: float | None) -> Query:
    """Take the parts of whoever sings the most in a time range. It needs no audio."""
    span = Span(start or 0.0, math.inf if end is None else end)
    if not 0 <= span.start < span.end:
        raise UserError("a time range must start at 0 s or later, and end after its start")
    id_, is_inside, origin = _parts_in(index, recording)
    on_clock = Span(origin + span.start, origin + span.end)
    rows: dict[SingerId, list[int]] = defaultdict(list)
    seconds: dict[SingerId, float] = defaultdict(float)
    for row in np.flatnonzero(is_inside).tolist():
        part = index.part(row)
        if shared := total_seconds(intersect(part.spans, [on_clock])):
            rows[part.singer].append(row)
            seconds[part.singer] += shared
    if start is not None or end is not None:
        id_ += f":{span.start:g}-{'' if end is None else format(end, 'g')}"
    if not rows:
        raise UserError(f"nobody sings alone in {id_}; give other times, or a clip of the voice")
    own_rows = rows[max(seconds, key=seconds.__getitem__)]
    if len(rows) > 1:
        name = index.names[own_rows[0]]
        logger.warning("%s has %d singers; searching for %s, who sings most", id_, len(rows), name)
    return _query_of(index, id_, own_rows)


def singer_query(index: Index, singer: str | SingerId, recording: str | None) -> Query:
    """Take all the parts of one singer. `recording` says whose label or namesake is meant."""
    singers = index.parts["singer"]
    if (id_ := parse_id(singer)) is None:
        spellings = {name for name in set(index.names) if name_key(name) == name_key(str(singer))}
        fits = np.array([name in spellings for name in index.names], dtype=bool)
    else:
        fits = singers == id_
    if recording is not None:
        fits &= _parts_in(index, recording)[1]
    ids = np.unique(singers[fits])
    if len(ids) == 0:
        where = "" if recording is None else f" in {recording}"
        raise UserError(
            f"nobody called {singer!r} sings alone{where}; look up the name in the list of "
            "people, which `pysnid people` prints"
        )
    if len(ids) > 1:
        remedy = "give a time range" if recording else "add --recording to say which one you mean"
        raise UserError(f"{len(ids)} singers are called {singer!r}; {remedy}")
    own_rows = np.flatnonzero(singers == ids[0]).tolist()
    return _query_of(index, index.names[int(fits.argmax())], own_rows)


def _query_of(index: Index, id_: str, rows: Sequence[int]) -> Query:
    return Query(id_, pooled([index.voice(row) for row in rows]), rows)


def _parts_in(index: Index, recording: str) -> tuple[str, Mask, float]:
    """Find a recording, or one file of a night. Returns its name, its parts and its start."""
    columns = (index.recordings[name] for name in ("label", "id", "file"))
    recordings = list(map(Names, *columns))
    if (starts := index.parts["file_start"]).any():  # It is a night in several files.
        files = dict(zip(index.files, starts.tolist(), strict=True))
        names = list(files)
        if found := places_called(recording, [Names(name, name, name) for name in names]):
            start = files[names[found[0]]]
            return names[found[0]], starts == start, start
    place = place_called(recording, recordings)
    return recordings[place].label, index.parts["recording"] == place, 0.0


# Answers


def hits_of(index: Index, query: Query, top: int | None) -> list[Hit]:
    """Rank the parts that the query was not made from. Without `top`, keep the likely ones."""
    is_candidate = np.ones(len(index.parts), dtype=bool)
    is_candidate[list(query.own_rows)] = False
    rows, probabilities = index.collection.ranked(query.voice, is_candidate)
    count = top or int((probabilities >= LIKELY).sum())
    hits: list[Hit] = []
    for row, probability in zip(rows[:count].tolist(), probabilities.tolist(), strict=False):
        hits.append(_hit(index, query, len(hits) + 1, row, probability))
    if not hits and len(rows):
        message = (
            "%s: no hit is likely to be this person. The best has a probability of %.2f, and "
            "--top shows it"
        )
        logger.info(message, query.id, probabilities[0])
    elif not hits:
        logger.info("%s: the project has no other singing to compare it with", query.id)
    return hits


def _hit(index: Index, query: Query, rank: int, row: int, probability: float) -> Hit:
    part, recording = index.part(row), index.recording(index.parts["recording"][row])
    shown = recording.label, *part.extent, part.name, probability, part.file
    return Hit(query.id, rank, *shown, recording.id, part.singer, part.file_start)


def profiles_of(store: Store, index: Index) -> list[Profile]:
    """Describe everyone who sings: first those who have a name, then by how long they sing."""
    cast = Cast(store)
    people: dict[SingerId, Person] = {}
    seconds: dict[SingerId, float] = defaultdict(float)
    num_items: dict[SingerId, int] = defaultdict(int)
    recordings: dict[SingerId, list[str]] = defaultdict(list)
    for recording in store.listed():
        result = result_of(store, recording, cast)
        for singer, tally in tallies_of(result).items():
            people.setdefault(singer, result.singers[singer])
            seconds[singer] += tally.seconds
            num_items[singer] += len(tally.items)
            recordings[singer].append(recording.label)

    named = [singer for singer, person in people.items() if person.name]
    compared, profiles = answered_pairs(store), []
    for singer, person in people.items():
        candidates = candidates_for(person, index, named, compared, store.is_night)
        sung = round(seconds[singer], 1), num_items[singer], recordings[singer]
        profiles.append(Profile(person, *sung, candidates))
    return sorted(profiles, key=lambda profile: (not profile.person.name, -profile.seconds))


def candidates_for(
    person: Person,
    index: Index,
    named: Sequence[SingerId],
    compared: Sequence[set[SingerId | None]],
    is_night: bool,
) -> list[Hit]:
    """Search for a person, and keep the best part of each of the likeliest other voices.

    A voice is left out if it is `named`, or if somebody has `compared` it with this person.
    """
    own_rows = np.flatnonzero(index.parts["singer"] == person.id)
    if len(own_rows) == 0:
        return []
    settled = [
        *named,
        *(other for pair in compared if person.id in pair for other in pair if other),
    ]
    is_open = ~np.isin(index.parts["singer"], settled)
    is_open &= index.parts["is_group"] == (person.voices is Voices.GROUP)
    if not is_night:  # Two voices of one tape have been compared already.
        is_open &= ~np.isin(index.parts["recording"], index.parts["recording"][own_rows])
    query = _query_of(index, person.display_name, own_rows.tolist())
    rows, probabilities = index.collection.ranked(query.voice, index.parts["singer"] != person.id)
    is_kept = is_open[rows] & (probabilities >= POSSIBLE)
    best: dict[SingerId, Hit] = {}
    for row, probability in zip(rows[is_kept].tolist(), probabilities[is_kept], strict=True):
        hit = _hit(index, query, len(best) + 1, row, float(probability))
        best.setdefault(hit.singer_id, hit)
        if len(best) == MOST_CANDIDATES:
            break
    return list(best.values())
