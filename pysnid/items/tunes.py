"""A whole tune shows what no few seconds of it can: that its "singing" is a flute's breath."""

from collections.abc import Sequence

import numpy as np

from pysnid.arrays import Frames
from pysnid.sound.classes import Voicing
from pysnid.sound.network import SoundNetwork, voicing_of
from pysnid.timeline import Sound, Span, Turn, intersect, sound_masks, to_frames, union

MOST_VOICE, LEAST_PLAYING, SURE = 0.3, 0.5, 0.8
"""The shares of an item that is a tune, and the mean chance from which its singing is believed."""
SHORTEST_TUNE = 20.0
_SHIFT = SoundNetwork().shift


def without_flukes(turns: Sequence[Turn], items: Sequence[Span], sounds: Frames) -> list[Turn]:
    """The turns of each sound, with the slight and doubtful singing of any tune as playing."""
    sung, spoken, played = sound_masks(turns, len(sounds), _SHIFT)

    def is_tune(item: Span) -> bool:
        own = to_frames(item, _SHIFT)
        if item.duration < SHORTEST_TUNE or not sung[own].any():
            return False
        voicing = voicing_of(sounds[own][sung[own]])
        chance = np.mean(voicing[:, Voicing.SOLO] + voicing[:, Voicing.GROUP])
        is_slight = np.mean(sung[own] | spoken[own]) < MOST_VOICE
        return bool(is_slight and played[own].mean() > LEAST_PLAYING and chance < SURE)

    if not (tunes := [*filter(is_tune, items)]):
        return [*turns]

    def is_playing(turn: Turn) -> bool:
        is_fluke = turn.sound is Sound.SINGING and intersect([turn.span], tunes) == [turn.span]
        return not turn.checked and (is_fluke or turn.sound is Sound.INSTRUMENT)

    playing = union(turn.span for turn in turns if is_playing(turn))
    layer = (Turn(*span, Sound.INSTRUMENT.value, Sound.INSTRUMENT) for span in playing)
    return sorted([*(t for t in turns if not is_playing(t)), *layer], key=lambda turn: turn.span)
