"""What happens to a sound between the singer and the file.

Every effect keeps the length and the timing of its input, so a reference stays exact.
"""

from dataclasses import dataclass

import numpy as np
import soxr

from pysnid.arrays import SAMPLE_RATE, Floats, Samples

FILTER_SIZE = 1024
FREQUENCIES = np.maximum(np.fft.rfftfreq(FILTER_SIZE, 1 / SAMPLE_RATE), 1.0)


@dataclass(frozen=True)
class Room:
    """A room, and where in it the microphone is."""

    decay: float = 0.6
    """Seconds for the reverberation to fall by 60 dB."""
    direct_db: float = 3.0
    """How far the direct sound is above the reverberation."""
    noise_db: float = -25.0
    """The background noise, relative to the sound."""


def record_by_phone(samples: Samples, room: Room, rng: np.random.Generator) -> Samples:
    """The sound from a loudspeaker, as a phone across the room hears it."""
    heard = reverberate(loudspeaker(samples, rng), room, rng)
    return control_gain(add_noise(heard, room.noise_db, rng))


def loudspeaker(samples: Samples, rng: np.random.Generator) -> Samples:
    """A small cabinet: mild overdrive, little bass, and a few resonances of up to 6 dB."""
    ceiling = 5 * rms(samples) + 1e-12
    gain = (1 + (rng.uniform(100, 200) / FREQUENCIES) ** 4) ** -0.5
    gain *= (1 + (FREQUENCIES / rng.uniform(6000, 9000)) ** 4) ** -0.5
    for _ in range(5):
        octaves = np.log2(FREQUENCIES / (200 * 30 ** rng.random()))
        gain *= 10 ** (rng.uniform(-6, 6) / 20 * np.exp(-((octaves / rng.uniform(0.2, 0.7)) ** 2)))
    return at_level(equalise(ceiling * np.tanh(samples / ceiling), gain), rms(samples))


def reverberate(samples: Samples, room: Room, rng: np.random.Generator) -> Samples:
    """Add a diffuse tail, whose treble dies twice as fast as its bass."""
    time = np.arange(round(room.decay * SAMPLE_RATE)) / SAMPLE_RATE
    noise = rng.standard_normal(len(time), dtype=np.float32)
    bass = equalise(noise, 1 / (1 + (FREQUENCIES / 2500) ** 2))
    fall = 1000 ** (-time / room.decay)
    response = (bass * fall + (noise - bass) * fall**2) * (time > 0.005)
    response *= from_db(-room.direct_db) / np.linalg.norm(response)
    response[0] = 1
    return at_level(_convolve(samples, response)[: len(samples)], rms(samples))


def in_measured_room(samples: Samples, response: Samples, tail_db: float) -> Samples:
    """The sound with a room's reverberation, at a level relative to its own."""
    tail = _convolve(samples, response[np.abs(response).argmax() :])[: len(samples)]
    return at_level(samples + at_level(tail, rms(samples) * from_db(tail_db)), rms(samples))


def in_some_room(samples: Samples, response: Samples | None, rng: np.random.Generator) -> Samples:
    """At any distance, in a measured room or else a generated one."""
    tail_db = rng.uniform(-16, 0)
    if response is None:
        return reverberate(samples, Room(rng.uniform(0.3, 1.2), -tail_db), rng)
    return in_measured_room(samples, response, tail_db)


def through_microphone(samples: Samples, reach_db: float, rng: np.random.Generator) -> Samples:
    """Each octave is turned up or down, by at most `reach_db`."""
    octaves = np.log2(FREQUENCIES / 125)
    decibels = np.interp(octaves, range(7), rng.uniform(-reach_db, reach_db, 7))
    return at_level(equalise(samples, 10 ** (decibels / 20)), rms(samples))


def low_pass(samples: Samples, hertz: float) -> Samples:
    """A Butterworth filter of the eighth order, without its delay."""
    return equalise(samples, (1 + (FREQUENCIES / hertz) ** 16) ** -0.5)


def by_telephone(samples: Samples) -> Samples:
    """As it sounds after being stored at 8 kHz."""
    narrow: Samples = soxr.resample(soxr.resample(samples, 2, 1), 1, 2)
    return narrow[: len(samples)]


def add_hum(samples: Samples, hum_db: float, rng: np.random.Generator) -> Samples:
    """Add the mains and its harmonics, at a level relative to the sound's."""
    harmonics, time = np.arange(1, 9), np.arange(SAMPLE_RATE) / SAMPLE_RATE
    waves = np.sin(2 * np.pi * rng.choice([50, 60]) * np.outer(harmonics, time))
    second = at_level(rng.random(8) / harmonics @ waves, rms(samples) * from_db(hum_db))
    return samples + np.resize(second, len(samples))


def add_noise(samples: Samples, noise_db: float, rng: np.random.Generator) -> Samples:
    """Add pink noise at a level relative to the sound's."""
    white = rng.standard_normal(len(samples), dtype=np.float32)
    pink = equalise(white, np.maximum(FREQUENCIES, 60) ** -0.5)
    return samples + at_level(pink, rms(samples) * from_db(noise_db))


def control_gain(samples: Samples, reach_db: float = 12.0) -> Samples:
    """A phone's automatic gain: it drops at once on a loud sound, and creeps up in a lull."""
    block = SAMPLE_RATE // 50
    target = rms(samples)
    if target == 0:
        return samples
    blocks = np.pad(samples, (0, -len(samples) % block)).reshape(-1, block)
    loudness = 10 * np.log10(np.mean(np.square(blocks / target), axis=1) + 1e-12)
    release = 6.0 * np.arange(len(blocks)) * block / SAMPLE_RATE  # 6 dB a second.
    held = np.maximum.accumulate(loudness + release) - release
    gains = (10 ** (np.clip(-0.7 * held, -reach_db, reach_db) / 20)).astype(np.float32)
    before = np.concatenate([gains[:1], gains[:-1]])
    ramps = before[:, None] + np.outer(gains - before, np.linspace(0, 1, block, dtype=np.float32))
    return at_level((blocks * ramps).ravel()[: len(samples)], target)


def from_db(decibels: float) -> float:
    """The ratio of amplitudes."""
    return float(10 ** (decibels / 20))


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.square(samples).sum(dtype=np.float64) / max(len(samples), 1)))


def at_level(samples: Floats, level: float) -> Samples:
    """The sound scaled to a root mean square. Silence stays silent."""
    return np.multiply(samples, level / (rms(samples) or 1.0), dtype=np.float32)


def equalise(samples: Floats, gain: Floats) -> Samples:
    """Filter without delay, by a gain for each of FREQUENCIES."""
    response = np.fft.fftshift(np.fft.irfft(gain)) * np.hanning(FILTER_SIZE + 1)[:-1]
    return _convolve(samples, response)[FILTER_SIZE // 2 :][: len(samples)]


def _convolve(samples: Floats, response: Floats) -> Samples:
    """Overlap-add, because one transform of a whole night would take gigabytes."""
    size = max(4 << len(response).bit_length(), 2**14)  # Small blocks would make the loop slow.
    step = size - len(response)
    # Given a norm, NumPy stays in single precision.
    spectrum = np.fft.rfft(response.astype(np.float32), size, norm="ortho") * size**0.5
    result = np.zeros(len(samples) + size, dtype=np.float32)
    for start in range(0, len(samples), step):
        block = np.fft.rfft(samples[start : start + step], size, norm="ortho")
        result[start : start + size] += np.fft.irfft(block * spectrum, norm="ortho")
    return result
