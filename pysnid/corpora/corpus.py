"""People's speech and singing, with the protocol that divides it into training and test."""

from dataclasses import dataclass
from pathlib import Path

from pysnid.formats.kaldi.datadir import DataDir, write_data_dir


@dataclass(frozen=True)
class Fold:
    """The utterance ids of one experiment."""

    speech: list[str]
    """From `Corpus.speech`, to train on."""
    adaptation: list[str]
    """From `Corpus.singing`: every clip that may be trained or adapted on."""
    test: list[str]
    """From `Corpus.singing`."""


@dataclass(frozen=True)
class Corpus:
    """A person has the same speaker id throughout, and `write_data_dir` changes no id."""

    name: str
    speech: DataDir
    """Empty if nobody speaks."""
    singing: DataDir
    folds: list[Fold]
    mixed: DataDir | None = None
    """The clips of `singing` with their accompaniment, under the same ids."""
    backing: DataDir | None = None
    """That accompaniment alone."""
    has_person_folders: bool = False
    """Whether every clip is a file in its person's folder, with no id but its name."""


def write_corpus(corpus: Corpus, draft: Path) -> None:
    """A data directory for each kind of audio, and for each part of each fold."""
    parts = {"speech": corpus.speech, "singing": corpus.singing, "mixed": corpus.mixed}
    for number, fold in enumerate(corpus.folds, start=1):
        parts[f"fold{number}/speech"] = corpus.speech.subset(fold.speech)
        parts[f"fold{number}/adaptation"] = corpus.singing.subset(fold.adaptation)
        parts[f"fold{number}/test"] = corpus.singing.subset(fold.test)
    for name, data in parts.items():
        if data is not None and data.utterances:
            write_data_dir(data, draft / name)
