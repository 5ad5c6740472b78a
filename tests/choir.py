"""Synthetic singers for the tests of whatever compares voices."""

from functools import cache

from pysnid.frontend.timbre import Timbre
from pysnid.simulate.voices import make_voices, sing
from pysnid.voice.scorer import Scorer

SCORER = Scorer()
VOICES = make_voices(8)


@cache
def timbre_of(voice, seconds=20, tune=0):
    frames = Timbre().analyse(sing(VOICES[voice], seconds, 100 * voice + tune))
    frames.flags.writeable = False
    return frames


def voiceprint_of(voice, seconds=20, tune=0):
    return SCORER.voiceprint({"timbre": timbre_of(voice, seconds, tune)})
