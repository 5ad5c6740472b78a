"""Keep a project's index of voices in step with its results.

A recording's parts follow from its `Result` alone. A part keeps its vector for as long as it has
the same time, so a new name or title embeds nothing.
"""

import logging
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from pysnid.batch import Progress, each, quietly
from pysnid.errors import UserError
from pysnid.formats.audio.night import Night
from pysnid.formats.files import digest_of
from pysnid.frontend.base import rows_of
from pysnid.items.item import Item
from pysnid.items.performance import telling_rows
from pysnid.project.methods import Methods
from pysnid.project.workspace import Workspace
from pysnid.store import schema
from pysnid.store.analysis import Analysis
from pysnid.store.cache import version_of
from pysnid.store.cast import Cast
from pysnid.store.embedded import keeping_embedded, take_embedded
from pysnid.store.folders import DECISIONS
from pysnid.store.index import (
    INDEX,
    Contents,
    Index,
    Indexed,
    Origin,
    Part,
    read_index,
    write_index,
)
from pysnid.store.night_analysis import joined, sections_of
from pysnid.store.records import Recording
from pysnid.store.results import Result, result_of
from pysnid.store.store import Store
from pysnid.timeline import (
    Span,
    Voices,
    crop,
    frame_mask,
    overlap_of,
    subtract,
    to_frames,
    total_seconds,
)
from pysnid.voice.retrieval import VoiceVector, pooled, vector_front_ends, vector_id, voice_vector
from pysnid.voice.scorer import Scorer
from pysnid.voice.speaker_network import Embedded
from pysnid.voice.voiceprint import SHIFT

SHORTEST = 1.0
"""Seconds. A part with less time to itself says too little, and is not indexed."""

Embed: TypeAlias = Callable[[Recording, Sequence[Part], Sequence[Part]], list[VoiceVector | None]]
"""Given a recording, all its parts and those that need a vector, it makes the vectors."""

logger = logging.getLogger(__name__)


def update_index(
    workspace: Workspace,
    progress: Progress = quietly,
    night: Night | None = None,
    embedded: Sequence[Embedded] = (),
) -> None:
    """Bring the index up to date. The folder must be held, and its decisions saved.

    Parameters
    ----------
    workspace
        The project.
    progress
        Is told how many of the changed recordings are done.
    night, embedded
        A night's audio, and what this run has embedded of it. Without the audio, a night only
        loses the parts that have changed.
    """
    store = workspace.store
    if not _has_index(store):
        (store.folder / INDEX).unlink(missing_ok=True)
        return
    scorer, old = workspace.methods.linker, read_index(store.folder)
    origin = Origin(scorer.model, scorer.network, index_vector_id(scorer))
    decisions = store.digest_of_file(DECISIONS)
    if old and (old.origin, old.decisions) == (origin, decisions) and not old.num_incomplete:
        return
    embed: Embed | None = None
    if not store.is_night:
        embed = partial(_embed_tape, workspace, scorer)
    elif night:
        embed = partial(_embed_night, workspace, scorer, night, embedded)
    before = old.contents() if old and old.origin.vector_id == origin.vector_id else {}
    contents = _contents(store, before, embed, progress)
    if old and before and _is_same(contents, before):
        index = replace(old, origin=origin, decisions=decisions)
    else:
        index = Index.of(contents, origin, decisions, scorer.is_builtin)
    write_index(index, store.folder)


def embed_ahead(store: Store, methods: Methods, recording: Recording, analysis: Analysis) -> None:
    """Run the speaker network on a tape's parts, so that `update_index` need not.

    It writes only in the cache, so a recipe's jobs can share this work.
    """
    if _has_index(store) and methods.linker.speaker_network:
        parts = parts_of(result_of(store, recording), recording)
        embedded = take_embedded(analysis)
        with keeping_embedded(analysis, embedded):
            _tape_vectors(analysis, methods.linker, embedded, parts, parts)


def with_edits(index: Index, store: Store) -> Index:
    """Follow the edits that were made since the last run, as far as that needs no audio."""
    before = index.contents()
    contents = _contents(store, before, None, quietly)
    if _is_same(contents, before):
        return index
    return Index.of(contents, index.origin, "", index.collection.is_builtin)


def index_vector_id(scorer: Scorer) -> str:
    return f"{vector_id(scorer)} {version_of('index')}"


def parts_of(result: Result, recording: Recording) -> list[Part]:
    """List each singer's part of each item. Time that two turns share belongs to neither."""
    singing = result.singing
    shared, parts = overlap_of(singing), []
    file_starts = [span.start for span in recording.file_spans]
    for item in result.items:
        by_singer = defaultdict(list)
        for turn in crop(singing, [item.span]):
            if turn.singer:
                by_singer[turn.singer].append(turn.span)
        for singer, spans in by_singer.items():
            if total_seconds(alone := subtract(spans, shared)) < SHORTEST:
                continue
            person = result.singers[singer]
            extent = Span(min(span.start for span in spans), max(span.end for span in spans))
            place = bisect(file_starts, extent.start) - 1
            file = recording.files[place].name or result.file, file_starts[place]
            is_group = person.voices is Voices.GROUP
            parts.append(Part(singer, person.display_name, is_group, *file, extent, alone))
    return parts


def _has_index(store: Store) -> bool:
    """The paper's method runs no network unless it is given one, and nor do a user's features."""
    return bool(store.settings.voice_model and store.settings.can_analyse)


def _is_same(contents: Contents, before: Contents) -> bool:
    """An incomplete recording has no digest, so it may have changed in any way."""
    return contents.keys() == before.keys() and all(indexed.result for indexed in before)


def _contents(store: Store, before: Contents, embed: Embed | None, progress: Progress) -> Contents:
    """Index each recording whose result has changed, and take the others from `before`."""
    cast, earlier = Cast(store), {indexed.id: indexed for indexed in before}
    wanted = [_as_indexed(store, cast, recording) for recording in store.listed()]
    changed = {}
    for indexed in wanted:
        if indexed not in before:  # A result notes ids in the store, so no thread may make it.
            recording = store.recordings[indexed.id]
            changed[indexed] = parts_of(result_of(store, recording, cast), recording)

    def vectors_of(indexed: Indexed) -> tuple[Indexed, list[tuple[Part, VoiceVector]]]:
        old = earlier.get(indexed.id)
        known = before[old] if old and old.audio == indexed.audio else []
        found, is_whole = _with_vectors(
            store.recordings[indexed.id], changed[indexed], known, embed
        )
        return indexed if is_whole else indexed._replace(result=""), found

    remade = dict(each(vectors_of, list(changed), progress))
    contents: Contents = {}
    for indexed in wanted:
        outcome = remade.get(indexed) or (indexed, before[indexed])
        if isinstance(outcome, UserError):
            raise outcome
        contents[outcome[0]] = outcome[1]
    return contents


def _as_indexed(store: Store, cast: Cast, recording: Recording) -> Indexed:
    """Digest what its result depends on, which is far cheaper than making the result."""
    corrections, people = store.corrections(recording), cast.as_shown(recording)
    written = schema.CORRECTIONS.write(corrections) if corrections else None
    names = [file.name for file in recording.files]
    result = digest_of(recording.hypothesis, recording.applied, written, people, names)
    audio = digest_of([(file.content or file.state, file.channel) for file in recording.files])
    return Indexed(recording.id, recording.label, recording.name, audio, result)


def _with_vectors(
    recording: Recording,
    parts: Sequence[Part],
    known: Sequence[tuple[Part, VoiceVector]],
    embed: Embed | None,
) -> tuple[list[tuple[Part, VoiceVector]], bool]:
    """Give the parts their vectors, and say whether all have been dealt with."""
    vectors: dict[tuple[Span, ...], VoiceVector | None] = {}
    for part, voice in known:
        vectors[tuple(part.spans)] = voice
    missing = [part for part in parts if tuple(part.spans) not in vectors]
    if missing and embed:
        try:
            for part, made in zip(missing, embed(recording, parts, missing), strict=True):
                vectors[tuple(part.spans)] = made
        except UserError as error:
            logger.warning("%s; until then, a search may miss some of its singers", error)

    found, is_whole = [], True
    for part in parts:
        if tuple(part.spans) not in vectors:
            is_whole = False
            found += _from_earlier_parts(part, known)
        elif vector := vectors[tuple(part.spans)]:
            found.append((part, vector))
    return found, is_whole


def _from_earlier_parts(
    part: Part, known: Sequence[tuple[Part, VoiceVector]]
) -> list[tuple[Part, VoiceVector]]:
    """Without the audio, make do with the vectors whose time is still wholly this singer's."""
    spans: list[Span] = []
    voices = []
    for earlier, voice in known:
        if not subtract(earlier.spans, part.spans):
            spans += earlier.spans
            voices.append(voice)
    return [(part._replace(spans=sorted(spans)), pooled(voices))] if voices else []


def _embed_tape(
    workspace: Workspace,
    scorer: Scorer,
    recording: Recording,
    parts: Sequence[Part],
    missing: Sequence[Part],
) -> list[VoiceVector | None]:
    analysis = workspace.tapes.analysis(recording)
    return _tape_vectors(analysis, scorer, take_embedded(analysis), parts, missing)


def _tape_vectors(
    analysis: Analysis,
    scorer: Scorer,
    embedded: Sequence[Embedded],
    parts: Sequence[Part],
    missing: Sequence[Part],
) -> list[VoiceVector | None]:
    features = analysis.features(vector_front_ends(scorer))
    num_frames = len(rows_of(features, "timbre"))
    usable = _usable(embedded, parts, scorer, num_frames)
    vectors = []
    for part in missing:
        rows = np.flatnonzero(frame_mask(part.spans, num_frames, SHIFT))
        vectors.append(voice_vector(scorer, features, rows, _near(usable, part)))
    return vectors


def _embed_night(
    workspace: Workspace,
    scorer: Scorer,
    night: Night,
    embedded: Sequence[Embedded],
    recording: Recording,
    parts: Sequence[Part],
    missing: Sequence[Part],
) -> list[VoiceVector | None]:
    methods = workspace.methods
    detector = methods.diarizer(methods.options(recording)).sound_detector()
    front_ends = vector_front_ends(scorer) | detector.front_ends()
    sections = sections_of(night, methods.cache)
    for section in sections:
        section.analysis.features(front_ends)  # All in one decode, if the cache has lost them.
    vectors = []
    with joined(sections, front_ends, methods.cache.folder) as features:
        num_frames = len(features["timbre"])
        usable = _usable(embedded, parts, scorer, num_frames)
        for part in missing:
            # A night's turn is the whole song, with its introduction and its breaks.
            rows = telling_rows(Item(*part.extent), features["sounds"])
            rows = rows[frame_mask(part.spans, num_frames, SHIFT)[rows]]
            vectors.append(voice_vector(scorer, features, rows, _near(usable, part)))
    return vectors


def _usable(
    embedded: Sequence[Embedded], parts: Sequence[Part], scorer: Scorer, num_frames: int
) -> list[Embedded]:
    """Keep this network's segments that have no frame of a duet, or of time that is nobody's."""
    is_indexed = frame_mask((span for part in parts for span in part.spans), num_frames, SHIFT)
    network = scorer.embedder.id
    return [each for each in embedded if each.network == network and is_indexed[each.rows].all()]


def _near(embedded: Sequence[Embedded], part: Part) -> list[Embedded]:
    """A day's tape has thousands of segments, and only these can lie in the part."""
    frames = to_frames(part.extent, SHIFT)
    return [e for e in embedded if e.rows[0] < frames.stop and e.rows[-1] >= frames.start]
