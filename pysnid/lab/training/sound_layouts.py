"""From each kind of source to clips that the sound network can learn from."""

from collections.abc import Collection
from pathlib import Path

from pysnid.corpora.mir1k import read_mir1k
from pysnid.corpora.ravdess import read_ravdess
from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import DataDir, Utterance
from pysnid.lab.training.sefire import read_sefire
from pysnid.lab.training.sound_sets import (
    NAMED_LABELS,
    TABLE,
    SoundLabel,
    SoundSet,
    labelled,
    read_sound_set,
)
from pysnid.store.sources import find_audio, open_sources

LAYOUTS = ("sefire", "sefire-test", "ravdess", "mir1k-voice", "mir1k-backing", "clips")


def read_sounds(
    layout: str, source: Path, parts: Path | None = None, without: Collection[str] = ()
) -> SoundSet:
    """`layout` is one of LAYOUTS, or the name of the label that every clip has."""
    data, labels = _read(layout, source, parts)
    kept = [
        id_ for id_, u in data.utterances.items() if data.speaker_name(u.speaker) not in without
    ]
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
