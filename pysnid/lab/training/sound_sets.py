"""Clips for the sound network: data directories whose table utt2sound says what is sounding.

Its lines are `UTTERANCE VOICE INSTRUMENTS`. The voice is none, solo, group, speech or unknown,
and instruments are yes, no or unknown.

Clips come from corpora, from labelled folders, from the parts of an archive's tapes that a person
has corrected or checked, and from generated voices and instruments. SeFiRe (Marolt, Bohak, Kavčič
and Pesek 2019) is a corpus of field recordings of 5 s, each with one label.
"""

import csv
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.layouts import read_mir1k, read_ravdess
from pysnid.errors import UserError
from pysnid.formats.annotations.collect import reference_of
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.datadir import (
    DataDir,
    Utterance,
    kaldi_ready,
    read_data_dir,
    write_data_dir,
)
from pysnid.formats.kaldi.tables import read_entries, write_table
from pysnid.lab.mixers.instruments import blow, bow, drum, pluck
from pysnid.lab.training.restyling import restyle
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import from_db
from pysnid.simulate.voices import make_voices, sing, speak
from pysnid.sound.network import Voicing
from pysnid.store.annotations import read_corrected
from pysnid.store.sources import find_audio, open_sources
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

TABLE = "utt2sound"
_VOICES = {"unknown": None} | {voicing.name.lower(): voicing for voicing in Voicing}
_INSTRUMENTS = {"unknown": None, "yes": True, "no": False}


LAYOUTS = ("sefire", "sefire-test", "ravdess", "mir1k-voice", "mir1k-backing", "clips")


_CODES = {"1": "solo", "2": "group", "s": "speech", "i": "instrumental", "x": "noise"}


SHORTEST_CLIP = 0.5
"""Seconds. A person's edges are not much surer than this."""


SECONDS = 6.0

logger = logging.getLogger(__name__)


class SoundLabel(NamedTuple):
    """None stands for what is not known."""

    voicing: Voicing | None
    instruments: bool | None


NAMED_LABELS = {
    "solo": SoundLabel(Voicing.SOLO, False),
    "group": SoundLabel(Voicing.GROUP, False),
    "speech": SoundLabel(Voicing.SPEECH, False),
    "accompanied-solo": SoundLabel(Voicing.SOLO, True),
    "accompanied-group": SoundLabel(Voicing.GROUP, True),
    "instrument": SoundLabel(Voicing.NONE, True),
    "noise": SoundLabel(Voicing.NONE, False),
}


class SoundSet(NamedTuple):
    data: DataDir
    labels: dict[str, SoundLabel]


def labelled(data: DataDir, label_of: Callable[[Utterance], SoundLabel]) -> SoundSet:
    ready = kaldi_ready(data)
    return SoundSet(ready, {id_: label_of(clip) for id_, clip in ready.utterances.items()})


def stored(clips: Iterable[tuple[str, Samples]], draft: Path, folder: Path) -> SoundSet:
    """Clips with NAMED_LABELS, as WAV files in a draft that will be `folder`."""
    utterances = {}
    for number, (kind, samples) in enumerate(clips):
        id_ = f"{kind}-{number:05}"
        name = f"audio/{id_}.wav"
        write_wav(draft / name, samples * min(1.0, 0.9 / float(abs(samples).max())))
        utterances[id_] = Utterance(id_, id_, kind, Audio(folder.absolute() / name), name)
    return labelled(DataDir(utterances), lambda clip: NAMED_LABELS[clip.speaker])


def write_sound_set(clips: SoundSet, draft: Path) -> None:
    voices = {value: word for word, value in _VOICES.items()}
    instruments = {value: word for word, value in _INSTRUMENTS.items()}
    lines = {id_: f"{voices[a]} {instruments[b]}" for id_, (a, b) in clips.labels.items()}
    written = write_data_dir(clips.data, draft)
    write_table(draft / TABLE, {id_: lines[id_] for id_ in written.utterances})


def read_sound_set(folder: Path) -> SoundSet:
    data, path, labels = read_data_dir(folder, references=False), folder / TABLE, {}
    if not path.is_file():
        raise UserError(f"has no {TABLE}; local/prepare_sounds.sh writes one", folder)
    for id_, (text, line) in read_entries(path).items():
        words = text.split()
        if len(words) != 2 or words[0] not in _VOICES or words[1] not in _INSTRUMENTS:
            wanted = f"one of {', '.join(_VOICES)}, and then one of {', '.join(_INSTRUMENTS)}"
            raise UserError(f"a label is {wanted}", path, line)
        labels[id_] = SoundLabel(_VOICES[words[0]], _INSTRUMENTS[words[1]])
    if unlabelled := sorted(data.utterances.keys() - labels.keys()):
        raise UserError(f"has no line for {unlabelled[0]}", path)
    return SoundSet(data, {id_: labels[id_] for id_ in data.utterances})


def read_sounds(
    layout: str, source: Path, parts: Path | None = None, without: Collection[str] = ()
) -> SoundSet:
    """`layout` is one of LAYOUTS, or the name of the label that every clip has.

    `without` names people to leave out, by their folders or by their one file each.
    """
    data, labels = _read(layout, source, parts)
    kept = []
    for id_, clip in data.utterances.items():
        if {data.speaker_name(clip.speaker), Path(clip.name).stem}.isdisjoint(without):
            kept.append(id_)
    return SoundSet(data.subset(kept), {id_: labels[id_] for id_ in kept})


def _read(layout: str, source: Path, parts: Path | None) -> SoundSet:
    if layout in NAMED_LABELS:
        return labelled(open_sources([source], references=False), lambda _: NAMED_LABELS[layout])
    if layout in ("sefire", "sefire-test"):
        return read_sefire(source, "train" if layout == "sefire" else "test", parts)
    if layout == "clips":
        if (source / TABLE).is_file():
            return read_sound_set(source)
        data = open_sources([source], references=False)
        return labelled(data, lambda clip: _label_by_folder(clip, source))
    if layout not in LAYOUTS:
        raise UserError(f"the layout is one of {', '.join([*LAYOUTS, *NAMED_LABELS])}")
    corpus = (read_ravdess if layout == "ravdess" else read_mir1k)(find_audio(source))
    if corpus is None:
        raise UserError(f"holds no singing of {layout.partition('-')[0]}", source)
    if layout == "mir1k-backing":
        assert corpus.backing is not None
        return labelled(corpus.backing, lambda _: NAMED_LABELS["instrument"])
    # MIR-1K's readings are in only some copies of it, and a model must not depend on which.
    speech = corpus.speech.utterances if layout == "ravdess" else {}
    both = DataDir(dict(sorted((speech | corpus.singing.utterances).items())))
    return labelled(both, lambda clip: NAMED_LABELS["speech" if clip.id in speech else "solo"])


def _label_by_folder(clip: Utterance, source: Path) -> SoundLabel:
    if (folder := clip.name.partition("/")[0]) not in NAMED_LABELS:
        wanted = ", ".join(NAMED_LABELS)
        raise UserError(f"has no label; move it into a folder named {wanted}", source / clip.name)
    return NAMED_LABELS[folder]


def read_sefire(folder: Path, part: str, parts: Path | None = None) -> SoundSet:
    """The `train` or `test` part, from the authors' repository or from clips with a labels.tsv.

    `parts` has our columns `part` and `voiceless`, and clips that it does not list are left out.
    So is `noise`, which may hold anything.
    """
    if (theirs := folder / "samples" / "sample labels.txt").is_file():
        rows = _rows(theirs, "Filename", "Label")
        sounds = {Path(row["Filename"]).stem: _CODES.get(row["Label"].strip()) for row in rows}
        folder = theirs.parent
    elif (folder / "labels.tsv").is_file():
        sounds = {
            row["clip"]: row["sound"] for row in _rows(folder / "labels.tsv", "clip", "sound")
        }
    else:
        raise UserError("has neither samples/sample labels.txt nor labels.tsv", folder)
    files = {file.stem: file for file in find_audio(folder)}
    clips, labels, lacking = {}, {}, []
    for row in _rows(parts or folder / "labels.tsv", "clip", "part", "voiceless"):
        id_, sound = row["clip"], sounds.get(row["clip"]) or ""
        if row["part"] != part or sound == "noise":
            continue
        if id_ not in files or sound not in _CODES.values():
            lacking.append(id_)
            continue
        clips[id_] = Utterance(id_, id_, id_, Audio(files[id_].path), files[id_].name)
        if sound != "instrumental":
            labels[id_] = NAMED_LABELS[sound]
        else:
            is_voiceless = row["voiceless"] == "1"
            labels[id_] = NAMED_LABELS["instrument"] if is_voiceless else SoundLabel(None, True)
    if lacking:
        logger.warning("%s: lacks %d clips, such as %s", folder, len(lacking), lacking[0])
    return labelled(DataDir(clips), lambda clip: labels[clip.id])


def _rows(path: Path, *columns: str) -> list[dict[str, str]]:
    table = csv.DictReader(read_text(path).splitlines(), delimiter="\t", restval="")
    if not set(columns) <= set(table.fieldnames or ()):
        raise UserError(f"needs the columns {', '.join(columns)}, with tabs between", path)
    return list(table)


def read_corrected_tapes(audio: Path, corrections: Path, tier: str | None = None) -> SoundSet:
    """Nobody has said whether instruments play under a voice, so that stays unknown."""
    tapes = open_sources([audio], references=False, results=[corrections]).whole_recordings()
    sheets = read_corrected(corrections, tier, {id_: t.name for id_, t in tapes.utterances.items()})
    # A run's own RTTM may serve as a reference, but the next network must not train on hypotheses.
    sheets = {id_: sheet for id_, sheet in sheets.items() if not sheet.is_partial or sheet.work()}
    reference = reference_of(sheets, corrections)
    clips, labels = {}, {}
    for id_, turns in reference.timelines.items():
        tape = tapes.utterances[id_]
        whole = [Span(0, tape.audio.duration())]
        within = intersect(reference.regions.get(id_, whole), whole)
        for voicing, spans in _segments_by_voicing(turns):
            for start, end in intersect(spans, within):
                if end - start >= SHORTEST_CLIP:
                    clip = f"{id_}-{round(start * 1000):09}"
                    segment = replace(tape.audio, start=start, end=end)
                    clips[clip] = Utterance(clip, id_, clip, segment, tape.name)
                    labels[clip] = SoundLabel(voicing, None)
    return SoundSet(DataDir(dict(sorted(clips.items()))), labels)


def _segments_by_voicing(turns: Sequence[Turn]) -> Iterator[tuple[Voicing, list[Span]]]:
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


def generated_voices(count: int, seed: int) -> Iterator[tuple[str, Samples]]:
    """`count` clips each of solo, speech and group."""
    rng = np.random.default_rng(seed)
    voices = make_voices(count + 5, seed)
    for index, voice in enumerate(voices[:count]):
        tune = int(rng.integers(2**31))
        yield "solo", sing(voice, SECONDS, tune)
        relaxed = replace(voice, brightness=voice.brightness * rng.uniform(0.5, 1))
        yield "speech", speak(relaxed, SECONDS, tune)
        choir, key = voices[index:][: rng.integers(2, 6)], rng.uniform(100, 200)
        yield "group", np.mean([sing(singer, SECONDS, tune + 1, key) for singer in choir], axis=0)


def restyled_voices(
    folders: Sequence[Path], count: int, seed: int
) -> Iterator[tuple[str, Samples]]:
    """Restyle `count` phrases of these sets' unaccompanied soloists. A third get a fiddle."""
    rng, sets = np.random.default_rng(seed), []
    for data, labels in map(read_sound_set, folders):
        solos = [data.utterances[id_] for id_ in labels if labels[id_] == NAMED_LABELS["solo"]]
        sets += [solos] if solos else []
    for _ in range(count if sets else 0):
        clips = sets[rng.integers(len(sets))]
        samples = clips[rng.integers(len(clips))].audio.read()
        start = rng.integers(max(len(samples) - 3 * SAMPLE_RATE, 0) + 1)
        voice, doubling = restyle(samples[start:], SECONDS, rng)
        if len(voice) and rng.random() < 1 / 3:
            yield "accompanied-solo", voice + doubling * from_db(rng.uniform(-12, 3))
        elif len(voice):
            yield "solo", voice


def generated_instruments(count: int, seed: int) -> Iterator[tuple[str, Samples]]:
    rng = np.random.default_rng(seed)
    players = [blow, drum, bow, pluck, blow, drum, _band, blow, drum, bow, pluck, blow]
    for index in range(count):
        yield "instrument", players[index % len(players)](SECONDS, rng)


def _band(seconds: float, rng: np.random.Generator) -> Samples:
    return generate_backing(round(seconds * SAMPLE_RATE), rng)
