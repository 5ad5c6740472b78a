"""Anyone's corpus: speech and singing, each a data directory or a folder per person."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pysnid.corpora.corpus import Corpus, Fold
from pysnid.errors import UserError
from pysnid.formats.ids import distinct_ids, safe_speaker_id
from pysnid.formats.kaldi.datadir import DataDir, Utterance, is_data_dir, kaldi_ready
from pysnid.store.sources import open_sources

TAKE = re.compile(r"(song|speech)\d+")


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
                raise UserError("is nobody's; move it into its person's folder", folder / clip.name)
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
