"""Write generated voices into the working folder, for .ci/exercise."""

from pathlib import Path

import av
import numpy as np

from pysnid.arrays import SAMPLE_RATE
from pysnid.corpora.demo import VOICES, write_demo_night
from pysnid.formats.audio import write_wav
from pysnid.simulate.voices import sing, speak

for voice in VOICES[:2]:
    write_wav(Path("speech", voice.name, "memo.wav"), speak(voice, 8))
    write_wav(Path("singing", voice.name, f"{voice.name}.wav"), sing(voice, 8))
duet = np.concatenate([sing(voice, 8, seed) for seed, voice in enumerate(VOICES[:2] * 2, 1)])
write_wav(Path("tapes/duet.wav"), duet)
write_demo_night(Path("night"), Path("night").absolute())

# AAC, so that PyAV decodes it, and into a plane for each channel.
with av.open("tapes/surround.m4a", "w") as container:
    stream = container.add_stream("aac", rate=SAMPLE_RATE, layout="7.1")
    packed = np.repeat(duet[: 10 * SAMPLE_RATE], 8).astype(np.float32)[None]
    frame = av.AudioFrame.from_ndarray(packed, format="flt", layout="7.1")
    frame.sample_rate = SAMPLE_RATE
    container.mux([*stream.encode(frame), *stream.encode(None)])
