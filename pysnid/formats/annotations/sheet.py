"""One recording's annotations in one file, and which of them are a person's corrections."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.item_tier import item_tiers
from pysnid.formats.annotations.names import text_of, turn_of
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.roles import Roles, foreign_roles, likely_record, our_roles
from pysnid.formats.annotations.tiers import CHECKED, SOUNDS, Document, Interval
from pysnid.formats.files import digest
from pysnid.formats.ids import tidy
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    crop,
    intersect,
    outside,
    overlap_of,
    subtract,
    sung,
    union,
)

_NO_RECORD = (
    "%s: has no record of pysnid's guesses any more, so pysnid cannot tell all your corrections "
    "from them. It takes only the segments on the '%s' tier, and the turns whose text differs "
    "from their tier's name. Mark any other corrections on that tier"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sheet:
    """The annotations that one file has for one recording."""

    path: Path
    recording: str
    """The recording id that the file gives, which is empty if it gives none."""
    turns: Sequence[Turn]
    """Every turn in the file. Those that are not pysnid's hypothesis are `checked`."""
    record: Record | None = None
    """What pysnid wrote in the file, or None if the file comes from elsewhere."""
    roles: Roles = field(default_factory=Roles)
    document: Document = field(default_factory=lambda: Document(()))
    uem: list[Span] | None = None
    """The segments that were annotated, if a data directory gives them."""

    @property
    def is_partial(self) -> bool:
        """Whether the person may have left some of the recording unannotated."""
        return self.record is not None or bool(self.roles.marks)

    @property
    def lineage(self) -> tuple[str, ...]:
        """The digests of the files whose corrections this one took over, and then its digest."""
        digests = list(self.record.supersedes) if self.record else []
        if self.path.is_file():
            digests.append(digest(self.path))
        return tuple(digests)

    @property
    def is_edited(self) -> bool:
        """Whether a person has changed the turns since pysnid wrote them, or made them all."""
        return (
            bool(self.roles.renamed or self.left_alone()) or self.work() != self.as_written().work()
        )

    def as_written(self) -> "Sheet":
        """Rebuild the sheet with the turns and marks that it had before anybody edited it."""
        record = self.record or Record(self.recording, "", ())
        return Sheet(self.path, self.recording, record.turns, record, Roles(marks=[*record.marks]))

    @property
    def given_names(self) -> dict[str, str]:
        """The present name of each tier that the person has ever renamed, by its written name."""
        earlier = self.record.given_names if self.record else ()
        return {name: name for name in earlier} | self.roles.renamed

    def work(self) -> list[Turn]:
        """List the person's corrections and confirmations, as checked turns in order of time.

        Where the person found no singing, the result has a turn of speech, instrument or silence.
        """
        marks = union(mark.span for mark in self.roles.marks)
        confirmed = [turn for turn in self.turns if turn.checked]
        confirmed += crop((turn for turn in self.turns if not turn.checked), marks)
        singing = sung(confirmed)
        all_singing = sung(self.turns)

        # Speech that a person marks rules out hypothesised singing. An instrument does not, since
        # it may accompany the singing.
        speech = [turn for turn in confirmed if turn.sound in (Sound.SPEECH, Sound.SILENCE)]
        others = [*outside(speech, singing), *outside(_instruments(confirmed), all_singing)]

        # Nobody sings where a mark has no turn, or where the person deleted one. Any instruments
        # there go on playing, and the rest is silence.
        written_singing = _spans(sung(self.record.turns if self.record else ()))
        empty = subtract([*marks, *written_singing], _spans([*all_singing, *others]))
        others += crop(_instruments(self.turns), empty)
        empty = subtract(empty, _spans(others))
        silences = [Turn(*span, Sound.SILENCE.value, Sound.SILENCE) for span in empty]

        corrections = [
            replace(turn, checked=True, confidence=None) for turn in (*singing, *others, *silences)
        ]
        return sorted(corrections, key=lambda turn: (turn.span, turn.label))

    def left_alone(self) -> list[Turn]:
        """List the turns from beside which the person has deleted another voice, or moved it away.

        That is a correction too, but it does not vouch for the singer who remains.
        """
        written = self.record.turns if self.record else ()
        thinned: list[Span] = []
        voices = 2
        while overlap := overlap_of(written, voices):
            thinned += subtract(overlap, overlap_of(self.turns, voices))
            voices += 1
        return [replace(turn, checked=False) for turn in sung(self.turns) if crop([turn], thinned)]

    def accompaniment(self) -> list[Turn]:
        """List the person's changes to the accompaniment.

        An instrument that they added under singing gives a turn of instrument. One that they
        removed gives a turn of silence.
        """
        present = _instruments(self.turns)
        written = _instruments(self.record.turns if self.record else ())
        checked = [turn for turn in present if turn.checked]
        added = intersect(_spans(checked), _spans(sung(self.turns)))
        removed = subtract(_spans(written), _spans(present))
        changes = []
        for sound, spans in ((Sound.INSTRUMENT, added), (Sound.SILENCE, removed)):
            changes += [Turn(*span, sound.value, sound, checked=True) for span in spans]
        return changes

    def namesakes(self) -> list[Turn]:
        """Find the surest hypothesised turn of each renamed tier, under the tier's new name.

        Renaming a tier says who a voice is. It does not say that every turn on the tier is right,
        so these turns are not checked.
        """
        if self.record is None:
            return []
        hypothesis = {(turn.span, text_of(turn)): turn for turn in self.turns if not turn.checked}
        corrections, overlap = self.work(), overlap_of(self.turns)
        examples = []
        for old_name, new_name in self.given_names.items():
            candidates = []
            for written in self.record.turns:
                if text_of(written) == old_name and (written.span, new_name) in hypothesis:
                    candidates.append(hypothesis[written.span, new_name])
            solos = [turn for turn in candidates if not crop([turn], overlap)]
            examples += surest(solos, corrections) or surest(candidates, corrections)
        return examples


def surest(guesses: Iterable[Turn], work: Iterable[Turn]) -> list[Turn]:
    """Pick the longest and most confident part of `guesses` that lies outside `work`.

    The result is a list of that one turn, or is empty if the corrections in `work` cover them all.
    """
    free = outside(guesses, work)
    return [max(free, key=lambda turn: turn.duration * (turn.confidence or 0.5))] if free else []


def interpret(document: Document, tier: str | None, path: Path) -> Sheet:
    """Work out which annotations of a document are turns, and which of those a person checked.

    Parameters
    ----------
    document
        The tiers of one recording, as a format's reader gives them.
    tier
        The tiers to read the singers from, as `foreign_roles` takes them. By default they are
        chosen by their names and texts.
    path
        The file that the document was read from.
    """
    record = Record.decode(document.record, path) if document.record else None
    item_lists = [each for each in item_tiers(document.tiers, record) if each.name != tier]
    tiers = [each for each in document.tiers if each not in item_lists]
    if record is None:
        roles = foreign_roles(tiers, tier, path)
        if not item_lists:
            _check_points(document, roles, path)
        if document.vouched is None and {CHECKED, SOUNDS} <= {each.name for each in tiers}:
            # These tiers show that pysnid wrote the file, but its record has been lost.
            logger.warning(_NO_RECORD, path, CHECKED)
            record = likely_record(tiers, roles)
            roles = roles if tier else our_roles(tiers, record, path)
    elif tier is None:
        roles = our_roles(tiers, record, path)
    else:
        # Only the chosen tiers are read, so nothing counts as deleted or as checked and empty.
        chosen = foreign_roles(tiers, tier, path)
        others = [each for each in our_roles(tiers, record, path).others if each in chosen.others]
        roles = Roles(chosen.labels, others=others)
        spans = {to_milliseconds(label.span) for label in roles.labels}
        turns_there = tuple(turn for turn in record.turns if turn.span in spans)
        record = replace(record, turns=turns_there, marks=(), version="")
    roles.items = item_lists[0].intervals if item_lists else None
    roles.others += item_lists[1:]
    roles.renamed = _without_changes_of_voices(roles.renamed, record)
    roles.marks = [Interval(*to_milliseconds(mark.span), mark.text) for mark in roles.marks]

    turns = [turn_of(to_milliseconds(label.span), label.text) for label in roles.labels]
    turns = [turn for turn in turns if turn.duration > 0]
    if record is None and document.vouched is not None:
        confirmed = set(map(to_milliseconds, document.vouched))
        record = Record("", "", tuple(turn for turn in turns if turn.span not in confirmed))
    turns = tell_apart(turns, record, roles.renamed)
    recording = document.recording or (record.recording if record else "")
    return Sheet(path, recording, turns, record, roles, document)


def _check_points(document: Document, roles: Roles, path: Path) -> None:
    """Refuse or warn of point labels, which have no end and so are not read as turns."""
    points = [point for tier in document.tiers if tier.is_points for point in tier.intervals]
    if not points or {CHECKED, SOUNDS} <= {tier.name for tier in document.tiers}:
        return
    first = min(points)
    if not (roles.labels or roles.marks):
        raise UserError(
            f"has only points, such as {tidy(first.text)[:40]!r} at {first.start:g} s, and a turn "
            "needs a start and an end; extend each label to cover its turn",
            path,
            document.lines.get(first.span),
        )
    if document.lines:  # A format with tiers keeps its points apart from the singers.
        message = (
            "%s: labels that mark only a point are skipped, since a turn needs a start and an "
            "end (%d in all, the first at %.1f s)"
        )
        logger.warning(message, path, len(points), first.start)


def _without_changes_of_voices(renamed: dict[str, str], record: Record | None) -> dict[str, str]:
    """Leave out the renamings that turn a soloist's tier into a group's, or the reverse.

    Such a change corrects every turn on the tier, whereas a new name only says who the voice is.
    """
    written_voices = {}
    for turn in record.turns if record else ():
        written_voices[text_of(turn)] = turn.voices or Voices.SOLO
    kept = {}
    for old_name, new_name in renamed.items():
        new_voices = turn_of(Span(0, 0), new_name).voices
        if new_voices is None or new_voices == written_voices.get(old_name):
            kept[old_name] = new_name
    return kept


def tell_apart(turns: Iterable[Turn], record: Record | None, renamed: dict[str, str]) -> list[Turn]:
    """Mark as checked each turn that pysnid did not write.

    The other turns get back from the record what their file cannot hold, such as a confidence.
    `renamed` has the new name of each renamed tier, by its old name.
    """
    hypothesis, singers = {}, {}
    for turn in record.turns if record else ():
        text = text_of(turn)
        hypothesis[turn.span, renamed.get(text, text)] = turn
        singers[text] = turn
    marked = []
    for turn in turns:
        text = text_of(turn)
        if text in singers:
            singer = singers[text]
            turn = replace(turn, label=singer.label, name=singer.name, voices=singer.voices)
        if written := hypothesis.get((turn.span, text)):
            marked.append(replace(turn, confidence=written.confidence, checked=written.checked))
        else:
            marked.append(replace(turn, checked=True))
    return marked


def to_milliseconds(span: Span) -> Span:
    return Span(round(float(span.start), 3), round(float(span.end), 3))


def _spans(turns: Iterable[Turn]) -> list[Span]:
    return [turn.span for turn in turns]


def _instruments(turns: Iterable[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.sound is Sound.INSTRUMENT]
