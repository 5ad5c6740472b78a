"""A set of enrolled people, and the decision on who sings a clip."""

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
    """An enrolled person.

    Attributes
    ----------
    voice
        Their model.
    speech_seconds, singing_seconds
        How much voice of each kind it has learned from.
    heard
        A digest of each clip that it has learned from, so that no clip counts twice.
    songs
        The night and the middle second of each song that it has learned from. A song's edges may be
        moved later, which changes its digest.
    """

    voice: Voice
    speech_seconds: float = 0.0
    singing_seconds: float = 0.0
    heard: frozenset[str] = frozenset()
    songs: frozenset[tuple[str, int]] = frozenset()


@dataclass(frozen=True)
class Identification:
    """Who sings one clip.

    Attributes
    ----------
    singer
        An enrolled name, or "unknown".
    confidence
        The probability, from 0 to 1, that the likeliest enrolled person is the singer.
    runner_up
        The likeliest person other than `singer`, or an empty string.
    scores
        Each enrolled person's score, in the method's own unit. Higher is more alike.
    """

    singer: str
    confidence: float
    runner_up: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Model:
    """A set of enrolled people. It never changes: each method gives a new model.

    Attributes
    ----------
    method
        The method that trained their voices, and that compares clips with them.
    singers
        The people, by name.
    """

    method: Method
    singers: Mapping[str, Singer] = field(default_factory=dict)

    @property
    def voices(self) -> list[Voice]:
        """The people's models, in the order of `singers`."""
        voices = []
        for singer in self.singers.values():
            voices.append(replace(singer.voice, is_spoken=not singer.singing_seconds))
        return voices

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
        """Add a person, or add clips to a person who is enrolled already.

        A new voice is trained on the speech and adapted to the singing. Without speech, it is
        trained on the singing. An existing voice is adapted to the clips that are new to it.

        Parameters
        ----------
        name
            Any spelling of the person's name. See `spelling`.
        speech, singing
            Each clip's features, from the method's `enrolment_front_ends`.

        Returns
        -------
        Model
            A new model.
        """
        if names_nobody(name):
            raise UserError(
                f"{name!r} means that the singer is not known, so it cannot be enrolled; "
                "give this person another name"
            )
        name = self.spelling(name)
        method, old = self.method, self.singers.get(name)
        spoken, sung = self._new_clips(speech, old), self._new_clips(singing, old)
        speech_seconds = sum(map(method.voiced_seconds, spoken.values()))
        singing_seconds = sum(map(method.voiced_seconds, sung.values()))
        songs: frozenset[tuple[str, int]] = frozenset()
        if old is not None and method.knows(old.voice):
            voice, adaptation, songs = old.voice, spoken | sung, old.songs
            speech_seconds += old.speech_seconds
            singing_seconds += old.singing_seconds
        elif speech_seconds + singing_seconds < MIN_VOICED_SECONDS:
            raise UserError(
                f"{name} has {speech_seconds + singing_seconds:.1f} s of voice, which is too "
                "little to enrol; record half a minute"
            )
        else:
            has_speech = speech_seconds >= MIN_VOICED_SECONDS
            training, adaptation = (spoken, sung) if has_speech else (spoken | sung, {})
            voice = method.train([*training.values()], seed=zlib.crc32(name.encode()))
            if old:
                voice = _with_earlier(voice, old.voice)
        if adaptation:
            voice = method.adapt(voice, [*adaptation.values()])
        digests = frozenset(old.heard if old else ()).union(spoken, sung)
        singer = Singer(voice, speech_seconds, singing_seconds, digests, songs)
        return replace(self, singers=dict(sorted({**self.singers, name: singer}.items())))

    def without(self, name: str) -> "Model":
        """Give the model without one person, who may be named by any spelling."""
        name = self.spelling(name)
        if name not in self.singers:
            raise UserError(f"{name!r} is not enrolled; the model has {', '.join(self.singers)}")
        singers = dict(self.singers)
        del singers[name]
        return replace(self, singers=singers)

    def identify(self, clip: Features, closed_set: bool = False) -> Identification:
        """Say who sings a clip, given its features from the method's `front_ends`."""
        return self.identify_together([clip], closed_set=closed_set)[0]

    def identify_together(
        self, clips: Sequence[Features], alike: Integers | None = None, closed_set: bool = False
    ) -> list[Identification]:
        """Say who sings each of several clips.

        Parameters
        ----------
        clips
            Each clip's features, from the method's `front_ends`.
        alike
            If the clips come from one night or tape, it gives those of one voice the same number.
            The other voices then show what the room adds to each person's scores.
        closed_set
            Whether always to name an enrolled person, and never to answer "unknown".

        Returns
        -------
        list of Identification
            One for each clip.
        """
        if not self.singers:
            raise UserError("the model has no singers; enrol some first")
        return self.answers(self.method.compare(clips, self.voices, alike), closed_set)

    def answers(self, comparison: Comparison, closed_set: bool = False) -> list[Identification]:
        """Make an identification of each clip that was compared with `voices`."""
        rows = zip(comparison.scores, comparison.log_odds, strict=True)
        return [self._decide(scores, log_odds, closed_set) for scores, log_odds in rows]

    def _decide(self, scores: Floats, log_odds: Floats, closed_set: bool) -> Identification:
        names = list(self.singers)
        confidence = float(np.exp(-np.logaddexp(0, -log_odds[scores.argmax()])))
        ranking = [names[index] for index in np.argsort(-scores, kind="stable")]
        if not (self.method.is_recognised(confidence) or closed_set):
            ranking = [UNKNOWN, *ranking] if scores.any() else [UNKNOWN]
        by_name = dict(zip(names, scores.tolist(), strict=True))
        return Identification(ranking[0], confidence, "".join(ranking[1:2]), by_name)

    def _new_clips(self, clips: Sequence[Features], singer: Singer | None) -> dict[str, Features]:
        """Keep the clips that have a voice and are new to the singer, by digest."""
        new_clips = {}
        for clip in map(self.method.prepared, clips):
            digest = self.method.digest(clip)
            is_new = singer is None or digest not in singer.heard
            if is_new and self.method.voiced_seconds(clip) > 0:
                new_clips[digest] = clip
        return new_clips


def _with_earlier(voice: Voice, earlier: Voice) -> Voice:
    """Keep what other networks have learned of a person, so that the model can go back to them."""
    statistics = {**earlier.voiceprint.statistics, **voice.voiceprint.statistics}
    return Voice(
        voice.mixtures or earlier.mixtures,
        voice.facts or earlier.facts,
        Voiceprint(voice.voiceprint.seconds, statistics),
    )
