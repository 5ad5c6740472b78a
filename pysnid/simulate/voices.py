"""Source-filter voices that speak and sing, for the demos and tests.

A performance is a list of phones. They become smooth tracks of pitch, formants and loudness,
which drive a pulse train and a noise source through the voice's own vocal tract.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.simulate.room import at_level

Spectra: TypeAlias = NDArray[np.complexfloating[Any, Any]]

LEVEL = 0.08
"""The root mean square of every performance."""
HOP = 160
FRAME_RATE = SAMPLE_RATE // HOP
FFT_SIZE = 4 * HOP
FREQUENCIES = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE).astype(np.float32)

# The first three formants of i, e, a, o, u and schwa in a 17.5 cm tract, in Hz.
VOWELS = (
    (300, 2200, 2950),
    (480, 1850, 2550),
    (730, 1200, 2500),
    (510, 880, 2450),
    (340, 900, 2300),
    (520, 1400, 2450),
)
NASAL = (270, 1150, 2400)
UPPER_FORMANTS = (3450, 4450, 5500, 6500, 7500)
BANDWIDTHS = (90, 110, 160, 230, 330, 480, 650, 850)
PENTATONIC = (-5, -3, 0, 2, 4, 7, 9)
"""The notes of a melody, in semitones from its key note."""


@dataclass(frozen=True)
class SyntheticVoice:
    """What stays the same whether a voice speaks or sings."""

    name: str
    pitch: float
    """The middle of the speaking range, in Hz. Singing lies about a fourth higher."""
    formant_scales: tuple[float, ...]
    """Each formant's ratio to that of a 17.5 cm tract."""
    brightness: float
    """The frequency above which the source falls by a further 6 dB per octave, in Hz."""
    breathiness: float
    """The ratio of aspiration noise to the pulses."""
    notch: float
    """The antiresonance of the tract's side branches, in Hz."""
    vibrato_rate: float
    """In Hz."""
    vibrato_depth: float
    """In semitones to each side."""


class Phone(NamedTuple):
    """One steady target of a performance."""

    seconds: float
    formants: tuple[int, ...]
    semitones: float
    voicing: float = 0.0
    hiss: float = 0.0
    vibrato: float = 0.0


def make_voices(count: int, seed: int = 0) -> list[SyntheticVoice]:
    """voice1, voice2, ...: low and high in turn. A voice does not depend on `count`."""
    start = np.random.default_rng(seed).random(7)
    # Irrational steps spread any number of voices evenly over each trait.
    steps = np.sqrt([2, 3, 7, 11, 13, 19, 29])
    voices = []
    for index in range(count):
        pitch, tract, bright, breath, notch, rate, depth = ((start + index * steps) % 1).tolist()
        is_high = index % 2
        shape = np.random.default_rng([seed, index]).uniform(0.94, 1.06, len(BANDWIDTHS))
        voices.append(
            SyntheticVoice(
                name=f"voice{index + 1}",
                pitch=(170 if is_high else 98) * 1.35**pitch,
                formant_scales=tuple((shape * (0.9 + 0.15 * is_high + 0.17 * tract)).tolist()),
                brightness=1000 * 8**bright,
                breathiness=0.02 * 5**breath,
                notch=1200 * 4**notch,
                vibrato_rate=4.8 + 1.7 * rate,
                vibrato_depth=0.15 + 0.3 * depth,
            )
        )
    return voices


def speak(voice: SyntheticVoice, seconds: float, seed: int = 0) -> Samples:
    """Quick syllables on a gliding pitch, from the first sample to the last."""
    rng = np.random.default_rng([seed, *voice.name.encode()])
    phones: list[Phone] = []
    for length, pause in _phrases(seconds, rng.uniform(1.2, 2.6), rng):
        phrase: list[Phone] = []
        while (elapsed := sum(phone.seconds for phone in phrase)) < length:
            is_stressed = rng.random() < 0.35
            pitch = 2 - 5 * elapsed / length + 2 * is_stressed + rng.normal(0, 1.2)
            glide = rng.choice([-1, -1, 1]) * rng.uniform(0.8, 2.0)
            vowel = VOWELS[rng.integers(len(VOWELS))]
            half = rng.uniform(0.04, 0.07) + 0.03 * is_stressed
            voicing = rng.uniform(0.5, 0.8) + 0.3 * is_stressed
            phrase += _consonant(vowel, pitch, rng)
            phrase += [Phone(half, vowel, pitch + side * glide, voicing) for side in (-1, 1)]
        phones += _fit(phrase, length, pause)
    return _render(voice, phones, seconds, glide=0.11, rng=rng)


def sing(voice: SyntheticVoice, seconds: float, seed: int = 0, key: float | None = None) -> Samples:
    """Phrases of held notes with short breaths between, from the first sample to the last.

    `key` is the key note in Hz, moved by octaves into the voice's range. Voices that are given
    the same seed and key sing the same tune in time, as a choir does.
    """
    tune = np.random.default_rng(seed)
    rng = np.random.default_rng([seed, *voice.name.encode()])
    tonic = 4 + tune.uniform(-1.5, 1.5)
    if key is not None:
        tonic = (12 * np.log2(key / voice.pitch) + 2) % 12 - 2
    beat, degree = tune.uniform(0.32, 0.45), PENTATONIC.index(0)
    phones: list[Phone] = []
    for length, pause in _phrases(seconds, tune.uniform(3.0, 4.5), tune):
        phrase: list[Phone] = []
        while sum(phone.seconds for phone in phrase) < length:
            pitch = tonic + PENTATONIC[degree] + rng.normal(0, 0.08)
            vowel = VOWELS[tune.integers(len(VOWELS))]
            held, voicing = beat * tune.choice([1, 1, 1, 2, 2]), rng.uniform(0.75, 1.0)
            if tune.random() < 0.7:
                phrase += _consonant(vowel, pitch, tune)
            phrase.append(Phone(0.12, vowel, pitch, voicing))
            phrase.append(Phone(held - 0.12, vowel, pitch, voicing, vibrato=1.0))
            step = tune.choice([-2, -1, -1, 0, 1, 1, 2])
            degree += step if 0 <= degree + step < len(PENTATONIC) else -step
        phones += _fit(phrase, length, pause)
    return _render(voice, phones, seconds, glide=0.07, rng=rng)


def hold(voice: SyntheticVoice, seconds: float, seed: int = 0) -> Samples:
    """One vowel on one to four long notes, with no consonant or breath."""
    rng = np.random.default_rng([seed, *voice.name.encode()])
    vowel, count = VOWELS[rng.integers(len(VOWELS))], int(rng.integers(1, 5))
    phones = []
    for _ in range(count):
        pitch, voicing, vibrato = rng.uniform([0, 0.75, 0], [14, 1, 1.5]).tolist()
        phones.append(Phone(seconds / count, vowel, pitch, voicing, vibrato=vibrato))
    return _render(voice, phones, seconds, glide=0.07, rng=rng)


def _phrases(seconds: float, typical: float, rng: np.random.Generator) -> list[tuple[float, float]]:
    """The length of each phrase and of the breath after it. They add up to `seconds`."""
    count = max(1, round(seconds / typical))
    shares = rng.uniform(0.8, 1.2, count)
    pauses = np.append(rng.uniform(0.2, 0.35, count - 1), 0.0)
    lengths = np.maximum(shares / shares.sum() * seconds - pauses, 1 / FRAME_RATE)
    return list(zip(lengths.tolist(), pauses.tolist(), strict=True))


def _consonant(vowel: tuple[int, ...], pitch: float, rng: np.random.Generator) -> list[Phone]:
    """A fricative, a stop or a nasal."""
    choices = (
        [Phone(0.08, vowel, pitch, hiss=0.15)],
        [Phone(0.05, NASAL, pitch), Phone(0.02, vowel, pitch, hiss=0.2)],
        [Phone(0.06, NASAL, pitch, voicing=0.35)],
    )
    return choices[rng.integers(len(choices))]


def _fit(phrase: list[Phone], length: float, pause: float) -> list[Phone]:
    """The phrase hurried to last `length`, then a breath."""
    pace = length / sum(phone.seconds for phone in phrase)
    breath = Phone(pause, phrase[-1].formants, phrase[-1].semitones)
    return [*(phone._replace(seconds=phone.seconds * pace) for phone in phrase), breath]


def _render(
    voice: SyntheticVoice,
    phones: list[Phone],
    seconds: float,
    glide: float,
    rng: np.random.Generator,
) -> Samples:
    """The waveform, with the pitch taking `glide` seconds to move between targets."""
    num_samples = round(seconds * SAMPLE_RATE)
    if num_samples == 0:
        return np.zeros(0, dtype=np.float32)
    times = np.arange(num_samples // HOP + 2) / FRAME_RATE
    ends = np.cumsum([phone.seconds for phone in phones])
    active = np.searchsorted(ends, np.minimum(times, ends[-1] - 1e-6))

    def track(targets: list[float], smoothing: float) -> Floats:
        return _smooth(np.array(targets)[active], smoothing)

    def wander(smoothing: float) -> Floats:
        noise = _smooth(rng.standard_normal(len(times)), smoothing)
        return noise * math.sqrt(smoothing * FRAME_RATE)

    cycles = np.cumsum(voice.vibrato_rate * (1 + 0.05 * wander(0.5))) / FRAME_RATE
    vibrato = np.sin(2 * np.pi * cycles) * track([phone.vibrato for phone in phones], 0.15)
    semitones = track([phone.semitones for phone in phones], glide)
    semitones += voice.vibrato_depth * vibrato + 0.07 * wander(0.4) + 0.04 * wander(0.01)
    pitch = voice.pitch * 2 ** (semitones / 12)

    moving = [track([phone.formants[k] for phone in phones], 0.07) for k in range(len(NASAL))]
    formants = [formant * (1 + 0.02 * wander(0.3)) for formant in (*moving, *UPPER_FORMANTS)]
    voicing = track([phone.voicing for phone in phones], 0.03) * np.exp(0.08 * wander(0.1))
    hiss = track([phone.hiss for phone in phones], 0.01)

    noise = rng.standard_normal((len(times) + 1) * HOP, dtype=np.float32)
    voiced = _spectra(_pulses(pitch) + voice.breathiness * noise) * _tract(voice, formants)
    fricative = _spectra(noise) / np.abs(_antiresonance(4800 * voice.formant_scales[3], 2500)) ** 2
    fricative *= (FREQUENCIES / FREQUENCIES[-1]) ** 2
    samples = _overlap_add(_shaped(voiced, voicing) + _shaped(fricative, hiss))
    samples = samples[HOP : HOP + num_samples]
    # A floor 55 dB down stands for the room, so that pauses are not digital silence.
    samples += 0.002 * samples.std() * noise[::-1][:num_samples]
    return at_level(samples, LEVEL)


def _smooth(values: Floats, seconds: float) -> Floats:
    reach = round(seconds * FRAME_RATE) // 2
    kernel = np.hanning(2 * reach + 3)[1:-1]
    return np.convolve(np.pad(values, reach, mode="reflect"), kernel / kernel.sum(), mode="valid")


def _pulses(pitch: Floats) -> Samples:
    """Every harmonic below the Nyquist frequency at one strength, summed in closed form."""
    positions = np.arange((len(pitch) + 1) * HOP) / HOP - 1
    frequency = np.interp(positions, np.arange(len(pitch)), pitch)
    half_phase = (np.pi * (np.cumsum(frequency / SAMPLE_RATE) % 1 - 0.5)).astype(np.float32)
    half_phase[half_phase == 0] = 1e-6
    terms = (2 * np.floor(0.49 * SAMPLE_RATE / frequency) + 1).astype(np.float32)
    pulses: Samples = (np.sin(terms * half_phase) / np.sin(half_phase) - 1) / np.sqrt(terms)
    return pulses


def _antiresonance(centre: Floats | float, bandwidth: float) -> Spectra:
    """One over the complex response of a two-pole resonator, per frame if its centre moves."""
    scale = 1 / np.square(centre, dtype=np.float32)[..., None]
    return np.asarray(1 + scale * (1j * bandwidth * FREQUENCIES - FREQUENCIES**2))


def _tract(voice: SyntheticVoice, formants: list[Floats]) -> Spectra:
    """The response from the pulses to the lips, frames by frequencies."""
    response = _antiresonance(voice.notch, 150) / _antiresonance(voice.notch, 0.5 * voice.notch)
    response /= (1 + 1j * FREQUENCIES / 300) * (1 + 1j * FREQUENCIES / voice.brightness)
    # A uniform tube's formants go on for ever. This stands for those above the last one.
    response *= np.exp((FREQUENCIES / (2800 * float(np.mean(voice.formant_scales)))) ** 2)
    # Complex division is slow, so all the formants share one.
    divisor = np.ones((len(formants[0]), len(FREQUENCIES)), dtype=np.complex64)
    for formant, scale, bandwidth in zip(formants, voice.formant_scales, BANDWIDTHS, strict=True):
        divisor *= _antiresonance(formant * scale, bandwidth)
    return response / divisor


def _spectra(samples: Floats) -> Spectra:
    """Half-overlapping frames, each padded to leave its resonances room to ring."""
    window = np.hanning(2 * HOP + 1)[:-1].astype(np.float32)
    frames = sliding_window_view(samples, 2 * HOP)[::HOP] * window
    # Given a norm, NumPy stays in single precision.
    spectra: Spectra = np.fft.rfft(frames, FFT_SIZE, norm="ortho")
    return spectra


def _shaped(spectra: Spectra, levels: Floats) -> Spectra:
    norms = _smooth(np.linalg.norm(spectra, axis=1), 0.05)
    scaled: Spectra = spectra * (levels / norms).astype(np.float32)[:, None]
    return scaled


def _overlap_add(spectra: Spectra) -> Floats:
    pieces = np.fft.irfft(spectra).reshape(len(spectra), -1, HOP)
    samples = np.zeros((len(spectra) + pieces.shape[1], HOP), dtype=np.float32)
    for lag in range(pieces.shape[1]):
        samples[lag : lag + len(spectra)] += pieces[:, lag]
    return samples.ravel()
