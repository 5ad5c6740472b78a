"""Whole tapes and parties drawn from a corpus's songs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.corpus import Corpus
from pysnid.formats.kaldi.datadir import DataDir, Utterance
from pysnid.lab.mixers.drawing import read_some
from pysnid.lab.mixers.instruments import blow, bow, pluck
from pysnid.lab.mixers.party import Venue, mix_party
from pysnid.lab.mixers.tape import Piece, in_turn, mix_tape
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.duets import IN_TURN, DuetSettings, DuetStyle
from pysnid.simulate.room import at_level
from pysnid.simulate.tape import LEVEL, Mix, cut_phrases, silence
from pysnid.simulate.turn_mixer import CHOIR, in_unison, mix_duet
from pysnid.store.sources import open_sources

LONGEST_TAKE = 70 * SAMPLE_RATE
"""A longer song is cut into takes, so that someone with one song can be heard twice."""
MOST_SOLOISTS, MOST_GUESTS = 5, 8
BAND = "band"
"""The singer of a record that stands for a song."""


@dataclass(frozen=True)
class Archive:
    """All that a tape or a party is drawn from."""

    takes: Mapping[str, Sequence[Piece]]
    """By singer."""
    talkers: Sequence[list[Utterance]]
    tunes: Sequence[Utterance] = ()
    rooms: Sequence[Utterance] = ()
    records: Sequence[Utterance] = ()
    crowds: Sequence[Utterance] = ()
    chatter: Sequence[Utterance] = ()
    duets: DuetSettings = IN_TURN

    @classmethod
    def read(cls, corpus: Corpus, speech: Path | None, **folders: Path | None) -> Self:
        """Read a corpus's songs and speech. Each of `folders` fills the field of its name."""
        singers, songs = corpus.singing.by_speaker().items(), corpus.singing.songs
        talk = open_sources([speech], references=False) if speech else corpus.speech
        takes = {singer: [*takes_of(clips, songs, corpus.backing)] for singer, clips in singers}
        sounds: dict[str, Any] = {}
        for name, folder in folders.items():
            if folder:
                sounds[name] = [*open_sources([folder], references=False).utterances.values()]
        return cls(takes, [*talk.by_speaker().values()], **sounds)

    def draw_tape(self, most_songs: int, rng: np.random.Generator) -> Mix:
        """Mix a tape of distinct songs, an instrumental, and often a choir made from one voice."""
        pieces, others = self._programme(most_songs, MOST_SOLOISTS, 0.1, rng)
        if others and rng.random() < 0.7:
            verse = self.takes[others[0]][0].samples[: rng.integers(12, 40) * SAMPLE_RATE]
            group = Piece("group", in_unison(verse, rng), CHOIR)
            if pieces[-1].kind == "solo" and rng.random() < 0.4:
                group = in_turn("leader and group", pieces.pop(), group, 3, rng)
            pieces.append(group)
        pieces.append(Piece("instrumental", self._tune(rng)))
        in_order = (pieces[index] for index in rng.permutation(len(pieces)))
        return mix_tape(in_order, self._talk(1, rng), self._room(rng), rng)

    def draw_party(self, most_songs: int, rng: np.random.Generator) -> Mix:
        """Mix a party of solos and duets. One record may stand in for a song with a full band."""
        pieces, others = self._programme(most_songs, MOST_GUESTS, 0.25, rng)
        chosen = rng.permutation(len(self.records))[:3]
        records = [self.records[index].audio.read() for index in chosen]
        if len(records) > 1 and rng.random() < 0.6:
            pieces.append(Piece("solo", records.pop(), BAND, backing=silence(0)))
        unheard = (take for name in others[:2] for take in self.takes[name][:1])
        records += [*map(partial(_produced, rng=rng), unheard)]
        chatter, crowd = read_some([*self.chatter], 120, rng), _any_of(self.crowds, rng)
        venue = Venue(self._talk(4, rng), chatter, records, crowd, self._room(rng))
        return mix_party([pieces[index] for index in rng.permutation(len(pieces))], venue, rng)

    def _programme(
        self, most_songs: int, most_singers: int, duet_share: float, rng: np.random.Generator
    ) -> tuple[list[Piece], list[str]]:
        """Draw a cast and songs by all of them. Also return the singers who were not drawn."""
        names = rng.permutation([*self.takes]).tolist()
        cast = names[: rng.integers(min(most_singers, most_songs, len(names))) + 1]
        offers = []
        for name in cast:
            for rank, index in enumerate(rng.permutation(len(self.takes[name]))):
                # Everyone's first song comes before anyone's second.
                priority = rank + rng.uniform(0, 2) * (rank > 0)
                offers.append((priority, self.takes[name][index]))
        takes = [piece for _, piece in sorted(offers, key=lambda offer: offer[0])]
        songs: list[Piece] = []
        while takes and len(songs) < most_songs:
            song = takes.pop(0)
            partners = [index for index, take in enumerate(takes) if take.singer != song.singer]
            if partners and rng.random() < duet_share:
                song = self._duet(song, takes.pop(partners[-1]), rng)
            songs.append(song)
        return songs, names[len(cast) :]

    def _duet(self, one: Piece, other: Piece, rng: np.random.Generator) -> Piece:
        if self.duets.style is DuetStyle.TURNS:
            return in_turn("duet", one, other, rng.uniform(4, 18), rng)
        singers = {piece.singer: [piece.samples] for piece in (one, other)}
        mix = mix_duet(singers, len(one.samples) / SAMPLE_RATE, self.duets, rng)
        return Piece.of_mix("duet", mix, " & ".join(singers), one)

    def _talk(self, people: int, rng: np.random.Generator) -> list[Samples]:
        chosen = rng.permutation(len(self.talkers))[:people]
        return [clip for index in chosen for clip in read_some(self.talkers[index], 30, rng)]

    def _room(self, rng: np.random.Generator) -> Samples | None:
        return _any_of(self.rooms, rng) if rng.random() < 0.7 else None

    def _tune(self, rng: np.random.Generator) -> Samples:
        seconds = int(rng.integers(10, 40))
        tune = _any_of(self.tunes, rng) if rng.random() < 0.7 else None
        if tune is None:
            return (blow, bow, pluck)[rng.integers(3)](seconds / 2 + 5, rng)
        length = seconds * SAMPLE_RATE
        start = rng.integers(max(1, len(tune) - length))
        return tune[start : start + length]


def takes_of(
    clips: Sequence[Utterance], song_of: Mapping[str, str], backing: DataDir | None = None
) -> Iterator[Piece]:
    """Concatenate one singer's clips into songs, and split any longer than LONGEST_TAKE."""
    songs = defaultdict(list)
    for clip in clips:
        songs[song_of.get(clip.id, clip.id)].append(clip)
    for song, song_clips in songs.items():
        parts = [clip.audio.read() for clip in song_clips]
        tracks = (
            [backing.utterances[clip.id].audio.read() for clip in song_clips] if backing else []
        )
        if max(map(len, parts)) < 7 * SAMPLE_RATE and len(parts) > 1 and not tracks:
            # Single phrases, as in RAVDESS, come with more silence than a song has.
            phrases = []
            for part in parts:
                for phrase in cut_phrases(part):
                    phrases += [phrase, silence(0.3)]
            parts = phrases
        count = -(-sum(map(len, parts)) // LONGEST_TAKE)
        voices = np.array_split(np.concatenate(parts), count)
        backings = np.array_split(np.concatenate(tracks), count) if tracks else [None] * count
        for number, (voice, band) in enumerate(zip(voices, backings, strict=True), 1):
            yield Piece("solo", voice, clips[0].speaker, f"{song}-{number}", band)


def _produced(take: Piece, rng: np.random.Generator) -> Samples:
    backing = generate_backing(len(take.samples), rng) if take.backing is None else take.backing
    return at_level(take.samples, LEVEL) + at_level(backing, LEVEL)


def _any_of(clips: Sequence[Utterance], rng: np.random.Generator) -> Samples | None:
    return clips[int(rng.integers(len(clips)))].audio.read() if clips else None
