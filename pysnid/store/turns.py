"""Each thing that a person can decide about a recording's turns and voices.

Every act changes a `KnownRecording` in place. Singers go by the names that its last result shows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pysnid.diarization.result import Answer
from pysnid.errors import UserError
from pysnid.formats.annotations.names import tidy, turn_of, unmarked
from pysnid.formats.annotations.sheet import surest, to_milliseconds
from pysnid.formats.ids import is_anonymous
from pysnid.items.item import SHORTEST
from pysnid.store.decisions import KnownRecording
from pysnid.store.voices import in_own_labels
from pysnid.store.work import Statement
from pysnid.timeline import Sound, Span, Turn, Voices, is_beyond, outside, subtract, sung


def name_in(text: str) -> str:
    """Without its mark, and a label as we write it."""
    name = unmarked(turn_of(Span(0, 0), tidy(text)).label)
    return name.lower().replace(" ", "") if is_anonymous(name) else name


def turns_of(known: KnownRecording, name: str) -> list[Turn]:
    return [turn for turn in sung(known.corrected()) if tidy(turn.display_name) == name]


def give_turns(known: KnownRecording, turns: Sequence[Turn], text: str) -> None:
    """To a new name, or to a voice that the result has, which then keeps its label."""
    typed, name = turn_of(Span(0, 0), text), name_in(text)
    voices = typed.voices
    if not voices and any(turn.voices is Voices.GROUP or turn.is_bare_mark for turn in turns):
        # Unmarked, the name would be whatever these turns sound like.
        namesakes = (turn for turn in sung(known.turns()) if turn.display_name == name)
        voices = next(namesakes, turns[0]).voices
    marked = [(name, voices)] if voices and not is_anonymous(name) else []
    if turns and not is_decided(known, name):
        hold(known, _outlasting(outside(turns_of(known, name), turns), turns), name)
    correct(known, [Turn(*turn.span, name) for turn in turns], marked=marked)


def mark(known: KnownRecording, span: Span, what: Sound | Voices) -> None:
    """Say what is sounding there, and leave it to the next run to say who."""
    sound = what if isinstance(what, Sound) else Sound.SINGING
    correct(known, [Turn(*within(span, known.seconds), what.value, sound)])


def move_turn(known: KnownRecording, turn: Turn, span: Span) -> None:
    """What it leaves goes to the turn that it touched there, or else to nobody."""
    span, shown = within(span, known.seconds), sung(known.corrected())
    for left in subtract([turn.span], [span]):
        touching = (t for t in shown if t.end == left.start or t.start == left.end)
        if (other := next(touching, None)) and turn.sound is Sound.SINGING:
            give_turns(known, [replace(other, start=left.start, end=left.end)], other.marked_name)
        else:
            correct(known, [Turn(*left, Sound.SILENCE.value, Sound.SILENCE)])
    if turn.sound is Sound.SINGING:
        give_turns(known, [replace(turn, start=span.start, end=span.end)], turn.marked_name)
    else:
        mark(known, span, turn.sound)


def name_voice(known: KnownRecording, old: str, text: str) -> None:
    """Wherever it sings. The name of another of the recording's voices merges the two."""
    new, own = name_in(text), turns_of(known, old)
    theirs = turns_of(known, new) if new != old else []
    work, labels = in_own_labels(known, known.work, {old, new})
    voices = turn_of(Span(0, 0), tidy(text)).voices or (theirs or own)[0].voices
    if (theirs or is_anonymous(new)) and voices and own[0].voices not in (None, voices):
        raise UserError("a soloist and a group are never one; first mark the turns as either")
    was, now = labels.get(old, old), labels.get(new, new)
    work = work.renamed({was: now})
    if not is_anonymous(now) and (voices is Voices.GROUP or now in work.voices) and voices:
        work = replace(work, voices=work.voices | {now: voices})
    guesses = [turn for turn in (*own, *theirs) if not turn.checked]
    if not (is_anonymous(now) or any(name.label == now for name in work.names)):
        work = work.named_on(surest(guesses, work.turns), now)
    # The voices sounded like two, so any part that was left free would go its own way again.
    known.work = work.anchored(guesses, now) if theirs else work


def hold(known: KnownRecording, guesses: Iterable[Turn], name: str) -> None:
    """Keep these of our guesses under a name, without calling them checked."""
    work, labels = in_own_labels(known, known.work, {name})
    known.work = work.anchored(guesses, labels.get(name, name))


def is_decided(known: KnownRecording, name: str) -> bool:
    """Whether anything in the person's work holds this voice to its name."""
    work, labels = in_own_labels(known, known.work, {name})
    return any(turn.label == labels.get(name, name) for turn in work.held)


def add_answer(known: KnownRecording, answer: Answer) -> None:
    known.work = replace(known.work, answers=(*known.work.answers, answer))


def within(span: Span, seconds: float | None) -> Span:
    """A person's stretch of a recording that lasts so long."""
    seconds = seconds or span.end
    if is_beyond(span, seconds) or round(min(span.end, seconds) - span.start, 3) < SHORTEST:
        raise UserError(
            f"the stretch from {span.start:g} to {span.end:g} s must last {SHORTEST} s or more, "
            f"within the recording's {seconds:g} s"
        )
    return to_milliseconds(Span(span.start, min(span.end, seconds)))


def correct(
    known: KnownRecording,
    turns: Sequence[Turn],
    withdrawn: Sequence[Span] = (),
    marked: Iterable[tuple[str, Voices]] = (),
) -> None:
    work, labels = in_own_labels(known, known.work, {turn.label for turn in turns})
    checked = frozenset(replace(turn, checked=True) for turn in turns)
    said = Statement(checked, voices=frozenset(marked)).renamed(labels)
    known.work = work.without(withdrawn).revised(Statement(), said, known.turns())


def _outlasting(guesses: Sequence[Turn], given: Sequence[Turn]) -> list[Turn]:
    """The surest that last longer than the given turns. Of two voices, the lesser gives way."""
    kept: list[Turn] = []
    left = 1.5 * sum(turn.duration for turn in given)
    for turn in sorted(guesses, key=lambda turn: -turn.duration * (turn.confidence or 0.5)):
        if left > 0:
            kept.append(turn)
            left -= turn.duration
    return kept
