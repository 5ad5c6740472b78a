"""An archive's corrected tapes, cut into labelled clips. Only a person's work counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from pysnid.corpora.sound_sets import SoundLabel, SoundSet
from pysnid.formats.annotations.collect import reference_of
from pysnid.formats.kaldi.datadir import DataDir, Utterance
from pysnid.sound.network import Voicing
from pysnid.store.annotations import read_corrected
from pysnid.store.sources import open_sources
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    intersect,
    subtract,
    sung,
    union,
    voices_of_label,
)

SHORTEST_CLIP = 0.5
"""Seconds. A person's edges are not much surer than this."""


def read_corrected_tapes(audio: Path, corrections: Path, tier: str | None = None) -> SoundSet:
    """Nobody has said whether instruments play under a voice, so that stays unknown."""
    tapes = open_sources([audio], references=False, results=[corrections]).whole_recordings()
    sheets = read_corrected(corrections, tier, {id_: t.name for id_, t in tapes.utterances.items()})
    # A run's own RTTM may serve as a reference, but its guesses must not teach the next network.
    sheets = {id_: sheet for id_, sheet in sheets.items() if not sheet.is_partial or sheet.work()}
    reference = reference_of(sheets, corrections)
    clips, labels = {}, {}
    for id_, turns in reference.timelines.items():
        tape = tapes.utterances[id_]
        whole = [Span(0, tape.audio.duration())]
        within = intersect(reference.regions.get(id_, whole), whole)
        for voicing, spans in _stretches(turns):
            for start, end in intersect(spans, within):
                if end - start >= SHORTEST_CLIP:
                    clip = f"{id_}-{round(start * 1000):09}"
                    stretch = replace(tape.audio, start=start, end=end)
                    clips[clip] = Utterance(clip, id_, clip, stretch, tape.name)
                    labels[clip] = SoundLabel(voicing, None)
    return SoundSet(DataDir(dict(sorted(clips.items()))), labels)


def _stretches(turns: Sequence[Turn]) -> Iterator[tuple[Voicing, list[Span]]]:
    """Each kind takes what the kinds before it have left."""
    singers: dict[str, list[Span]] = {}
    for turn in sung(turns):
        singers.setdefault(turn.label, []).append(turn.span)
    groups = [turn.span for turn in sung(turns) if _is_group(turn)]
    groups += [span for pair in combinations(singers.values(), 2) for span in intersect(*pair)]
    taken: list[Span] = []
    for voicing, spans in (
        (Voicing.GROUP, groups),
        (Voicing.SOLO, [turn.span for turn in sung(turns)]),
        (Voicing.SPEECH, [turn.span for turn in turns if turn.sound is Sound.SPEECH]),
        (Voicing.NONE, [turn.span for turn in turns]),
    ):
        yield voicing, subtract(spans, taken)
        taken = union([*taken, *spans])


def _is_group(turn: Turn) -> bool:
    return Voices.GROUP in (turn.voices, voices_of_label(turn.label), voices_of_label(turn.name))
