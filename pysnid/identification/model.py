"""A set of enrolled people, and the answer that they give for a clip."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.errors import UserError
from pysnid.frontend.base import Features
from pysnid.identification.method import UNKNOWN, Comparison, Method, Voice
from pysnid.names import name_key, names_nobody
from pysnid.voice.voiceprint import Voiceprint

MIN_VOICED_SECONDS = 1.0
"""The least that a person can be enrolled from. Half a minute is far better."""


@dataclass(frozen=True)
class Singer:
    voice: Voice
    speech_seconds: float = 0.0
    singing_seconds: float = 0.0
    heard: frozenset[str] = frozenset()
    """A digest of each clip that the voice has learned from, so that none counts twice."""
    songs: frozenset[tuple[str, int]] = frozenset()
    """The night and the middle second of each song learned, whose cut may be moved later."""


@dataclass(frozen=True)
class Identification:
    singer: str
    """An enrolled name, or `unknown`."""
    confidence: float
    """From 0 to 1: that the likeliest enrolled person is the singer."""
    runner_up: str
    """The likeliest person other than the answer, if there is one."""
    scores: dict[str, float]


@dataclass(frozen=True)
class Model:
    """The people, by name, and the method that their voices belong to."""

    method: Method
    singers: Mapping[str, Singer] = field(default_factory=dict)

    @property
    def voices(self) -> list[Voice]:
        return [replace(s.voice, is_spoken=not s.singing_seconds) for s in self.singers.values()]

    def spelling(self, name: str) -> str:
        """Find the name under which the model has this person. A new name comes back as it is.

        Letter case, Unicode form and spacing make no other person. A model of an earlier release
        may still hold two such spellings, so an exact match comes first.
        """
        if name in self.singers:
            return name
        key = name_key(name)
        for enrolled_name in self.singers:
            if name_key(enrolled_name) == key:
                return enrolled_name
        return name

    def enrolled(
        self, name: str, speech: Sequence[Features] = (), singing: Sequence[Features] = ()
    ) -> "Model":
        """The model with one more person, or with more of a person whom it has.

        A new voice is trained on the speech and adapted to the singing, or without speech trained
        on the singing. A voice that is there already is adapted to whatever it has not heard.
        """
        if names_nobody(name):
            raise UserError(
                f"{name!r} means that the singer is not known, so it cannot be enrolled; "
                "give this person another name"
            )
        name = self.spelling(name)
        method, old = self.method, self.singers.get(name)
        spoken, sung = (self._unheard(clips, old) for clips in (speech, singing))
        seconds = [sum(map(method.voiced_seconds, new.values())) for new in (spoken, sung)]
        songs: frozenset[tuple[str, int]] = frozenset()
        if old is not None and method.knows(old.voice):
            voice, rest, songs = old.voice, spoken | sung, old.songs
            seconds = [old.speech_seconds + seconds[0], old.singing_seconds + seconds[1]]
        elif sum(seconds) < MIN_VOICED_SECONDS:
            raise UserError(
                f"{name} has {sum(seconds):.1f} s of voice, which is too little to enrol; "
                "record half a minute"
            )
        else:
            has_speech = seconds[0] >= MIN_VOICED_SECONDS
            first, rest = (spoken, sung) if has_speech else (spoken | sung, {})
            voice = method.train([*first.values()], seed=zlib.crc32(name.encode()))
            voice = _with_earlier(voice, old.voice) if old else voice
        singer = Singer(
            method.adapt(voice, [*rest.values()]) if rest else voice,
            seconds[0],
            seconds[1],
            frozenset(old.heard if old else ()).union(spoken, sung),
            songs,
        )
        return replace(self, singers=dict(sorted({**self.singers, name: singer}.items())))

    def without(self, name: str) -> "Model":
        name = self.spelling(name)
        if name not in self.singers:
            raise UserError(f"{name!r} is not enrolled; the model has {', '.join(self.singers)}")
        return replace(self, singers={n: s for n, s in self.singers.items() if n != name})

    def identify(self, clip: Features, closed_set: bool = False) -> Identification:
        return self.identify_together([clip], closed_set=closed_set)[0]

    def identify_together(
        self, clips: Sequence[Features], alike: Integers | None = None, closed_set: bool = False
    ) -> list[Identification]:
        """For clips from one night or tape, `alike` gives those of one voice the same number."""
        if not self.singers:
            raise UserError("the model has no singers; enrol some first")
        return self.answers(self.method.compare(clips, self.voices, alike), closed_set)

    def answers(self, found: Comparison, closed_set: bool = False) -> list[Identification]:
        """One for each clip that was compared with `voices`."""
        rows = zip(found.scores, found.log_odds, strict=True)
        return [self._answer(scores, log_odds, closed_set) for scores, log_odds in rows]

    def _answer(self, scores: Floats, log_odds: Floats, closed_set: bool) -> Identification:
        names = list(self.singers)
        confidence = float(np.exp(-np.logaddexp(0, -log_odds[scores.argmax()])))
        ranking = [names[index] for index in np.argsort(-scores, kind="stable")]
        if not (self.method.is_recognised(confidence) or closed_set):
            ranking = [UNKNOWN, *ranking] if scores.any() else [UNKNOWN]
        by_name = dict(zip(names, scores.tolist(), strict=True))
        return Identification(ranking[0], confidence, "".join(ranking[1:2]), by_name)

    def _unheard(self, clips: Sequence[Features], singer: Singer | None) -> dict[str, Features]:
        """The new clips that hold a voice, by digest."""
        found = {self.method.digest(clip): clip for clip in map(self.method.prepared, clips)}
        return {
            digest: clip
            for digest, clip in found.items()
            if not (singer and digest in singer.heard) and self.method.voiced_seconds(clip) > 0
        }


def _with_earlier(voice: Voice, earlier: Voice) -> Voice:
    """Keep what other networks have learned of a person, so that the model can go back to them."""
    statistics = {**earlier.voiceprint.statistics, **voice.voiceprint.statistics}
    return Voice(
        voice.mixtures or earlier.mixtures,
        voice.facts or earlier.facts,
        Voiceprint(voice.voiceprint.seconds, statistics),
    )
