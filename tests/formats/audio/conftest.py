from fractions import Fraction

import av
import numpy as np
import pytest


@pytest.fixture(scope="session")
def mux():
    """Write a file with PyAV alone, so that the time stamps are the test's and not ours."""

    def write(path, codec, *tracks, rate=48_000, picture=None, default=None, tags={}, **settings):  # noqa: B006
        """A track maps start times to samples. `picture` is a codec, a start and an end."""
        options, bit_rate = settings.get("options", {}), settings.get("bit_rate")
        with av.open(path, "w", settings.get("format"), container_options=options) as file:
            file.metadata.update(tags)
            written = []
            video = picture and file.add_stream(picture[0], 25, width=16, height=16)
            streams = [file.add_stream(codec, rate, layout="mono") for _ in tracks]
            for number, stream in enumerate(streams):
                stream.codec_context.bit_rate = bit_rate or 64_000
                if default is not None:
                    stream.disposition = int(number == default)
            for number in range(25 * picture[1], 25 * picture[2]) if picture else ():
                frame = av.VideoFrame.from_ndarray(np.zeros((24, 16), np.uint8), "yuv420p")
                frame.pts = number
                written += video.encode(frame)
            written += video.encode(None) if picture else []
            for stream, track in zip(streams, tracks, strict=True):
                # The encoder gets unbroken audio, since its buffer would close any gap.
                samples = np.concatenate(list(track.values())).astype(np.float32)
                firsts = np.cumsum([0, *map(len, track.values())])[:-1]
                encoded = []
                for at in range(0, len(samples), 960):
                    frame = av.AudioFrame.from_ndarray(samples[None, at : at + 960], "flt", "mono")
                    frame.sample_rate, frame.pts, frame.time_base = rate, at, Fraction(1, rate)
                    encoded += stream.encode(frame)
                for packet in encoded + stream.encode(None):
                    piece = max(0, firsts.searchsorted(packet.pts, "right") - 1)
                    shift = round(list(track)[piece] * rate) - int(firsts[piece])
                    packet.pts = packet.dts = packet.pts + shift
                    written.append(packet)
            file.mux(sorted(written, key=lambda packet: packet.dts * packet.time_base))
        return path

    return write
