"""Decide which tiers hold singers, and which singer each of their annotations means."""

import logging
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.names import (
    LIST_TIERS,
    looks_like_name,
    sound_of,
    text_of,
    turn_of,
    unmarked,
    without_number,
)
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.tiers import CHECKED, NO_SINGERS, SOUNDS, Interval, Tier
from pysnid.formats.ids import is_anonymous, tidy
from pysnid.timeline import Sound, Span, total_seconds, union

_LYRICS_TIERS = frozenset({"lyrics", "transcription"})
_NOTE_TIERS = _LYRICS_TIERS | {"note", "notes", "comment", "comments", "remarks", "translation"}
_FOR_WORDS = re.compile(r"lyric|transcri|word|text|verse|line|phrase|refrain|chorus|song|sung")
_FOR_NAMES = re.compile(r"\b(names?|who|(singer|speaker|performer|soloist|vocalist)s)\b")
"""Words in a tier's name which show that its texts are lyrics, or that they are singers."""
_TICKS = frozenset({"", "x", "+", "*", "yes", "sing", "sings", "singing", "sung", "song"})
"""What people type into an interval only to show that it is not a gap."""
_MAX_OVERLAP = 0.5
"""The share of their time by which tiers may overlap and still be read as a singer each.

Singers mostly take turns, whereas the layers of one analysis lie on top of each other.
"""

logger = logging.getLogger(__name__)


class NoSuchTierError(UserError):
    """The tier that was asked for is not in the file."""


@dataclass
class Roles:
    """A file's tiers, sorted by what they are for."""

    labels: list[Interval] = field(default_factory=list)
    """The turns, each with its singer or sound as its text."""
    marks: list[Interval] = field(default_factory=list)
    """The segments that a person marked as checked."""
    others: list[Tier] = field(default_factory=list)
    """The tiers that pysnid does not interpret, such as lyrics and notes."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new name of each of pysnid's tiers that a person renamed, by its old name."""
    items: tuple[Interval, ...] | None = None
    """The annotations on the tier of items, if there is one."""


def foreign_roles(tiers: Sequence[Tier], choice: str | None, path: Path) -> Roles:
    """Sort the tiers of a file that pysnid did not write.

    Parameters
    ----------
    tiers
        The tiers of one recording.
    choice
        The name of a tier whose texts are the singers, or the names of a tier for each singer,
        separated by commas. With None, the tiers are chosen by their names and texts.
    path
        The file, for messages.
    """
    if choice is None:
        chosen = _guess_tiers(tiers, path)
        list_tiers = [tier for tier in chosen if _is_called_a_list(tier)]
        if len(chosen) == 1 and not _is_one_singers(chosen[0]):
            list_tiers = chosen
        chosen += [tier for tier in tiers if _is_sounds(tier) and tier not in chosen]
    elif named := _named(tiers, choice):
        chosen, list_tiers = named, [tier for tier in named if _has_names(tier, path)]
    else:
        tiers_by_name = [_named(tiers, name) for name in choice.split(",")]
        if not all(tiers_by_name):
            fault = f"has no tier of intervals called {choice!r}"
            raise NoSuchTierError(f"{fault}. {_listing(tiers)}", path)
        chosen, list_tiers = [tier for named in tiers_by_name for tier in named], []

    roles = Roles()
    for tier in tiers:
        if tier in chosen and (tier in list_tiers or _is_sounds(tier)):
            roles.labels += _labels_from_texts(tier, path)
        elif tier in chosen:
            roles.labels += _labels_from_name(tier)
        elif _is_marks(tier):
            roles.marks += tier.intervals
        else:
            roles.others.append(tier)
    return roles


def our_roles(tiers: Sequence[Tier], record: Record, path: Path) -> Roles:
    """Sort the tiers of a file that pysnid wrote, in which a person may have changed anything."""
    written = _Written(record)
    roles, singer_tiers = Roles(), []
    for tier in tiers:
        if _has_left_over_participant(tier, tiers, record, written):
            tier = replace(tier, participant="")
        if _is_marks(tier):
            roles.marks += tier.intervals
        elif tier.is_points or tier.is_dependent or _was_carried(tier, record):
            roles.others.append(tier)
        elif _is_list(tier) and set(_texts(tier)) == {""}:
            raise UserError(NO_SINGERS, path)
        elif _is_list(tier) or _is_sounds(tier):
            roles.labels += _labels_from_texts(tier, path)
        elif _is_singer_tier(tier, written):
            singer_tiers.append(tier)
        else:
            roles.others.append(tier)
            if tier.intervals and not _is_notes(tier):
                logger.warning(
                    "%s: tier %r is kept, but not read as a singer; if it is one, put its name "
                    "in its annotations", path, tier.name,
                )  # fmt: skip
    roles.renamed = _renamed(singer_tiers, written)
    roles.labels += _corrected_labels(singer_tiers, written, roles.renamed, path)
    return roles


def likely_record(tiers: Sequence[Tier], roles: Roles) -> Record:
    """Reconstruct the missing record of a file in which pysnid gave each text its tier's name."""
    labels: list[Interval] = []
    for tier in tiers:
        if not tier.intervals or tier in roles.others or _is_marks(tier):
            continue
        name, texts = _singer(tier), _texts(tier)
        if _is_sounds(tier) or _is_list(tier):
            spans = {interval.span for interval in tier.intervals}
            labels += (label for label in roles.labels if label.span in spans)
            continue
        if name not in texts and not is_anonymous(name):
            name = texts.most_common(1)[0][0]  # The tier was renamed, and its texts were not.
        if name.casefold() not in _TICKS:
            labels += (label._replace(text=name) for label in tier.intervals if label.text)
    turns = (turn_of(Span(round(start, 3), round(end, 3)), text) for start, end, text in labels)
    return Record("", "", tuple(turns), tuple(tier.name for tier in roles.others))


class _Written:
    """The segments in which pysnid wrote each singer's name."""

    def __init__(self, record: Record) -> None:
        spans = defaultdict(list)
        for turn in record.turns:
            if turn.sound is Sound.SINGING:
                spans[text_of(turn)].append(turn.span)
        self._edges: dict[str, list[float]] = {}
        for name, segments in spans.items():
            self._edges[name] = [time for span in union(segments) for time in span]
        self.names = set(spans)

    def covers(self, name: str, span: Span) -> bool:
        """Whether pysnid gave the middle of the span to that singer."""
        middle = (span.start + span.end) / 2
        # Starts and ends alternate, so a time is inside a segment after an odd number of edges.
        return bisect_right(self._edges.get(name, []), middle) % 2 == 1

    def is_left_over(self, interval: Interval) -> bool:
        """Whether the text is still the one that pysnid wrote, and so is no correction."""
        return self.covers(tidy(interval.text), interval.span)


def _has_left_over_participant(
    tier: Tier, tiers: Sequence[Tier], record: Record, written: _Written
) -> bool:
    """Whether a singer's tier still has the participant that pysnid gave it, under other texts."""
    participant = tidy(tier.participant)
    if participant not in written.names or tier.name in record.other_tiers or _is_notes(tier):
        return False
    if without_number(tidy(tier.name)) == participant:
        return True
    is_renamed = all(tidy(other.name) != participant for other in tiers)
    return is_renamed and any(written.covers(participant, each.span) for each in tier.intervals)


def _is_singer_tier(tier: Tier, written: _Written) -> bool:
    """Whether a tier in a file of pysnid's is one singer's, even if it was added or renamed."""
    if _singer(tier) in written.names:
        return True
    if not tier.intervals or _is_notes(tier):
        return False
    return _is_one_singers(tier) or any(map(written.is_left_over, tier.intervals))


def _renamed(tiers: Sequence[Tier], written: _Written) -> dict[str, str]:
    """Map the old name of each tier that a person renamed to its new name.

    A renamed tier still has the old name in its texts, and no tier of that name does.
    """
    in_place = set()
    for tier in tiers:
        if _singer(tier) in _texts(tier) or not tier.intervals:
            in_place.add(_singer(tier))
    holders = []
    for tier in tiers:
        left_over = filter(written.is_left_over, tier.intervals)
        counts = Counter(tidy(interval.text) for interval in left_over)
        for name, count in counts.items():
            if name not in in_place:
                holders.append((count, name, _singer(tier)))
    return {old: new for _, old, new in sorted(holders)}  # The tier that holds the most wins.


def _corrected_labels(
    tiers: Sequence[Tier], written: _Written, renamed: dict[str, str], path: Path
) -> list[Interval]:
    """Label each annotation with the name that a person typed in it, or else with its tier's."""
    old_names = {new: old for old, new in renamed.items()}
    known = set(map(_singer, tiers))
    labels, added = [], []
    for tier in tiers:
        singer = _singer(tier)
        for interval in tier.intervals:
            text = tidy(interval.text)
            was_here = written.covers(old_names.get(singer, singer), interval.span)
            # In a duet, the other singer's name on this tier was typed, and not moved here.
            is_moved_here = written.is_left_over(interval) and not was_here
            if text.casefold() in _TICKS or text == singer or text in renamed or is_moved_here:
                labels.append(interval._replace(text=singer))
            elif _has_participant(tier) and not (text in known or looks_like_name(text)):
                labels.append(_sung_by(singer, interval))
            elif was_here:
                labels.append(interval._replace(text=text))
            else:
                added.append((singer, interval._replace(text=text)))
    known = {*map(unmarked, known), *(unmarked(label.text) for label in labels)}
    # The text of a new interval may well be its lyrics, so it counts only if it is a known name.
    for singer, interval in added:
        is_known = unmarked(interval.text) in known or is_anonymous(interval.text)
        if not is_known and sound_of(interval.text) is Sound.SINGING:
            message = "%s: %r at %.1f s is read as a turn of %r, because it is on their tier"
            logger.warning(message, path, interval.text, interval.start, singer)
            interval = interval._replace(text=singer)
        labels.append(interval)
    return labels


def _guess_tiers(tiers: Sequence[Tier], path: Path) -> list[Tier]:
    """Find the singers' tiers: one whose texts name them, or one for each singer."""
    filled = []
    for tier in tiers:
        is_special = tier.is_points or tier.is_dependent or _is_marks(tier) or _is_sounds(tier)
        if tier.intervals and not is_special:
            filled.append(tier)
    likely = [tier for tier in filled if not _is_notes(tier)]
    # Lyrics tell when their participant sings, unless another tier of theirs does.
    singers = set(map(_singer, likely))
    for tier in filled:
        if _kind(tier) in _LYRICS_TIERS and _has_participant(tier) and _singer(tier) not in singers:
            likely.append(tier)
    likely = likely or filled
    if lists := list(filter(_is_called_a_list, likely)):
        return lists
    unclear = [tier for tier in likely if not _is_one_singers(tier)]
    if len(likely) <= 1 or not unclear:
        return likely
    spans = [interval.span for tier in likely for interval in tier.intervals]
    overlap = total_seconds(spans) - total_seconds(union(spans))
    longest = max(total_seconds(label.span for label in tier.intervals) for tier in likely)
    all_but_longest = total_seconds(spans) - longest
    if overlap < _MAX_OVERLAP * all_but_longest and not any(map(_repeats_names, unclear)):
        logger.info(
            "%s: each of the tiers %s is read as a singer", path, [tier.name for tier in likely]
        )
        return likely
    if any(map(_has_participant, likely)) and not any(map(_looks_like_names, unclear)):
        skipped = [tier.name for tier in unclear]
        logger.info("%s: these tiers are skipped, as they have no participant: %s", path, skipped)
        return [tier for tier in likely if tier not in unclear]
    raise UserError(
        f"it is not clear where the singers are. {_listing(tiers)} Give --tier NAME for a tier "
        "whose texts are the singers, or --tier NAME,NAME for a tier per singer",
        path,
    )


def _has_names(tier: Tier, path: Path) -> bool:
    """Whether the texts of a tier that was asked for are singers, and not what one of them sang."""
    if _has_only_ticks(tier):
        return False
    if not _has_participant(tier) or _is_called_a_list(tier):
        return True
    name, singer = tier.name.casefold(), _singer(tier)
    is_for_words = _FOR_WORDS.search(name) or singer.casefold() in re.split(r"[@_:-]", name)
    if len(_texts(tier)) > 1 and _looks_like_names(tier) and not is_for_words:
        message = "%s: the texts of tier %r are read as singers; if %r sang them, call it 'lyrics'"
        logger.info(message, path, tier.name, singer)
        return True
    message = "%s: tier %r is read as sung by %r; if its texts are the singers, call it 'singers'"
    logger.info(message, path, tier.name, singer)
    return False


def _labels_from_texts(tier: Tier, path: Path) -> list[Interval]:
    """Read a tier whose texts name the singers or the sounds."""
    labels = [label._replace(text=tidy(label.text)) for label in tier.intervals]
    if _is_sounds(tier):
        return [label._replace(text=_sound_in(label.text)) for label in labels]
    named = [label for label in labels if label.text]
    if not named:  # A tier without any text only marks where there is singing.
        return [label._replace(text=Sound.SINGING.value) for label in labels]
    if blank := [label.start for label in labels if not label.text]:
        message = "%s: annotations that name no singer are skipped (%d in all, the first at %.1f s)"
        logger.warning(message, path, len(blank), blank[0])
    return named


def _labels_from_name(tier: Tier) -> list[Interval]:
    singer = _singer(tier)
    return [_sung_by(singer, interval) for interval in tier.intervals]


def _sung_by(singer: str, interval: Interval) -> Interval:
    """Label an interval of lyrics with its singer, unless it names a sound, as "(speech)" does."""
    is_sung = sound_of(interval.text) is Sound.SINGING
    return interval._replace(text=singer if is_sung else interval.text)


def _sound_in(text: str) -> Sound:
    """Classify a description as speech, silence, or else (as for "drum" or "dog") instrument."""
    sounds = map(sound_of, text.split())
    return next((sound for sound in sounds if sound is not Sound.SINGING), Sound.INSTRUMENT)


def _singer(tier: Tier) -> str:
    """Name the singer of a tier after its participant, or else after the tier."""
    if participant := tidy(tier.participant):
        return participant
    name = tidy(tier.name)
    if name not in _texts(tier):
        name = without_number(name)
    return name or "?"


def _texts(tier: Tier) -> Counter[str]:
    return Counter(tidy(interval.text) for interval in tier.intervals)


def _has_only_ticks(tier: Tier) -> bool:
    return all(text.casefold() in _TICKS for text in _texts(tier))


def _is_one_singers(tier: Tier) -> bool:
    """Whether a tier has a participant, or has no texts but its name and ticks."""
    allowed = {*_TICKS, _singer(tier).casefold()}
    return _has_participant(tier) or all(text.casefold() in allowed for text in _texts(tier))


def _has_participant(tier: Tier) -> bool:
    return bool(tidy(tier.participant))


def _looks_like_names(tier: Tier) -> bool:
    sung = [text for text in _texts(tier) if text and sound_of(text) is Sound.SINGING]
    return all(map(looks_like_name, sung))


def _repeats_names(tier: Tier) -> bool:
    """Whether a few texts come again and again, as names do and lyrics seldom."""
    return 2 <= len(_texts(tier)) <= 0.75 * len(tier.intervals)


def _kind(tier: Tier) -> str:
    return without_number(tidy(tier.name)).casefold()


def _was_carried(tier: Tier, record: Record) -> bool:
    """Whether pysnid carried a tier over unread, and it has not since become a singer's."""
    return tier.name in record.other_tiers and set(_texts(tier)) != {_singer(tier)}


def _is_marks(tier: Tier) -> bool:
    return _kind(tier) == CHECKED and not tier.is_points


def _is_list(tier: Tier) -> bool:
    return _kind(tier) in LIST_TIERS


def _is_called_a_list(tier: Tier) -> bool:
    """Whether its name says that it lists singers, as "singers@AB" does despite a participant."""
    kind = _kind(tier)
    says_so = _FOR_NAMES.search(kind.replace("_", " ")) and not _FOR_WORDS.search(kind)
    is_theirs = _singer(tier).casefold() == kind or _has_only_ticks(tier)
    return _is_list(tier) or bool(says_so and _has_participant(tier) and not is_theirs)


def _is_notes(tier: Tier) -> bool:
    return _kind(tier) in _NOTE_TIERS and _singer(tier) not in _texts(tier)


def _is_sounds(tier: Tier) -> bool:
    if tier.is_points or tier.is_dependent or _is_list(tier):
        return False
    sounds = {sound_of(text) for text in _texts(tier)}
    return _kind(tier) == SOUNDS or (bool(sounds) and Sound.SINGING not in sounds)


def _named(tiers: Sequence[Tier], name: str) -> list[Tier]:
    with_times = [tier for tier in tiers if not tier.is_points]
    exact = [tier for tier in with_times if tier.name == name]
    folded = tidy(name).casefold()
    return exact or [tier for tier in with_times if tidy(tier.name).casefold() == folded]


def _listing(tiers: Sequence[Tier]) -> str:
    descriptions = []
    for tier in tiers:
        kind = "points" if tier.is_points else "intervals"
        descriptions.append(f"{tier.name!r} ({len(tier.intervals)} {kind})")
    return f"Its tiers are: {', '.join(descriptions) or 'none'}."
