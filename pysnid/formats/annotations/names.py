"""The words of an annotation file: which are singers, which are sounds, and their RTTM labels."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace

from pysnid.formats.annotations.tiers import CHECKED, ITEMS, SINGERS, SOUNDS
from pysnid.formats.ids import distinct_ids, one_line
from pysnid.timeline import Sound, Span, Timelines, Turn, Voices, voices_of_label

LIST_TIERS = frozenset({SINGERS, "singer", "speakers", "speaker", "performers", "performer", "who"})
"""Tiers of these names hold the singers as their texts."""

_SOUNDS = {sound.value: sound for sound in Sound if sound is not Sound.SINGING}
_SOUNDS |= dict.fromkeys(("instruments", "instrumental", "music", "noise"), Sound.INSTRUMENT)
_SOUNDS["noenergy"] = Sound.SILENCE  # As inaSpeechSegmenter calls it.
_RESERVED = {*LIST_TIERS, CHECKED, ITEMS, SOUNDS}
_ESCAPE = " (singer)"
_MARK = re.compile(r"(.+?) ?\((solo|group)\)", re.IGNORECASE)


def tidy(text: str) -> str:
    return " ".join(one_line(unicodedata.normalize("NFC", text)).split())


def sound_of(text: str) -> Sound:
    """Any text but the name of another sound, bare or punctuated as in "[noise]", is a singer."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return _SOUNDS.get(words[0], Sound.SINGING) if len(words) == 1 else Sound.SINGING


def looks_like_name(text: str) -> bool:
    """Whether it is a few capitalised words or a label such as spk1, as lyrics seldom are."""
    if voices_of_label(text) or _MARK.fullmatch(text):
        return True
    people = [person.split() for person in text.split("&")]
    return not text.endswith(tuple(",.!?")) and all(
        1 <= len(words) <= 3 and all(word[0].isupper() or word[-1].isdigit() for word in words)
        for words in people
    )


def text_of(turn: Turn) -> str:
    """What a turn's annotation says. A singer who is called, say, "speech" is marked as one."""
    if turn.sound is not Sound.SINGING:
        return turn.sound.value
    name = tidy(turn.marked_name)
    is_reserved = name.casefold() in _RESERVED or name.endswith(_ESCAPE)
    return name + _ESCAPE if is_reserved or sound_of(name) is not Sound.SINGING else name


def turn_of(span: Span, text: str) -> Turn:
    """The turn that an annotation stands for. Its label is as typed until `label_safely`."""
    if (sound := sound_of(text)) is not Sound.SINGING:
        return Turn(*span, sound.value, sound)
    label, marked = text.removesuffix(_ESCAPE), _MARK.fullmatch(text)
    voices = Voices(marked[2].lower()) if marked else voices_of_label(label)
    if marked and (own := voices_of_label(marked[1])):
        label = marked[1] if own is voices else marked[2].lower()  # singer1 is never a group.
    return Turn(*span, label, voices=voices)


def unmarked(text: str) -> str:
    """`Choir (group)` and `Choir` are one name."""
    return marked[1] if (marked := _MARK.fullmatch(text)) else text


def without_number(tier_name: str) -> str:
    """Tiers called "Alto" and "Alto (2)" are one singer's, for tier names cannot repeat."""
    return re.sub(r" \(\d+\)$", "", tier_name)


def label_safely(timelines: Mapping[str, Iterable[Turn]]) -> Timelines:
    """Give each name that RTTM cannot hold a label of its own, the same in every recording."""
    listed = {
        recording: [replace(t, label=unmarked(t.label)) if t.voices else t for t in turns]
        for recording, turns in timelines.items()
    }
    labels = {turn.label for turns in listed.values() for turn in turns}
    names = {label for label in labels if " " in label}
    safe = distinct_ids(names, taken=labels - names)
    return {
        recording: sorted(
            (
                replace(t, label=safe[t.label], name=t.label) if t.label in safe else t
                for t in turns
            ),
            key=lambda turn: (turn.span, turn.label),
        )
        for recording, turns in listed.items()
    }
