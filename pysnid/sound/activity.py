"""The default detector: the network's answers, smoothed into turns.

Three questions narrow the frames down. Is there a voice? Is it singing? Is it a group?
"""

from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Floats, Integers, Mask
from pysnid.frontend.bands import NO_SOUND
from pysnid.frontend.base import Features, FrontEnd
from pysnid.sound.detector import Detector, Sounds
from pysnid.sound.network import INSTRUMENTS, LEVEL, SoundNetwork, Voicing
from pysnid.timeline import Sound, Span, Turn, frame_mask, runs, to_frames, union
from pysnid.viterbi import best_path

SHIFT = SoundNetwork().shift
VOICE_SWITCH, SONG_SWITCH, GROUP_SWITCH, INSTRUMENT_SWITCH = 0.2, 5.0, 0.8, 2.0
"""What a change of answer costs, in log-odds times seconds."""
GROUP_LEAN = 0.7
"""Log-odds. The network hears many more solos than groups in training, and this evens them."""
LULL, ENTRANCE, SURE = 3.0, 10.0, 2.5
"""A voice that enters after a LULL of so many seconds needs ENTRANCE of evidence, in log-odds times
seconds, or a mean log-odds of SURE. Less is a flute's breath, or a slide on a string."""
SHORTEST_TURN = 0.5
SHORTEST_PLAYING = 1.0
"""Seconds. Less is a knock, or the echo of a voice."""

_LAYERS = (Sound.SILENCE, Sound.INSTRUMENT, Sound.SPEECH, Sound.SINGING)


@dataclass(frozen=True)
class NetworkDetector(Detector):
    model: str = ""
    """An ONNX file from egs/models/run.sh, in place of the one that ships."""
    max_pause: float = 1.0
    """A shorter pause belongs to the singing or speech around it. In seconds."""
    padding: float = 0.0
    """Seconds added to each end of a voice."""

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"sounds": SoundNetwork(self.model)}

    def detect(self, features: Features) -> Sounds:
        if len(frames := features["sounds"]) == 0:
            return Sounds([], SHIFT, np.zeros(0, dtype=bool), np.zeros(0), [])
        solo, group, speech = (frames[:, Voicing[name]] for name in ("SOLO", "GROUP", "SPEECH"))
        singing, sounding = np.logaddexp(solo, group), frames[:, LEVEL] > NO_SOUND + 1
        for_voice = np.logaddexp(singing, speech) - frames[:, Voicing.NONE]
        voice = _without_flukes(_decide(for_voice, sounding, VOICE_SWITCH), for_voice)
        # What kind of voice it is counts only as far as there is one, and so not in a breath.
        chance = (1 + np.tanh(for_voice / 2)) / 2
        song = _decide(chance * (singing - speech), voice, SONG_SWITCH)
        together = _decide(chance * (group - solo + GROUP_LEAN), song, GROUP_SWITCH)
        playing = self._joined(_decide(frames[:, INSTRUMENTS], sounding, INSTRUMENT_SWITCH))

        # Each layer is painted over the last, so a voice wins over whatever accompanies it.
        painted: Integers = np.zeros(len(frames), dtype=np.int8)
        for layer, mask in ((Sound.SPEECH, voice & ~song), (Sound.SINGING, song)):
            painted[self._joined(mask, self.padding)] = _LAYERS.index(layer)
        is_voice = painted > 0
        noise = self._joined(_lasting(_audible(frames[:, LEVEL]) & ~is_voice, SHORTEST_TURN))
        painted[_lasting((playing | noise) & ~is_voice, SHORTEST_PLAYING)] = 1
        painted = _without_scraps(painted)
        return Sounds(
            [Turn(*span, _LAYERS[i].value, _LAYERS[i]) for span, i in runs(painted, SHIFT)],
            SHIFT,
            voice,
            np.tanh((singing - speech) / 2),
            _groups(together, song, painted == _LAYERS.index(Sound.SINGING)),
            _spans(_lasting(playing & (painted >= _LAYERS.index(Sound.SPEECH)), SHORTEST_PLAYING)),
        )

    def _joined(self, mask: Mask, padding: float = 0.0) -> Mask:
        spans = union(_spans(mask), bridge=self.max_pause)
        return frame_mask((Span(a - padding, b + padding) for a, b in spans), len(mask), SHIFT)


def _decide(log_odds: Floats, among: Mask, switch_cost: float) -> Mask:
    """The stretches of some frames in which the evidence is positive enough to pay for a switch."""
    frames = np.flatnonzero(among)
    pauses = np.diff(frames, prepend=0) * SHIFT
    scores = np.stack([np.zeros(len(frames)), log_odds[frames] * SHIFT], axis=1)
    decided = np.zeros_like(among)
    # A change is likelier after a pause: two seconds halve its cost.
    decided[frames] = best_path(scores, switch_cost / (1 + pauses / 2))[0]
    return decided


def _without_flukes(voice: Mask, log_odds: Floats) -> Mask:
    # A short clip has no room for so much evidence, nor much for a fluke.
    kept, needed = voice.copy(), min(ENTRANCE, len(voice) * SHIFT / 3)
    for span in union(_spans(voice), LULL):
        frames = to_frames(span, SHIFT)
        evidence = log_odds[frames][voice[frames]]
        if evidence.sum() * SHIFT < needed and evidence.mean() < SURE:
            kept[frames] = False
    return kept


def _groups(together: Mask, song: Mask, sung: Mask) -> list[Span]:
    """Within each turn of singing, a breath goes with the voice before it."""
    groups = np.zeros_like(sung)
    for span in _spans(sung):
        first, stop = round(span.start / SHIFT), round(span.end / SHIFT)
        if len(heard := first + np.flatnonzero(song[first:stop])):
            latest = np.searchsorted(heard, np.arange(first, stop), side="right") - 1
            groups[first:stop] = _without_scraps(together[heard[latest.clip(0)]].astype(np.int8))
    return _spans(groups)


def _audible(level: Floats) -> Mask:
    """Frames that stand out from the recording's hiss, or are nearly as loud as it gets."""
    sounding = level > NO_SOUND + 1
    if not sounding.any():
        return sounding
    floor, loud = np.percentile(level[sounding], [5, 95])
    audible: Mask = sounding & (level > np.clip(floor + 10, loud - 40, loud - 15))
    return audible


def _without_scraps(states: Integers) -> Integers:
    """A run under SHORTEST_TURN goes to the lower of the lasting states on either side."""
    starts = np.flatnonzero(np.diff(states, prepend=-1))
    lengths = np.diff(starts, append=len(states))
    kept = np.flatnonzero(lengths >= min(round(SHORTEST_TURN / SHIFT), lengths.max()))
    every = np.arange(len(starts))
    before = kept[(np.searchsorted(kept, every, side="right") - 1).clip(0)]
    after = kept[np.searchsorted(kept, every).clip(max=len(kept) - 1)]
    tidy: Integers = np.minimum(states[starts[before]], states[starts[after]]).repeat(lengths)
    return tidy


def _lasting(mask: Mask, seconds: float) -> Mask:
    """The runs that last this long, or as long as a shorter recording."""
    least = min(seconds, len(mask) * SHIFT) - SHIFT / 2
    return frame_mask((span for span in _spans(mask) if span.duration > least), len(mask), SHIFT)


def _spans(mask: Mask) -> list[Span]:
    return [span for span, on in runs(mask, SHIFT) if on]
