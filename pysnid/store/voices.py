"""One voice under changing labels: in an earlier file, in the last result, and in a person's work.

Labels are renumbered from run to run, and linking shows a voice under a name of its own.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count

from pysnid.formats.annotations.names import tidy
from pysnid.formats.ids import is_anonymous
from pysnid.store.decisions import KnownRecording
from pysnid.store.work import Work
from pysnid.timeline import Span, Turn, Voices, intersect, sung, voices_of_label

SpansByName = Mapping[str, Sequence[Span]]


def voices_in(turns: Iterable[Turn], renamed: Mapping[str, str] = {}) -> SpansByName:
    voices = defaultdict(list)
    for turn in (turn for turn in sung(turns) if not turn.is_bare_mark):
        name = tidy(turn.display_name)
        voices[renamed.get(name, name)].append(turn.span)
    return dict(voices)


def shown_as(work: Work, shown: SpansByName) -> dict[str, str]:
    """What each singer of a person's work is called in the result that was made with it."""
    return {
        label: _heard_in(label, spans, shown) or label
        if is_anonymous(label) or label not in shown
        else label
        for label, spans in voices_in(work.held).items()
    }


def in_own_labels(
    known: KnownRecording, work: Work, added: Collection[str]
) -> tuple[Work, dict[str, str]]:
    """The work, ready for turns of the `added` names, and its label for each name that is shown."""
    if (aliases := known.aliases) is None:
        aliases = {} if known.is_behind else shown_as(work, voices_in(known.turns()))
    # A label of ours gives way to what the person saw, but a name that they typed stays.
    adopted = {
        own: seen
        for own, seen in aliases.items()
        if is_anonymous(own) and (is_anonymous(seen) or seen in added)
        if [*aliases.values()].count(seen) == 1
    }
    aliases = known.aliases = {adopted.get(own, own): seen for own, seen in aliases.items()}
    kept = {seen: own for own, seen in aliases.items() if aliases.get(seen) != seen}
    return work.renamed(adopted), kept


def called_now(earlier: SpansByName, shown: SpansByName, free: Collection[str]) -> dict[str, str]:
    """What an earlier result's voices are called now, if that is a label or a `free` name."""
    found = {label: _heard_in(label, spans, shown) for label, spans in earlier.items()}
    now = {label: label for label in earlier if found[label] == label}
    for label, other in found.items():
        if label in now:
            continue
        if (is_anonymous(other) or other in free) and other not in now.values():
            now[label] = other
        elif label in shown and not intersect(earlier[label], shown[label]):
            # Its label has passed to another voice.
            stem = "group" if voices_of_label(label) is Voices.GROUP else "singer"
            taken = {*shown, *earlier, *now.values()}
            now[label] = next(new for n in count(1) if (new := f"{stem}{n}") not in taken)
    return now


def _heard_in(label: str, spans: Sequence[Span], voices: SpansByName) -> str:
    """The voice that sings the most there, or in a duet the one of the same label."""
    seconds = {o: sum(s.duration for s in intersect(spans, own)) for o, own in voices.items()}
    heard = (other for other in voices if seconds[other] > 0)
    return max(heard, key=lambda other: (round(seconds[other], 3), other == label), default="")
