"""Recognise a corpus by its layout."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pysnid.corpora.corpus import Corpus, Fold
from pysnid.corpora.labelled import TAKE, read_labelled, read_takes
from pysnid.corpora.mir1k import read_mir1k
from pysnid.corpora.ravdess import read_ravdess
from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import DataDir, is_data_dir
from pysnid.store.sources import find_audio

READERS = (read_ravdess, read_mir1k)
"""Each takes a folder's audio files, and gives None unless they are its corpus."""

logger = logging.getLogger(__name__)


def read_corpus(folder: Path) -> Corpus:
    """A corpus for identification, in whose folds every system chooses among the same people."""
    corpus = recognise_corpus(folder)
    if corpus is None:
        raise UserError(
            "holds no singing from RAVDESS or MIR-1K, and no singing/ folder; put a folder per "
            "person in singing/, and likewise in speech/ if they also speak",
            folder,
        )
    people = _complete_people(corpus)
    folds = [
        Fold(
            _of(people, corpus.speech, fold.speech),
            _of(people, corpus.singing, fold.adaptation),
            _of(people, corpus.singing, fold.test),
        )
        for fold in corpus.folds
    ]
    if len(people) < 2 or not all(fold.test for fold in folds):
        raise UserError(
            "is too small to test on: that takes two people, with two songs or clips each and, "
            "if there is speech, with speech under the same name",
            folder,
        )
    tested = _speakers(corpus.singing, (id_ for fold in folds for id_ in fold.test))
    if untested := people - tested:
        logger.warning("Enrolled, but with no other song to test on: %s", _names(corpus, untested))
    return replace(corpus, folds=folds)


def read_singers(folder: Path) -> Corpus:
    """A corpus, or singing alone as a data directory or a folder per person."""
    return recognise_corpus(folder) or read_labelled(folder.resolve().name, folder, None)


def recognise_corpus(folder: Path) -> Corpus | None:
    """The corpus in a folder, or None if it has none of the layouts that we know."""
    if (folder / "singing").is_dir():
        speech = folder / "speech" if (folder / "speech").is_dir() else None
        return read_labelled(folder.resolve().name, folder / "singing", speech)
    files = [] if is_data_dir(folder) else find_audio(folder)
    if any(f.stem.startswith("speech") for f in files) and all(
        TAKE.fullmatch(f.stem) for f in files
    ):
        return read_takes(folder)
    return next(filter(None, (read(files) for read in READERS)), None)


def _complete_people(corpus: Corpus) -> set[str]:
    """Those with something to train every system on, in every fold."""
    everyone = {*corpus.singing.by_speaker(), *corpus.speech.by_speaker()}
    singers, talkers = set(everyone), set(everyone)
    for fold in corpus.folds:
        singers &= _speakers(corpus.singing, fold.adaptation)
        if corpus.speech.utterances:
            talkers &= _speakers(corpus.speech, fold.speech)
    for kind, having in (("singing", singers), ("speech", talkers)):
        if lacking := everyone - having:
            logger.warning("Left out, with no %s to train on: %s", kind, _names(corpus, lacking))
    return singers & talkers


def _speakers(data: DataDir, ids: Iterable[str]) -> set[str]:
    return {data.utterances[id_].speaker for id_ in ids}


def _of(people: set[str], data: DataDir, ids: list[str]) -> list[str]:
    return sorted(id_ for id_ in ids if data.utterances[id_].speaker in people)


def _names(corpus: Corpus, people: set[str]) -> str:
    names = corpus.speech.speaker_names | corpus.singing.speaker_names
    return ", ".join(sorted(names.get(person, person) for person in people))
