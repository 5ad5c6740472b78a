"""Draw singers and clips from a corpus at random, and mix turns or a karaoke night from them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.corpus import Corpus, Fold
from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.simulate.duets import IN_TURN, DuetSettings
from pysnid.simulate.night_mixer import Line, NightSettings, duet_lines, mix_night
from pysnid.simulate.room import add_noise
from pysnid.simulate.tape import Mix
from pysnid.simulate.turn_mixer import CHOIR, mix_duet, mix_field, mix_solo

SOLOISTS = range(2, 6)
LEADERS = range(1, 4)
TALK_SECONDS = 120
"""How much speech a collector or a night's chatter draws on."""


def with_singers(corpus: Corpus, names: Sequence[str]) -> Corpus:
    """The corpus with only these people's singing, by id or by name. No names mean everyone."""
    singers = corpus.singing.by_speaker()
    known = {corpus.singing.speaker_name(id_): id_ for id_ in singers} | {
        id_: id_ for id_ in singers
    }
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"{corpus.name} has no singer {unknown[0]}; it has {', '.join(singers)}")
    chosen = {known[name] for name in names or singers}
    if len(chosen) < 2:
        raise UserError("mixing takes two singers or more, each with their own folder or label")
    ids = [clip.id for singer in chosen for clip in singers[singer]]
    return replace(corpus, singing=corpus.singing.subset(ids))


def with_cast(corpus: Corpus, size: int, rng: np.random.Generator) -> Corpus:
    """Some of the singers, with no song kept back for enrolment."""
    cast = with_singers(corpus, rng.permutation([*corpus.singing.by_speaker()])[:size].tolist())
    return replace(cast, folds=[Fold([], [], [*cast.singing.utterances])])


def draw_turns(corpus: Corpus, is_field: bool, seconds: float, rng: np.random.Generator) -> Mix:
    """One turn-taking recording, by singers drawn at random."""
    clips = corpus.singing.by_speaker()
    count = rng.choice(LEADERS) + 1 if is_field else rng.choice(SOLOISTS)
    names = rng.permutation(list(clips))[:count].tolist()
    singers = {name: read_some(clips[name], seconds, rng) for name in names}
    if not is_field:
        return mix_solo(singers, seconds, rng)
    choir = singers.pop(CHOIR if CHOIR in singers else names[-1])
    talkers = list(corpus.speech.by_speaker().values())
    speech = read_some(talkers[rng.integers(len(talkers))], TALK_SECONDS, rng) if talkers else []
    return mix_field(singers, choir, speech, seconds, rng)


def draw_duet(
    corpus: Corpus, seconds: float, settings: DuetSettings, rng: np.random.Generator
) -> Mix:
    """One duet in a quiet room, by two singers drawn at random."""
    clips = corpus.singing.by_speaker()
    names = rng.permutation(list(clips))[:2].tolist()
    singers = {name: read_some(clips[name], seconds, rng) for name in names}
    mix = mix_duet(singers, seconds, settings, rng)
    return replace(mix, samples=add_noise(mix.samples, -45, rng))


def draw_night(
    corpus: Corpus,
    songs: int,
    duets: int,
    seconds: float,
    settings: NightSettings,
    rng: np.random.Generator,
    manner: DuetSettings = IN_TURN,
) -> Mix:
    """A night of the first fold's test clips, which leaves its training clips for enrolment."""
    if duets > songs:
        raise UserError(f"{songs} songs cannot hold {duets} duets")
    if settings.host and not (settings.accompanied and corpus.speech.utterances):
        raise UserError("a host needs backing to talk over, and speech from the corpus or --speech")
    chatter = read_some(list(corpus.speech.utterances.values()), TALK_SECONDS, rng)
    programme = _programme(corpus, songs, duets, seconds, manner, rng)
    return mix_night(programme, chatter, settings, rng)


def _programme(
    corpus: Corpus,
    count: int,
    duets: int,
    seconds: float,
    manner: DuetSettings,
    rng: np.random.Generator,
) -> Iterator[list[Line]]:
    """Singers in rotation, except that one sings the first two songs. The duets come last."""
    tested = corpus.singing.utterances.keys() & corpus.folds[0].test
    clips = corpus.singing.subset(tested).by_speaker()
    if len(clips) < 2:
        raise UserError("a night takes two singers or more, with two songs or clips each")
    repertoires = {
        name: _repertoire(corpus, singer_clips, seconds) for name, singer_clips in clips.items()
    }
    rota = rng.permutation(list(clips)).tolist()
    for number in range(count):
        first, second = (rota[(max(number - 1, 0) + step) % len(rota)] for step in (0, 1))
        if number < count - duets:
            yield next(repertoires[first])
        else:
            pair = {
                name: [line.voice for line in next(repertoires[name])] for name in (first, second)
            }
            yield duet_lines(pair, seconds, manner, rng)


def _repertoire(corpus: Corpus, clips: list[Utterance], seconds: float) -> Iterator[list[Line]]:
    """A singer's songs without end, each of consecutive clips and cut short after `seconds`."""
    lines: list[Line] = []
    for clip, following in cycle(zip(clips, [*clips[1:], None], strict=True)):
        backing = corpus.backing.utterances[clip.id].audio.read() if corpus.backing else None
        lines.append(Line(clip.speaker, clip.audio.read(), backing))
        songs = corpus.singing.songs
        is_over = following is None or songs.get(following.id) != songs.get(clip.id)
        length = sum(len(line.voice) for line in lines) / SAMPLE_RATE
        if is_over or length >= seconds:
            yield lines
            lines = []


def read_some(clips: list[Utterance], seconds: float, rng: np.random.Generator) -> list[Samples]:
    """Clips at random, until they last `seconds` or run out."""
    chosen: list[Samples] = []
    for index in rng.permutation(len(clips)):
        if sum(map(len, chosen)) >= seconds * SAMPLE_RATE:
            break
        chosen.append(clips[index].audio.read())
    return chosen
