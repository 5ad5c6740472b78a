"""A set of enrolled people, and the decision on who sings a clip."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.errors import UserError
from pysnid.frontend.base import Features
from pysnid.identification.learned import (
    LearnedClip,
    Origin,
    in_pooled_voice,
    network_of,
    pool_voices,
    share_of,
    subtract_share,
)
from pysnid.identification.method import UNKNOWN, Comparison, Method, Voice
from pysnid.names import name_key, names_nobody
from pysnid.voice.voiceprint import Voiceprint

MIN_VOICED_SECONDS = 1.0
"""The least that a person can be enrolled from. Half a minute is far better."""
_ROUNDING = 0.05
"""Seconds. A saved model has each length to two decimals."""
_START_AFRESH = "take {} out with `pysnid model remove`, and enrol them again from the right clips"
_NOT_KEPT = (
    "An earlier release or a recipe enrolled {0}, and kept only the sum of the clips; "
    + _START_AFRESH.format("{0}")
)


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
    clips
        What it has learned from, one by one. Earlier releases and the recipes keep no such list.
    """

    voice: Voice
    speech_seconds: float = 0.0
    singing_seconds: float = 0.0
    heard: frozenset[str] = frozenset()
    songs: frozenset[tuple[str, int]] = frozenset()
    clips: tuple[LearnedClip, ...] = ()

    @property
    def seconds(self) -> float:
        return self.speech_seconds + self.singing_seconds

    @property
    def has_unlisted_clips(self) -> bool:
        unlisted = self.seconds - sum(clip.seconds for clip in self.clips)
        return unlisted > _ROUNDING * (1 + len(self.clips))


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
        self,
        name: str,
        speech: Sequence[Features] = (),
        singing: Sequence[Features] = (),
        origins: Mapping[str, Origin] = {},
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
        origins
            Where each clip came from, by the method's digest of it. Only a clip that has an origin
            is listed, and can be unlearned.

        Returns
        -------
        Model
            A new model.
        """
        _check_name(name)
        name = self.spelling(name)
        method, old = self.method, self.singers.get(name)
        known = old if old and method.knows(old.voice) else None
        spoken, sung = self._new_clips(speech, known), self._new_clips(singing, known)
        speech_seconds = sum(map(method.voiced_seconds, spoken.values()))
        singing_seconds = sum(map(method.voiced_seconds, sung.values()))
        trained_mixtures: Collection[str] = ()
        if known:
            voice, adaptation = known.voice, spoken | sung
            speech_seconds += known.speech_seconds
            singing_seconds += known.singing_seconds
        elif speech_seconds + singing_seconds < MIN_VOICED_SECONDS:
            raise UserError(
                f"{name} has {speech_seconds + singing_seconds:.1f} s of voice, which is too "
                "little to enrol; record half a minute"
            )
        else:
            has_speech = speech_seconds >= MIN_VOICED_SECONDS
            training, adaptation = (spoken, sung) if has_speech else (spoken | sung, {})
            voice = method.train([*training.values()], seed=zlib.crc32(name.encode()))
            trained_mixtures = training.keys() if voice.mixtures else ()
            if old:
                voice = _with_earlier(voice, old.voice)
        if adaptation:
            voice = method.adapt(voice, [*adaptation.values()])

        clips = list(known.clips if known else ())
        for digest, clip in (spoken | sung).items():
            if digest in origins:
                share = None if digest in trained_mixtures else share_of(method, voice, clip)
                about = origins[digest], method.voiced_seconds(clip), digest in spoken
                clips.append(LearnedClip(digest, *about, network_of(method), share))
        digests = frozenset(old.heard if old else ()).union(spoken, sung)
        songs = known.songs if known else frozenset()
        singer = Singer(voice, speech_seconds, singing_seconds, digests, songs, tuple(clips))
        return self._with(name, singer)

    def without(self, name: str) -> "Model":
        """Give the model without one person, who may be named by any spelling.

        Nobody else's voice depends on theirs. Saving the result over the model's folder deletes
        their name, their statistics and the list of their clips.
        """
        singers = dict(self.singers)
        del singers[self._enrolled_name(name)]
        return replace(self, singers=singers)

    def renamed(self, name: str, new_name: str) -> "Model":
        """Give a person another name. Their voice stays as it is.

        Parameters
        ----------
        name
            Any spelling of their present name.
        new_name
            It must not be another person's. To make one person of two, use `merged`.

        Returns
        -------
        Model
            A new model.
        """
        name, new_name = self._enrolled_name(name), " ".join(new_name.split())
        _check_name(new_name)
        others = self.without(name)
        if (namesake := others.spelling(new_name)) in others.singers:
            raise UserError(
                f"{namesake} is enrolled already; if {name} is the same person, "
                "use `pysnid model merge`"
            )
        return others._with(new_name, self.singers[name])

    def merged(self, name: str, into: str) -> "Model":
        """Make one person of two, who knows all that either has learned.

        Parameters
        ----------
        name
            The person whose name goes.
        into
            The person whose name stays.

        Returns
        -------
        Model
            A new model.
        """
        name, into = self._enrolled_name(name), self._enrolled_name(into)
        if name == into:
            raise UserError(f"{name} cannot be merged with themselves; give two people")
        model, first = self, self.singers[into]
        with suppress(UserError):  # A clip that both have counts once, if it can be taken out.
            model = self.without_clips(name, first.heard & self.singers[name].heard)
        if name not in model.singers:
            return model
        second = model.singers[name]
        weights = _training_seconds(first), _training_seconds(second)
        voice = pool_voices(first.voice, second.voice, weights[0] / sum(weights))
        if not self.method.knows(voice):
            raise UserError(
                f"{name} and {into} were enrolled from audio of different bandwidths, so their "
                f"mixtures cannot be merged; remove {name}, and enrol those clips as {into}"
            )
        clips = [in_pooled_voice(clip, voice, is_first=True) for clip in first.clips]
        clips += [in_pooled_voice(clip, voice, is_first=False) for clip in second.clips]
        singer = Singer(
            voice,
            first.speech_seconds + second.speech_seconds,
            first.singing_seconds + second.singing_seconds,
            first.heard | second.heard,
            first.songs | second.songs,
            tuple(clips),
        )
        return model.without(name)._with(into, singer)

    def unlearned(self, clip: str, name: str | None = None) -> "Model":
        """Take one clip, song or turn out of the model. A person with no voice left goes too.

        Parameters
        ----------
        clip
            The id or the name of one of a singer's `clips`. A file's bare name will do.
        name
            The person to take it from. This is needed only if several have such a clip.

        Returns
        -------
        Model
            A new model.

        Raises
        ------
        UserError
            If the clip trained the person's mixtures, or was learned by an earlier release.
        """
        people = list(self.singers) if name is None else [self._enrolled_name(name)]
        fitting, unlisted = set(), []
        for person in people:
            singer = self.singers[person]
            for each in singer.clips:
                if clip in (each.id, each.origin.name, each.origin.name.rpartition("/")[2]):
                    fitting.add((person, each.id))
            if singer.has_unlisted_clips:
                unlisted.append(person)
        if not fitting:
            problem = f"{clip!r} is none of the clips that `pysnid model list --clips` shows"
            if unlisted:
                problem += f". {_NOT_KEPT.format(unlisted[0])}"
            raise UserError(problem)
        if len(fitting) > 1:
            choices = ", ".join(f"{id_} of {person}" for person, id_ in sorted(fitting)[:5])
            raise UserError(f"{clip!r} fits several clips ({choices}); give its id and its singer")
        ((person, id_),) = fitting
        return self.without_clips(person, [id_])

    def without_clips(self, name: str, ids: Collection[str]) -> "Model":
        """`unlearned`, for several clips of one person by their ids."""
        singer = self.singers[name]
        taken = [clip for clip in singer.clips if clip.id in ids]
        if set(ids) - {clip.id for clip in taken}:
            raise UserError(_NOT_KEPT.format(name))
        if singer.seconds - sum(clip.seconds for clip in taken) < MIN_VOICED_SECONDS:
            return self.without(name)
        voice, seconds = singer.voice, {True: singer.speech_seconds, False: singer.singing_seconds}
        for clip in taken:
            if clip.network != network_of(self.method):
                reason = f"{clip.origin.name} was learned with another voice model"
                raise UserError(f"{reason}; {_START_AFRESH.format(name)}")
            if clip.share is None:
                reason = f"The mixtures of {name} were trained on {clip.origin.name}"
                raise UserError(f"{reason}, which cannot be undone; {_START_AFRESH.format(name)}")
            voice = subtract_share(voice, clip.share)
            seconds[clip.is_speech] -= clip.seconds
        # Scoring asks whether there is any singing at all, so no rounding error may pass for some.
        speech, singing = (left if left > _ROUNDING else 0.0 for left in seconds.values())
        songs = singer.songs - {clip.origin.place for clip in taken}
        kept = tuple(clip for clip in singer.clips if clip.id not in ids)
        return self._with(name, Singer(voice, speech, singing, singer.heard - {*ids}, songs, kept))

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
            raise UserError("the model has no singers; enrol some people first")
        return self.answers(self.method.compare(clips, self.voices, alike), closed_set)

    def answers(self, comparison: Comparison, closed_set: bool = False) -> list[Identification]:
        """Make an identification of each clip that was compared with `voices`."""
        rows = zip(comparison.scores, comparison.log_odds, strict=True)
        return [self._decide(scores, log_odds, closed_set) for scores, log_odds in rows]

    def _enrolled_name(self, name: str) -> str:
        name = self.spelling(name)
        if name not in self.singers:
            raise UserError(f"{name!r} is not enrolled; the model has {', '.join(self.singers)}")
        return name

    def _with(self, name: str, singer: Singer) -> "Model":
        return replace(self, singers=dict(sorted({**self.singers, name: singer}.items())))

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


def _training_seconds(singer: Singer) -> float:
    """How much voice trained their mixtures. MAP does not change the weights of the components."""
    adaptation = sum(clip.seconds for clip in singer.clips if clip.share)
    return max(MIN_VOICED_SECONDS, singer.seconds - adaptation)


def _check_name(name: str) -> None:
    if names_nobody(name):
        raise UserError(
            f"{name!r} means that the singer is not known, so it cannot be enrolled; "
            "give this person another name"
        )


def _with_earlier(voice: Voice, earlier: Voice) -> Voice:
    """Keep what other networks have learned of a person, so that the model can go back to them."""
    statistics = {**earlier.voiceprint.statistics, **voice.voiceprint.statistics}
    return Voice(
        voice.mixtures or earlier.mixtures,
        voice.facts or earlier.facts,
        Voiceprint(voice.voiceprint.seconds, statistics),
    )
