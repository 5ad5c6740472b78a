"""Recognise a corpus by its layout, and read it.

In RAVDESS (Livingstone and Russo 2018), actors speak and sing the same two statements. MIR-1K (Hsu
and Jang 2010) is karaoke, with the backing on the left and the voice on the right. Any other corpus
has speech and singing, each as a data directory or a folder per person.
"""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pysnid.corpora.corpus import Corpus, Fold
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.ids import distinct_ids, safe_speaker_id
from pysnid.formats.kaldi.datadir import DataDir, Utterance, is_data_dir, kaldi_ready
from pysnid.store.sources import Found, find_audio, open_sources

# Audio only, then speech or song, emotion, intensity, statement, repetition and actor.
RAVDESS_CLIP = re.compile(r"03-(?P<kind>0[12])-\d\d-\d\d-(?P<statement>0[12])-\d\d-(?P<actor>\d\d)")
SPOKEN, SUNG = "01", "02"
STATEMENTS = ("statement01", "statement02")


MIR1K_CLIP = re.compile(r"(?P<singer>[A-Za-z0-9]+)_(?P<song>[0-9]+)_[0-9]+")
MIR1K_LYRICS = re.compile(r"(?P<singer>[A-Za-z0-9]+)_(?P<song>[0-9]+)_lyrics?")
BACKING, VOICE = 0, 1
ENROLMENT_SONGS = range(1, 4)
TEST_SONGS = range(4, 6)


TAKE = re.compile(r"(song|speech)\d+")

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
            _of_people(people, corpus.speech, fold.speech),
            _of_people(people, corpus.singing, fold.adaptation),
            _of_people(people, corpus.singing, fold.test),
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
        logger.warning(
            "These people are enrolled but never tested, because they have no other song to test "
            "on: %s",
            _names(corpus, untested),
        )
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
            logger.warning(
                "These people are left out, because they have no %s to train on: %s",
                kind,
                _names(corpus, lacking),
            )
    return singers & talkers


def _speakers(data: DataDir, ids: Iterable[str]) -> set[str]:
    return {data.utterances[id_].speaker for id_ in ids}


def _of_people(people: set[str], data: DataDir, ids: list[str]) -> list[str]:
    return sorted(id_ for id_ in ids if data.utterances[id_].speaker in people)


def _names(corpus: Corpus, people: set[str]) -> str:
    names = corpus.speech.speaker_names | corpus.singing.speaker_names
    return ", ".join(sorted(names.get(person, person) for person in people))


def read_ravdess(files: Sequence[Found]) -> Corpus | None:
    """Two folds: train and adapt on one statement, and test on the other."""
    speech, singing = _ravdess_clips(files, SPOKEN), _ravdess_clips(files, SUNG)
    if not singing.utterances:
        return None
    folds = [
        Fold(
            _of_statement(speech, known),
            _of_statement(singing, known),
            _of_statement(singing, unknown),
        )
        for known, unknown in (STATEMENTS, STATEMENTS[::-1])
    ]
    return Corpus("RAVDESS", speech, singing, folds)


def _ravdess_clips(files: Sequence[Found], kind: str) -> DataDir:
    """A clip that is there twice, as in some mirrors of the corpus, counts once."""
    utterances, statements = {}, {}
    for file in files:
        if (name := RAVDESS_CLIP.fullmatch(file.stem)) and name["kind"] == kind:
            actor = f"actor{name['actor']}"
            id_ = f"{actor}-{file.stem}"
            utterances[id_] = Utterance(id_, id_, actor, Audio(file.path), file.name)
            statements[id_] = f"statement{name['statement']}"
    return DataDir(dict(sorted(utterances.items())), songs=statements)


def _of_statement(data: DataDir, statement: str) -> list[str]:
    return [id_ for id_ in data.utterances if data.songs[id_] == statement]


def read_mir1k(files: Sequence[Found]) -> Corpus | None:
    """One fold: enrol on songs 1-3, and on their lyrics as read aloud; test on songs 4-5."""
    clips = _named(files, "Wavfile", MIR1K_CLIP)
    if not clips:
        return None
    # abjones reads his lyrics as ABJones.
    spellings = {name["singer"].lower(): name["singer"] for _, name in clips}
    mixed = _mir1k_clips(clips, spellings)
    speech = _mir1k_clips(_named(files, "LyricsWav", MIR1K_LYRICS), spellings)
    fold = Fold(
        _of_songs(speech, ENROLMENT_SONGS),
        _of_songs(mixed, ENROLMENT_SONGS),
        _of_songs(mixed, TEST_SONGS),
    )
    voice, backing = mixed.on_channel(VOICE), mixed.on_channel(BACKING)
    return Corpus("MIR-1K", speech, voice, [fold], mixed, backing)


def _named(
    files: Sequence[Found], folder: str, pattern: re.Pattern[str]
) -> list[tuple[Found, re.Match[str]]]:
    inside = (file for file in files if file.path.parent.name.lower() == folder.lower())
    return [(file, name) for file in inside if (name := pattern.fullmatch(file.stem))]


def _mir1k_clips(files: list[tuple[Found, re.Match[str]]], spellings: dict[str, str]) -> DataDir:
    utterances, songs = {}, {}
    for file, name in files:
        singer = spellings.get(name["singer"].lower(), name["singer"])
        id_ = singer + file.stem.removeprefix(name["singer"])
        utterances[id_] = Utterance(id_, id_, singer, Audio(file.path), file.name)
        songs[id_] = f"{singer}_{name['song']}"
    return kaldi_ready(DataDir(dict(sorted(utterances.items())), songs=songs))


def _of_songs(data: DataDir, songs: range) -> list[str]:
    return [id_ for id_ in data.utterances if int(data.songs[id_].partition("_")[2]) in songs]


READERS = (read_ravdess, read_mir1k)
"""Each takes a folder's audio files, and gives None unless they are its corpus."""


def read_labelled(name: str, singing_folder: Path, speech_folder: Path | None) -> Corpus:
    """Two folds, which swap the halves of each person's singing and share all the speech."""
    speech = DataDir({}) if speech_folder is None else _open(speech_folder)
    is_listed = any(map(is_data_dir, filter(None, (singing_folder, speech_folder))))
    corpus = _corpus(name, speech, _open(singing_folder))
    return replace(corpus, has_person_folders=not is_listed)


def read_takes(folder: Path) -> Corpus:
    """A folder per person, whose files are named as TAKE says."""
    data = _open(folder)
    spoken = {id_ for id_, u in data.utterances.items() if Path(u.name).stem.startswith("speech")}
    singing = data.subset(data.utterances.keys() - spoken)
    corpus = _corpus(folder.resolve().name, data.subset(spoken), singing)
    return replace(corpus, has_person_folders=True)


def _corpus(name: str, speech: DataDir, singing: DataDir) -> Corpus:
    speakers = distinct_ids(
        [*_people(speech).values(), *_people(singing).values()], safe_speaker_id
    )
    speech, singing = _relabelled(speech, speakers), _relabelled(singing, speakers)

    folds = [Fold(list(speech.utterances), [], []) for _ in range(2)]
    for clips in singing.by_speaker().values():
        first, second = _halves(by_song(clips, singing))
        for fold, known, unknown in zip(folds, (first, second), (second, first), strict=True):
            # Someone with a single song is enrolled in both folds, and tested in neither.
            fold.adaptation.extend(known or unknown)
            fold.test.extend(unknown if known else [])
    return Corpus(name, speech, singing, folds)


def by_song(clips: list[Utterance], data: DataDir) -> list[list[Utterance]]:
    """One person's clips, grouped by utt2song, or else by subfolder, recording or clip."""
    if any(clip.id in data.songs for clip in clips):
        keys = [data.songs.get(clip.id, clip.recording) for clip in clips]
    else:
        folders = [str(PurePosixPath(clip.name).parent) for clip in clips]
        guesses = (folders, [clip.recording for clip in clips])
        keys = next((keys for keys in guesses if len(set(keys)) > 1), [clip.id for clip in clips])
    songs: dict[str, list[Utterance]] = {}
    for key, clip in zip(keys, clips, strict=True):
        songs.setdefault(key, []).append(clip)
    return list(songs.values())


def _open(folder: Path) -> DataDir:
    data = open_sources([folder], references=False)
    if not is_data_dir(folder):
        for clip in data.utterances.values():
            if "/" not in clip.name:
                raise UserError(
                    "is in no person's folder; move it into the folder of the person who is "
                    "heard in it",
                    folder / clip.name,
                )
    return data


def _people(data: DataDir) -> dict[str, str]:
    """The name by which each speaker is matched between speech and singing."""
    names = {id_: unicodedata.normalize("NFC", data.speaker_name(id_)) for id_ in data.by_speaker()}
    uses = Counter(names.values())
    return {id_: name if uses[name] == 1 else f"{name} ({id_})" for id_, name in names.items()}


def _relabelled(data: DataDir, speakers: Mapping[str, str]) -> DataDir:
    people = _people(data)
    clips = {
        id_: replace(clip, speaker=speakers[people[clip.speaker]])
        for id_, clip in data.utterances.items()
    }
    names = {speakers[person]: person for person in people.values()}
    return kaldi_ready(replace(data.renamed(clips), speaker_names=names))


def _halves(songs: list[list[Utterance]]) -> tuple[list[str], list[str]]:
    """The clips in order, cut between the two songs nearest the middle."""
    ids = [clip.id for song in songs for clip in song]
    cut = len(songs[0])
    for song in songs[1:-1]:
        if 2 * cut + len(song) > len(ids):
            break
        cut += len(song)
    return ids[:cut], ids[cut:]
