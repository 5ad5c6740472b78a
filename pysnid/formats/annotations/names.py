"""Decide which texts of an annotation file are singers and which are sounds, and label them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from pysnid.formats.annotations.tiers import CHECKED, ITEMS, SINGERS, SOUNDS
from pysnid.formats.ids import distinct_ids, tidy
from pysnid.timeline import Sound, Span, Timelines, Turn, Voices, voices_of_label

LIST_TIERS = frozenset({SINGERS, "singer", "speakers", "speaker", "performers", "performer", "who"})
"""Tiers of these names hold the singers as their texts."""

_SOUNDS = {sound.value: sound for sound in Sound if sound is not Sound.SINGING}
_SOUNDS |= dict.fromkeys(("instruments", "instrumental", "music", "noise"), Sound.INSTRUMENT)
_SOUNDS["noenergy"] = Sound.SILENCE  # As inaSpeechSegmenter calls it.
_RESERVED = {*LIST_TIERS, CHECKED, ITEMS, SOUNDS}
_ESCAPE = " (singer)"
_MARK = re.compile(r"(.+?) ?\((solo|group)\)", re.IGNORECASE)


def sound_of(text: str) -> Sound:
    """Tell which sound a text stands for.

    A text means singing unless it is the name of another sound, either bare or with punctuation, as
    in "[noise]".
    """
    words = re.findall(r"[^\W_]+", text.casefold())
    return _SOUNDS.get(words[0], Sound.SINGING) if len(words) == 1 else Sound.SINGING


def looks_like_name(text: str) -> bool:
    """Whether a text is a few capitalised words or a label such as spk1, as lyrics seldom are."""
    if voices_of_label(text) or _MARK.fullmatch(text):
        return True
    if text.endswith(tuple(",.!?")):
        return False
    for person in text.split("&"):
        words = person.split()
        is_capitalised = all(word[0].isupper() or word[-1].isdigit() for word in words)
        if not (1 <= len(words) <= 3 and is_capitalised):
            return False
    return True


def text_of(turn: Turn) -> str:
    """Make the text of a turn's annotation.

    A name that would be read back as something else, such as "speech", gets the suffix "(singer)".
    """
    if turn.sound is not Sound.SINGING:
        return turn.sound.value
    name = tidy(turn.marked_name)
    is_reserved = name.casefold() in _RESERVED or name.endswith(_ESCAPE)
    return name + _ESCAPE if is_reserved or sound_of(name) is not Sound.SINGING else name


def turn_of(span: Span, text: str) -> Turn:
    """Make the turn that an annotation stands for.

    The label stays as it was typed, with any spaces, until `label_safely` replaces it.
    """
    sound = sound_of(text)
    if sound is not Sound.SINGING:
        return Turn(*span, sound.value, sound)
    label = text.removesuffix(_ESCAPE)
    marked = _MARK.fullmatch(text)
    if not marked:
        return Turn(*span, label, voices=voices_of_label(label))
    name, mark = marked[1], marked[2].lower()
    voices = Voices(mark)
    if implied_voices := voices_of_label(name):
        # singer1 is never a group, so a mark replaces a label that it contradicts.
        label = name if implied_voices is voices else mark
    return Turn(*span, label, voices=voices)


def unmarked(text: str) -> str:
    """Remove a final "(solo)" or "(group)", since `Choir (group)` and `Choir` are one name."""
    return marked[1] if (marked := _MARK.fullmatch(text)) else text


def without_number(tier_name: str) -> str:
    """Remove a final number in brackets from the name of a tier.

    Tier names cannot repeat, so one singer may have tiers called "Alto" and "Alto (2)".
    """
    return re.sub(r" \(\d+\)$", "", tier_name)


def label_safely(timelines: Mapping[str, Iterable[Turn]]) -> Timelines:
    """Give each name that RTTM cannot hold a distinct label, the same in every recording."""
    unmarked_timelines: dict[str, list[Turn]] = {}
    labels: set[str] = set()
    for recording, turns in timelines.items():
        unmarked_timelines[recording] = []
        for turn in turns:
            if turn.voices:
                turn = replace(turn, label=unmarked(turn.label))
            unmarked_timelines[recording].append(turn)
            labels.add(turn.label)

    names_with_spaces = {label for label in labels if " " in label}
    safe_labels = distinct_ids(names_with_spaces, taken=labels - names_with_spaces)

    labelled = {}
    for recording, turns in unmarked_timelines.items():
        safe_turns = []
        for turn in turns:
            if turn.label in safe_labels:
                turn = replace(turn, label=safe_labels[turn.label], name=turn.label)
            safe_turns.append(turn)
        labelled[recording] = sorted(safe_turns, key=lambda turn: (turn.span, turn.label))
    return labelled
