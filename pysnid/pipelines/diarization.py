"""From audio to turns. Each step here is also a stage of the diarization recipe."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.fills import across_fills
from pysnid.diarization.groups import (
    find_soloists_and_groups,
    groups_within,
    numbered_as_groups,
    refine_groups,
)
from pysnid.diarization.method import Diarizer, Task
from pysnid.diarization.overlaps import Crowding, Duet, find_duets, with_duets, with_known_duets
from pysnid.diarization.recall import Arrays, cached_arrays, cached_spans
from pysnid.diarization.result import Answer, Diarization
from pysnid.errors import UserError
from pysnid.formats.ids import distinct_ids
from pysnid.frontend.base import Features, FrontEnd, frames_in, rows_of
from pysnid.identification.embedding import EmbeddingMethod, enrolled_voiceprints
from pysnid.identification.method import UNKNOWN
from pysnid.identification.model import Model
from pysnid.items.catalogue import spans_of_sounds
from pysnid.items.finding import find_items, without_false_singing
from pysnid.paper.dcap import TOLERANCE, segment, vote
from pysnid.pipelines.features import Clip, features_of, is_folder, recordings_in
from pysnid.pipelines.methods import choose_diarizer, model_from
from pysnid.pipelines.voice_model import VoiceModel
from pysnid.sound.detector import Sounds
from pysnid.timeline import (
    ROUNDING,
    Sound,
    Span,
    Turn,
    Voices,
    alone,
    by_label,
    crop,
    intersect,
    is_beyond,
    subtract,
    sung,
    to_seconds,
    union,
    with_changes,
)
from pysnid.voice.clustering import SingerCount
from pysnid.voice.scorer import Scorer

NAMING_SECONDS = 120.0
"""How much of each singer, surest turns first, is compared with the enrolled people."""
SHORTEST_INSTRUMENT = 0.5
"""Seconds. Less is what the edge of a correction or a region has left of one."""


@dataclass(frozen=True)
class Hints:
    """What the user has said about one recording."""

    regions: Sequence[Span] | None = None
    """Where there is singing, in place of the detector's answer."""
    corrections: Sequence[Turn] = ()
    count: SingerCount = field(default_factory=SingerCount)
    within: Sequence[Span] | None = None
    """The only stretches to label: a data directory's segments."""
    accompaniment: Sequence[Turn] = ()
    """Where instruments play or, as silence, do not."""
    answers: Sequence[Answer] = ()


def diarize(
    clip: Clip,
    *,
    method: str | None = None,
    config: str | PathLike[str] | None = None,
    regions: Sequence[tuple[float, float]] | None = None,
    corrections: Sequence[Turn] = (),
    num_singers: int | None = None,
    min_singers: int | None = None,
    max_singers: int | None = None,
    singers: Model | str | PathLike[str] | None = None,
    sound_model: str | PathLike[str] | None = None,
    voice_model: VoiceModel | None = None,
) -> Diarization | Any:
    """Find who sings when.

    Parameters
    ----------
    clip
        A path, or samples with their rate. A folder or a data directory gives a dict, by id.
    method
        "default", "paper", or the name of a method of your own.
    config
        A file of settings, with one `--name=value` to a line.
    regions
        The start and end of all the singing, in seconds, in place of the detector's answer.
    corrections
        Turns that stay as they are. Their singers are looked for in the rest.
    num_singers, min_singers, max_singers
        What you know of the number of singers. A group counts as one.
    singers
        A model, or its folder, whose people are named. Other singers are numbered.
    sound_model
        A sound network of your own.
    voice_model
        "campplus", "builtin" or the path of an ONNX file.

    Returns
    -------
    Diarization
        Its `turns` have every sound, and `singing` only the singers.
    """
    model = model_from(singers) if singers else None
    diarizer = choose_diarizer(
        method,
        Path(config) if config else None,
        Path(sound_model) if sound_model else None,
        voice_model=voice_model,
        singers=model,
    )
    hints = Hints(
        None if regions is None else [Span(*region) for region in regions],
        [replace(turn, checked=True) for turn in corrections],
        singer_count(num_singers, min_singers, max_singers),
    )

    def one(recording: Clip, within: Sequence[Span] | None = None) -> Diarization:
        features = features_of(recording, diarizer.front_ends() | further_front_ends(model))
        return diarize_features(diarizer, features, replace(hints, within=within), model)

    if not is_folder(clip):
        return one(clip)
    if hints.regions is not None or hints.corrections:
        raise UserError(
            "has several recordings, but regions and corrections are about one recording; give "
            "only that recording's file",
            clip,
        )
    return {id_: one(*own) for id_, own in recordings_in(clip).items()}


def diarize_features(
    method: Diarizer, features: Features, hints: Hints, singers: Model | None = None
) -> Diarization:
    found = detect_singing(method, features, hints)
    found = segment_dcap(method, features, found)
    found = cluster_singers(method, features, found, hints)
    return name_singers(singers, features, found) if singers else found


def detect_singing(method: Diarizer, features: Features, hints: Hints) -> Diarization:
    duration = to_seconds(len(rows_of(features, "mfcc")), method.mfcc.shift)
    return layer_of_sounds(method, features, duration, hints)


def layer_of_sounds(
    method: Diarizer, features: Features, duration: float, hints: Hints
) -> Diarization:
    """Given regions overrule the detector, and corrections overrule both."""
    whole = [Span(0.0, duration)]
    sounds = method.sound_detector().detect(features)
    turns, groups = sounds.turns, sounds.groups
    if hints.regions is not None:
        given, heard = intersect(hints.regions, whole), [turn.span for turn in sung(turns)]
        others = [turn for turn in turns if turn.sound is not Sound.SINGING]
        turns = _overlaid(others, [Turn(*span, Sound.SINGING.value) for span in given])
        groups = groups and groups_within(given, heard, groups)
    outside = subtract([Span(0.0, np.inf)], intersect(hints.within or whole, whole))
    turns = _overlaid(_without(turns, outside), _within(hints.corrections, duration))
    turns = _accompanied(turns, sounds, hints.accompaniment)
    doubtful = sounds.doubtful if hints.regions is None else []
    return Diarization(duration, turns, groups=groups, doubtful=doubtful)


def with_items(
    method: Diarizer,
    features: Features,
    found: Diarization,
    hints: Hints,
    joins: Sequence[float] = (),
    num_songs: int | None = None,
    heard: Diarization | None = None,
) -> Diarization:
    """The items, and the sounds and groups after a second opinion. Tapes and nights share this."""
    if not isinstance(method, DefaultDiarizer):
        return replace(found, item_spans=spans_of_sounds(found.turns))
    sounds = [np.array(union(t.span for t in found.turns if t.sound is each)) for each in Sound]
    find = partial(find_items, features, found.turns, method.scorer, joins, num_songs)
    spans = cached_spans(find, "items", *sounds, method.scorer, joins, num_songs)
    if hints.regions is None:
        found = replace(found, turns=without_false_singing(found.turns, spans, features["sounds"]))
    if groups := found.groups and intersect(found.groups, found.regions):
        given = found.regions, groups, method.search, heard.regions if heard else None
        refine = partial(refine_groups, rows_of(features, "timbre"), *given)
        groups = cached_spans(refine, "groups", *given)
    return replace(found, groups=groups, item_spans=spans)


def segment_dcap(method: Diarizer, features: Features, found: Diarization) -> Diarization:
    mfcc, penalties = rows_of(features, "mfcc"), method.dcap.penalties

    def votes_in(regions: Sequence[Span]) -> Arrays:
        votes = vote(segment(mfcc, regions, penalties))
        return np.array([*votes]), np.array([*votes.values()], dtype=int)

    # No vote reaches across a longer gap, so a correction leaves the other stretches' as they are.
    regions, votes = found.regions, dict[float, int]()
    for stretch in union(regions, bridge=2 * TOLERANCE):
        own = regions[bisect(regions, (stretch.start,)) : bisect(regions, (stretch.end,))]
        times, counts = cached_arrays(partial(votes_in, own), "votes", own, penalties)
        votes |= dict(zip(times.tolist(), counts.tolist(), strict=True))
    return replace(found, votes=votes)


def cluster_singers(
    method: Diarizer, features: Features, found: Diarization, hints: Hints
) -> Diarization:
    heard = _uncorrected(method, features, found.duration, hints) if hints.corrections else None
    found = with_items(method, features, found, hints, heard=heard)
    return label_singers(method, features, found, hints, heard)


def label_singers(
    method: Diarizer,
    features: Features,
    found: Diarization,
    hints: Hints,
    heard: Diarization | None = None,
) -> Diarization:
    known = sung(_within(hints.corrections, found.duration))
    disputes = method.disputes(features, [turn for turn in known if not turn.is_bare_mark])
    disputed = [Span(each.start, each.end) for each in disputes]
    boundaries = method.dcap.kept(found.votes)
    task = Task(found.regions, boundaries, hints.count, known, disputed, items=found.item_spans)
    singing, duets = _singing_and_duets(method, features, task, found.groups, heard)
    if hints.answers and (solos := method.solos(features, singing, known)):
        singing = solos.heeding(hints.answers)
    others = [turn for turn in found.turns if turn.sound is not Sound.SINGING]
    singing = with_duets(singing, duets)
    if hints.regions is None and isinstance(method, DefaultDiarizer):
        singing = across_fills(singing, others, found.item_spans, hints.corrections)
    turns = _in_order([*singing, *others])
    return replace(found, turns=turns, disputes=disputes, corrections=known, count=hints.count)


def _singing_and_duets(
    method: Diarizer,
    features: Features,
    task: Task,
    groups: Sequence[Span] | None,
    heard: Diarization | None,
) -> tuple[list[Turn], list[Duet]]:
    """Find where two soloists sing together, and label all the other singing."""

    def label(task: Task) -> list[Turn]:
        return find_soloists_and_groups(partial(method.find_singers, features), task, groups, heard)

    singing = label(task)
    if groups is None or task.count.maximum == 1 or not isinstance(method, DefaultDiarizer):
        return singing, []
    crowding = Crowding(features, singing, method.scorer, task.known, task.disputed)
    is_counted = task.count != SingerCount()
    if is_counted and any(crowding.passages(task.items)):
        # A duet that passes for a group takes the place of one of its own singers in the count.
        uncounted = label(replace(task, count=SingerCount()))
        crowding = Crowding(features, uncounted, method.scorer, task.known, task.disputed)
    duets = find_duets(crowding, task.items)
    together = [span for duet in duets for span in duet.spans]
    if duets and is_counted:
        return label(replace(task, regions=subtract(task.regions, together))), duets
    singing = crop(singing, subtract([Span(0.0, np.inf)], together))
    return numbered_as_groups(singing, {turn.label for turn in task.known}), duets


def name_singers(
    model: Model, features: Features, found: Diarization, keep_labels: bool = False
) -> Diarization:
    """Give each anonymous soloist the name of the enrolled person whom they match, if any.

    Then look for duets by enrolled people, who need no solo in the recording. With `keep_labels`,
    two voices that get one name stay apart, so that a project can still tell which is which.
    """
    labels = {turn.label for turn in found.singing}
    theirs = {turn.display_name: turn.label for turn in found.singing if turn.checked or turn.name}
    label_of = distinct_ids(model.singers.keys() - theirs.keys(), taken=labels) | theirs
    groups = {turn.label for turn in found.singing if turn.voices is Voices.GROUP}
    solos = by_label(alone(found.turns))
    soloists = sorted(solos.keys() - groups)
    clips = [_surest_frames(model, features, solos[label]) for label in soloists]
    answers = model.identify_together(clips, np.arange(len(clips))) if clips else []
    names = {
        label: answer.singer
        for label, answer in zip(soloists, answers, strict=True)
        if label not in theirs.values()
        and answer.singer != UNKNOWN
        and label_of[answer.singer] not in groups
    }

    def named(turn: Turn) -> Turn:
        if turn.sound is not Sound.SINGING or not (name := names.get(turn.label)):
            return turn
        return replace(turn, label=turn.label if keep_labels else label_of[name], name=name)

    # If both voices of a duet turn out to be one person's, one turn is enough.
    found = replace(found, turns=[*dict.fromkeys(map(named, found.turns))])
    if not isinstance(model.method, EmbeddingMethod):
        return found
    known = {}
    for name, voice in enrolled_voiceprints(model, model.method.scorer).items():
        if label_of[name] not in groups:
            known[Turn(0.0, 0.0, label_of[name], name=name)] = voice
    own = {name: features[f"singers_{name}"] for name in model.method.front_ends()}
    return replace(found, turns=with_known_duets(found, own, known, model.method.scorer))


def further_front_ends(model: Model | None, linker: Scorer | None = None) -> dict[str, FrontEnd]:
    """What naming and linking need. A model's own go under names that no diarizer uses."""
    front_ends = model.method.front_ends() if model else {}
    named = {f"singers_{name}": front_end for name, front_end in front_ends.items()}
    return named | (linker.front_ends() if linker else {})


def singer_count(exactly: int | None, fewest: int | None, most: int | None) -> SingerCount:
    counts = {"--min-singers": fewest, "--num-singers": exactly, "--max-singers": most}
    least, reason = 1, ""
    for option, count in counts.items():
        if count is not None:
            if count < least:
                raise UserError(f"{option} is {count}, but must be at least {least}{reason}")
            least, reason = count, f", which is {option}"
    return SingerCount(exactly or fewest or 1, exactly or most)


def _uncorrected(
    method: Diarizer, features: Features, duration: float, hints: Hints
) -> Diarization | None:
    """The singing and the groups as the detector alone has them, which no correction changes."""
    if not isinstance(method, DefaultDiarizer):
        return None
    bare = Hints(within=hints.within)

    @cache
    def detected() -> Diarization:
        return with_items(method, features, layer_of_sounds(method, features, duration, bare), bare)

    key = method, duration, hints.within
    regions = cached_spans(lambda: detected().regions, "uncorrected singing", *key)
    groups = cached_spans(lambda: detected().groups or [], "uncorrected groups", *key)
    turns = [Turn(*span, Sound.SINGING.value) for span in regions]
    return Diarization(duration, turns, groups=groups)


def _within(corrections: Sequence[Turn], duration: float) -> list[Turn]:
    """A small overshoot is cut. A frame's length of it is only our rounding of the duration."""
    for turn in corrections:
        if turn.duration <= 0 or is_beyond(turn.span, duration):
            raise UserError(
                f"the correction {turn.display_name!r} runs from {turn.start:g} to {turn.end:g} "
                f"s, but the recording lasts {duration:g} s; correct its times"
            )
    return [replace(t, end=duration) if t.end > duration + ROUNDING else t for t in corrections]


def _surest_frames(model: Model, features: Features, turns: Sequence[Turn]) -> Features:
    spans, left = [], NAMING_SECONDS
    for turn in sorted(turns, key=lambda turn: -(turn.confidence or 0.0)):
        # No turn takes more than a quarter while others wait, so that several songs are heard.
        seconds = min(turn.duration, left, max(NAMING_SECONDS / 4, NAMING_SECONDS / len(turns)))
        spans.append(Span(turn.start, turn.start + seconds))
        left -= seconds
    found = frames_in(features, further_front_ends(model), spans)
    return {name.removeprefix("singers_"): frames for name, frames in found.items()}


def _accompanied(turns: Sequence[Turn], sounds: Sounds, changes: Sequence[Turn]) -> list[Turn]:
    """With the instruments as one layer, which goes on under any voice."""

    def is_in_layer(turn: Turn) -> bool:
        is_scrap = turn.duration < SHORTEST_INSTRUMENT and intersect([turn.span], playing)
        return turn.sound is Sound.INSTRUMENT and bool(is_scrap or not turn.checked)

    heard = (turn.span for turn in sounds.turns if turn.sound is Sound.INSTRUMENT)
    playing = with_changes([*sounds.accompaniment, *heard], changes)
    alone = [turn.span for turn in turns if is_in_layer(turn)]
    voices = (turn.span for turn in turns if turn.sound in (Sound.SINGING, Sound.SPEECH))
    layer = [
        span
        for span in intersect(playing, [*voices, *alone])
        if span.duration >= SHORTEST_INSTRUMENT
    ]
    layers = {Sound.INSTRUMENT: layer, Sound.SILENCE: subtract(alone, layer)}
    return _in_order(
        [
            *(turn for turn in turns if not is_in_layer(turn)),
            *(Turn(*span, sound.value, sound) for sound in layers for span in layers[sound]),
        ]
    )


def _overlaid(turns: Sequence[Turn], over: Sequence[Turn]) -> list[Turn]:
    return _in_order([*_without(turns, [turn.span for turn in over]), *over])


def _without(turns: Sequence[Turn], holes: Sequence[Span]) -> list[Turn]:
    """What is left of a layer of sounds, whose turns differ in nothing but their sound."""
    return [
        Turn(*span, sound.value, sound)
        for sound in Sound
        for span in subtract((turn.span for turn in turns if turn.sound is sound), holes)
    ]


def _in_order(turns: Sequence[Turn]) -> list[Turn]:
    return sorted(turns, key=lambda turn: (turn.span, turn.label))
