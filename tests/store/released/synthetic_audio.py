"""The audio that f534322.tar.gz was made from. It holds none, so the tests generate it again."""

from pathlib import Path

import numpy as np
import soundfile

from pysnid.simulate.voices import make_voices, sing, speak

RATE = 16_000
SONG_SECONDS, PAUSE_SECONDS = 7, 5
CASTS = {"one": (0, 1, 0, 1), "two": (1, 2, 0), "three": (3, 4), "four": (5, 0)}
"""The voice of each song on each tape. A song starts every twelve seconds."""
PEOPLE = {"Ana": 0, "Bo B": 1, "Зоя": 2}


def write_audio(folder):
    """Write the files, and return a few samples of each to compare with those of the archive.

    A digest would not do, since the last bit of a sample depends on the processor.
    """
    voices = make_voices(6)
    recordings = {}
    for number, (tape, cast) in enumerate(CASTS.items()):
        songs = []
        for place, voice in enumerate(cast):
            song = sing(voices[voice], SONG_SECONDS, seed=10 * number + place)
            songs.append(np.pad(song, (0, PAUSE_SECONDS * RATE)))
        recordings[f"tapes/{tape}.wav"] = np.concatenate(songs)
    for name, voice in PEOPLE.items():
        recordings[f"memos/{name}/memo.wav"] = speak(voices[voice], 8, seed=100)
        recordings[f"clips/{name}.wav"] = sing(voices[voice], 6, seed=101)
    recordings["songs/Ana/song.wav"] = sing(voices[0], 8, seed=102)
    recordings["clips/stranger.wav"] = sing(voices[5], 6, seed=103)

    excerpts = {}
    for name, samples in recordings.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, RATE, "PCM_16")
        excerpts[name] = [round(float(sample), 5) for sample in samples[:: RATE // 4]]
    return excerpts
