"""Notice clips that were filed under the wrong person, as they are enrolled."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pysnid.identification.model import Model
from pysnid.voice.embedder import embeddings_of
from pysnid.voice.scorer import Condition
from pysnid.voice.voiceprint import SYLLABLES, Voiceprint

SURE, LEAD = 5.0, 3.0
"""The log-likelihood ratio that another person needs, and their lead over the clip's own person."""
MOST_LISTED = 5

logger = logging.getLogger(__name__)


class LearnedClip(NamedTuple):
    person: str
    place: str
    """What to call it in a message."""
    digest: str
    voiceprint: Voiceprint | None


def warn_of_mix_ups(model: Model, clips: Sequence[LearnedClip]) -> None:
    """`model` has just learned the clips. It keeps them, since only the user knows who sang."""
    people_of: dict[str, list[str]] = defaultdict(list)
    for name, singer in model.singers.items():
        for digest in singer.heard:
            people_of[digest].append(name)
    shared = {clip.digest: clip for clip in clips if len(people_of[clip.digest]) > 1}
    for digest, clip in shared.items():
        logger.warning(
            "%s: the same clip is enrolled for %s. Take the wrong person out with "
            "`pysnid model remove`, and enrol them again without it",
            clip.place,
            " and for ".join(people_of[digest]),
        )

    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    for clip, other in _likelier_people(model, [c for c in clips if c.digest not in shared]):
        places[clip.person, other].append(clip.place)
    for (person, other), own in places.items():
        more = f" and {len(own) - MOST_LISTED} more" if len(own) > MOST_LISTED else ""
        logger.warning(
            "%s: enrolled for %s, but sounds like %s. If that is so, take %s out with "
            "`pysnid model remove`, and enrol them again without it",
            ", ".join(own[:MOST_LISTED]) + more,
            *(person, other, person),
        )


def _likelier_people(
    model: Model, clips: Sequence[LearnedClip]
) -> Iterator[tuple[LearnedClip, str]]:
    """Each clip that sounds like someone else, and clearly less like its own person."""
    if (scorer := model.method.voice_scorer) is None:
        return
    # A model of format 1 or 2 has too little of a voice for the scorer.
    voices = {
        name: singer.voice.voiceprint
        for name, singer in model.singers.items()
        if singer.voice.voiceprint.has(SYLLABLES)
    }
    if len(names := list(voices)) < 2:
        return
    embeddings = embeddings_of(scorer.embedder, list(voices.values()))
    for clip in clips:
        if clip.voiceprint is None or clip.person not in voices:
            continue
        cosines = embeddings @ embeddings_of(scorer.embedder, [clip.voiceprint])[0]
        cosines[names.index(clip.person)] = -np.inf
        other, rest = names[cosines.argmax()], voices[clip.person] - clip.voiceprint
        rivals = [voices[other], rest] if rest.seconds >= 1 else [voices[other]]
        for_other, *for_own = scorer.score([clip.voiceprint], rivals, Condition.CLIPS)[0]
        if for_other > max([SURE, *(ratio + LEAD for ratio in for_own)]):
            yield clip, other
