"""The default sound detector: the network's frame scores, smoothed into turns.

Three two-state Viterbi passes narrow the frames down: voice or none, then singing or speech, then
group or solo. A fourth pass finds the instruments.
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
"""What a change of state costs, in log-odds times seconds."""
VOICE_PRIOR = 0.4
"""Log-odds. The network hears more instruments in training than a tape has. A higher value finds
more of the singing on produced records, but takes more flutes and lutes for voices."""
GROUP_PRIOR = 0.7
"""Log-odds. The network hears many more solos than groups in training, and this evens them."""
LULL, ENTRANCE, SURE = 3.0, 10.0, 2.5
"""A voice that enters after LULL seconds without one needs a total score of ENTRANCE, in log-odds
times seconds, or a mean log-odds of SURE. Less is a flute's breath, or a slide on a string."""
SHORTEST_TURN = 0.5
SHORTEST_PLAYING = 1.0
"""Seconds. Less is a knock, or the echo of a voice."""
TORN, SHORTEST_DOUBT = 0.3, 2.0
"""The network is torn while its probability of a voice is this near a half, for so many seconds."""

_LAYERS = (Sound.SILENCE, Sound.INSTRUMENT, Sound.SPEECH, Sound.SINGING)


@dataclass(frozen=True)
class NetworkDetector(Detector):
    """Detects singing, speech, instruments and silence with the sound network.

    Attributes
    ----------
    model
        An ONNX file from egs/models/run.sh, in place of the one that ships.
    max_pause
        In seconds. A shorter pause belongs to the singing or speech around it.
    padding
        Seconds added to each end of a segment of singing or speech.
    """

    model: str = ""
    max_pause: float = 1.0
    padding: float = 0.0

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"sounds": SoundNetwork(self.model)}

    def detect(self, features: Features) -> Sounds:
        frames = features["sounds"]
        if len(frames) == 0:
            return Sounds([], SHIFT, np.zeros(0, dtype=bool), np.zeros(0), [])
        solo, group = frames[:, Voicing.SOLO], frames[:, Voicing.GROUP]
        singing, speech = np.logaddexp(solo, group), frames[:, Voicing.SPEECH]
        is_sounding = frames[:, LEVEL] > NO_SOUND + 1

        voice_log_odds = np.logaddexp(singing, speech) - frames[:, Voicing.NONE] + VOICE_PRIOR
        is_voice = _decide(voice_log_odds, is_sounding, VOICE_SWITCH)
        is_voice = _without_false_alarms(is_voice, voice_log_odds)
        # The kind of voice counts only as far as there is a voice, and so not during a breath.
        voice_probability = (1 + np.tanh(voice_log_odds / 2)) / 2
        is_sung = _decide(voice_probability * (singing - speech), is_voice, SONG_SWITCH)
        is_group = _decide(voice_probability * (group - solo + GROUP_PRIOR), is_sung, GROUP_SWITCH)
        is_played = _decide(frames[:, INSTRUMENTS], is_sounding, INSTRUMENT_SWITCH)
        is_played = self._bridge_pauses(is_played)

        # Each frame gets its place in _LAYERS. A voice wins over whatever accompanies it.
        layers: Integers = np.zeros(len(frames), dtype=np.int8)
        for sound, mask in ((Sound.SPEECH, is_voice & ~is_sung), (Sound.SINGING, is_sung)):
            layers[self._bridge_pauses(mask, self.padding)] = _LAYERS.index(sound)
        is_free = layers == 0
        is_noise = self._bridge_pauses(
            _long_runs(_audible(frames[:, LEVEL]) & is_free, SHORTEST_TURN)
        )
        is_instrument = _long_runs((is_played | is_noise) & is_free, SHORTEST_PLAYING)
        layers[is_instrument] = _LAYERS.index(Sound.INSTRUMENT)
        layers = _without_short_runs(layers)

        turns = []
        for span, layer in runs(layers, SHIFT):
            turns.append(Turn(*span, _LAYERS[layer].value, _LAYERS[layer]))
        is_accompanied = is_played & (layers >= _LAYERS.index(Sound.SPEECH))
        return Sounds(
            turns=turns,
            shift=SHIFT,
            voice=is_voice,
            singing=np.tanh((singing - speech) / 2),
            groups=_groups(is_group, is_sung, layers == _LAYERS.index(Sound.SINGING)),
            accompaniment=_spans(_long_runs(is_accompanied, SHORTEST_PLAYING)),
            doubtful=_doubtful(voice_probability, layers != _LAYERS.index(Sound.SILENCE)),
        )

    def _bridge_pauses(self, mask: Mask, padding: float = 0.0) -> Mask:
        """Fill the gaps of up to `max_pause` in a frame mask, and pad each segment."""
        spans = union(_spans(mask), bridge=self.max_pause)
        return frame_mask((Span(a - padding, b + padding) for a, b in spans), len(mask), SHIFT)


def _decide(log_odds: Floats, among: Mask, switch_cost: float) -> Mask:
    """Decode yes or no for the frames in `among`, by Viterbi. All other frames are no."""
    frames = np.flatnonzero(among)
    pauses = np.diff(frames, prepend=0) * SHIFT
    scores = np.stack([np.zeros(len(frames)), log_odds[frames] * SHIFT], axis=1)
    decided = np.zeros_like(among)
    # A change is likelier after a pause: two seconds halve its cost.
    decided[frames] = best_path(scores, switch_cost / (1 + pauses / 2))[0]
    return decided


def _without_false_alarms(voice: Mask, log_odds: Floats) -> Mask:
    """Drop each isolated segment of voice whose score is too low."""
    # A short clip cannot reach so high a total, and has little room for a false alarm.
    kept, needed = voice.copy(), min(ENTRANCE, len(voice) * SHIFT / 3)
    for span in union(_spans(voice), LULL):
        frames = to_frames(span, SHIFT)
        scores = log_odds[frames][voice[frames]]
        if scores.sum() * SHIFT < needed and scores.mean() < SURE:
            kept[frames] = False
    return kept


def _groups(is_group: Mask, is_sung: Mask, in_sung_turn: Mask) -> list[Span]:
    """Find where a group sings. Within a turn, a breath goes with the voice before it."""
    groups = np.zeros_like(in_sung_turn)
    for span in _spans(in_sung_turn):
        first, stop = round(span.start / SHIFT), round(span.end / SHIFT)
        if len(sung_frames := first + np.flatnonzero(is_sung[first:stop])):
            latest = np.searchsorted(sung_frames, np.arange(first, stop), side="right") - 1
            groups[first:stop] = _without_short_runs(
                is_group[sung_frames[latest.clip(0)]].astype(np.int8)
            )
    return _spans(groups)


def _doubtful(voice_probability: Floats, is_sound: Mask) -> list[Span]:
    """Every start and end of a voice passes through a half, so only a lasting doubt counts."""
    is_torn = is_sound & (np.abs(voice_probability - 0.5) < TORN)
    spans = union(_spans(_long_runs(is_torn, SHORTEST_TURN / 2)), bridge=SHORTEST_TURN)
    return [span for span in spans if span.duration >= SHORTEST_DOUBT]


def _audible(level: Floats) -> Mask:
    """Find the frames that stand out from the recording's hiss, or are nearly its loudest."""
    sounding = level > NO_SOUND + 1
    if not sounding.any():
        return sounding
    floor, loud = np.percentile(level[sounding], [5, 95])
    audible: Mask = sounding & (level > np.clip(floor + 10, loud - 40, loud - 15))
    return audible


def _without_short_runs(states: Integers) -> Integers:
    """Give each run under SHORTEST_TURN the lower of the states of the long runs beside it."""
    starts = np.flatnonzero(np.diff(states, prepend=-1))
    lengths = np.diff(starts, append=len(states))
    kept = np.flatnonzero(lengths >= min(round(SHORTEST_TURN / SHIFT), lengths.max()))
    run_numbers = np.arange(len(starts))
    before = kept[(np.searchsorted(kept, run_numbers, side="right") - 1).clip(0)]
    after = kept[np.searchsorted(kept, run_numbers).clip(max=len(kept) - 1)]
    smoothed: Integers = np.minimum(states[starts[before]], states[starts[after]]).repeat(lengths)
    return smoothed


def _long_runs(mask: Mask, seconds: float) -> Mask:
    """Keep the runs that last this many seconds, or that fill a shorter recording."""
    least = min(seconds, len(mask) * SHIFT) - SHIFT / 2
    return frame_mask((span for span in _spans(mask) if span.duration > least), len(mask), SHIFT)


def _spans(mask: Mask) -> list[Span]:
    return [span for span, on in runs(mask, SHIFT) if on]
