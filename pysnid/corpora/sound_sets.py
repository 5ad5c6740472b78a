"""Data directories that say what is sounding in each clip, in the table utt2sound.

Its lines are `UTTERANCE VOICE INSTRUMENTS`. The voice is none, solo, group, speech or unknown,
and instruments are yes, no or unknown.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from pysnid.arrays import Samples
from pysnid.errors import UserError
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.kaldi.datadir import (
    DataDir,
    Utterance,
    kaldi_ready,
    read_data_dir,
    write_data_dir,
)
from pysnid.formats.kaldi.tables import read_entries, write_table
from pysnid.sound.network import Voicing

TABLE = "utt2sound"
_VOICES = {"unknown": None} | {each.name.lower(): each for each in Voicing}
_INSTRUMENTS = {"unknown": None, "yes": True, "no": False}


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
