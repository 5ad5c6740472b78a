"""When a clip is enrolled under a corrected name, take it from the person who had it before."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from pysnid.errors import UserError
from pysnid.identification.learned import LearnedClip, Origin
from pysnid.identification.model import Model, Singer
from pysnid.timeline import shared_seconds

logger = logging.getLogger(__name__)


class Filed(NamedTuple):
    """A clip, with the name that it is being enrolled under now."""

    person: str
    origin: Origin
    digest: str = ""
    """A night's song needs none, since it is known by its place."""

    def holds(self, place: tuple[str, int]) -> bool:
        """Whether this is the song that has its middle at that second of that night."""
        span = self.origin.span
        is_song = not self.digest and self.origin.recording == place[0]
        return is_song and span is not None and span.start <= place[1] <= span.end

    def is_same(self, clip: LearnedClip) -> bool:
        return self.digest == clip.id or self.holds(clip.origin.place)

    def replaces(self, clip: LearnedClip) -> bool:
        """Whether it is that clip, or a turn that has much of the same time with other edges."""
        span, other = self.origin.span, clip.origin.span
        if self.digest and span and other and self.origin.recording == clip.origin.recording:
            return 2 * shared_seconds(span, other) > min(span.duration, other.duration)
        return self.is_same(clip)


def withdraw_moved(model: Model, filed: Sequence[Filed]) -> tuple[Model, list[str]]:
    """Take out of each person what is now filed under another name, or with other edges.

    Returns
    -------
    model : Model
        The model without those clips.
    afresh : list of str
        The people who could not unlearn a clip, but whose clips are all among `filed`. They have
        been taken out, and the caller enrols them again from the clips that are still theirs.
    """
    afresh = []
    for name, singer in list(model.singers.items()):
        outdated = _outdated(name, singer, filed)
        moved = [clip for clip in outdated.values() if clip.person != name]
        try:
            if outdated:
                model = model.without_clips(name, outdated)
        except UserError as obstacle:
            if not _has_every_clip(singer, filed):
                for clip in moved:
                    message = "%s: is now enrolled for %s, but also stays with %s. %s"
                    logger.warning(message, clip.origin.name, clip.person, name, obstacle)
                continue
            model = model.without(name)
            afresh.append(name)
        for clip in moved:
            logger.info("%s: moves from %s to %s", clip.origin.name, name, clip.person)
        if moved and name not in model.singers and all(clip.person != name for clip in filed):
            logger.info("%s has no voice left, and so leaves the model", name)
    return model, afresh


def _outdated(name: str, singer: Singer, filed: Sequence[Filed]) -> dict[str, Filed]:
    """Find what takes the place of each of a person's outdated clips, by that clip's id."""
    theirs = [clip for clip in filed if clip.person == name]
    others = [clip for clip in filed if clip.person != name]
    kept_digests = {clip.digest for clip in theirs}
    outdated = {clip.digest: clip for clip in others if clip.digest in singer.heard - kept_digests}
    for learned in singer.clips:
        if learned.origin.span and not any(clip.is_same(learned) for clip in theirs):
            successors = [clip for clip in (*others, *theirs) if clip.replaces(learned)]
            if successors:
                outdated[learned.id] = successors[0]
    for night, second in _unlisted_songs(singer):
        for clip in others:
            if clip.holds((night, second)):
                outdated[f"{night}@{second}"] = clip
    return outdated


def _has_every_clip(singer: Singer, filed: Sequence[Filed]) -> bool:
    """Whether all that a person has learned is being given again, under whatever names."""
    missing = set(singer.heard) - {clip.digest for clip in filed}
    for learned in singer.clips:
        if any(clip.replaces(learned) for clip in filed):
            missing.discard(learned.id)
    # An earlier release did not note which digest is a song's, so these can only be counted.
    songs = [place for place in _unlisted_songs(singer) if any(c.holds(place) for c in filed)]
    return len(missing) <= len(songs)


def _unlisted_songs(singer: Singer) -> list[tuple[str, int]]:
    return sorted(singer.songs - {clip.origin.place for clip in singer.clips})
