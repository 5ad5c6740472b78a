"""Clips of videos that flash and beep at every whole second."""

from fractions import Fraction

import av
import mutagen
import numpy as np
import pytest

from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import check_format, write_track
from pysnid.items.item import Item

RATE, FPS = 16_000, 20
OPEN_H264 = {"x264-params": "keyint=24:scenecut=0:bframes=3:b-adapt=0:open-gop=1"}
OPEN_HEVC = {"x265-params": "keyint=24:scenecut=0:bframes=3:b-adapt=0:log-level=none:pools=none"}
HLG, BT2020 = 18, 9


def film(path, codec="libx264", options=OPEN_H264, *, sound="aac", seconds=4, **settings):
    """Only the left half flashes. `frames` are those that are kept, and `late` delays the sound."""
    late, width = settings.get("late", 0), settings.get("width", 64)
    with av.open(path, "w") as file:
        video = file.add_stream(codec, FPS, options, width=width, height=32)
        pixels = video.codec_context.pix_fmt = settings.get("pix_fmt", "yuv420p")
        video.codec_context.color_trc, video.codec_context.color_primaries = HLG, BT2020
        if "rotation" in settings:
            video.set_display_rotation(settings["rotation"])
        audio = file.add_stream(sound, RATE, layout="mono")
        written = []
        for number in settings.get("frames", range(seconds * FPS)):
            image = np.zeros((32, width), np.uint8)
            image[:, : width // 2] = 255 * (number % FPS == 0)
            frame = av.VideoFrame.from_ndarray(image, "gray").reformat(format=pixels)
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            written += video.encode(frame)
        time = np.arange(round(late * RATE), seconds * RATE) / RATE
        beeps = (0.5 * np.sin(2000 * np.pi * time) * (time % 1 < 0.05)).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(beeps[None], "flt", "mono")
        frame.sample_rate, frame.pts, frame.time_base = RATE, round(late * RATE), Fraction(1, RATE)
        written += video.encode(None) + audio.encode(frame) + audio.encode(None)
        file.mux(sorted(written, key=lambda packet: packet.dts * packet.time_base))
    return path


def cut(start, end, *sources):
    night, clip = Night.of({Audio(s): s.name for s in sources}), sources[0].with_name("clip.mp4")
    write_track(clip, Item(start, end, ("Ada",), "Jolene"), night, "Friday", 3, "2024-05-03")
    return clip


def shown(path):
    with av.open(path) as file:
        return [*file.decode(video=0)]


def flashes(path):
    return [frame.time for frame in shown(path) if frame.to_ndarray(format="gray").max() > 128]


def beeps(path):
    with av.open(path) as file:
        frames = [*file.decode(audio=0)]
    loud = [f.time + np.flatnonzero(abs(f.to_ndarray()[0]) > 0.25) / f.sample_rate for f in frames]
    times = np.concatenate(loud)
    return times[np.diff(times, prepend=-1) > 0.5].tolist()


def payloads(path, kind="video"):
    with av.open(path) as file:
        return {bytes(packet) for packet in file.demux(**{kind: 0}) if packet.size}


def assert_in_step(clip, expected, seconds):
    assert flashes(clip) == pytest.approx(expected, abs=0.003)
    assert beeps(clip) == pytest.approx(expected, abs=0.003)
    frames = shown(clip)
    assert frames[0].time == 0
    assert seconds - 0.2 <= frames[-1].time <= seconds + 0.2


UNEVEN = [number for number in range(80) if number % 20 == 0 or number % 7 in (0, 1, 4)]
COPIED = {
    "open H.264.mp4": {},
    "one group.mov": {"options": {"g": "999", "sc_threshold": "0"}, "sound": "pcm_s16le"},
    "open HEVC.mov": {"codec": "libx265", "options": OPEN_HEVC, "pix_fmt": "yuv420p10le"},
    "uneven frames.mp4": {"frames": UNEVEN},
    "late sound.mp4": {"late": 1.5},
    "no decoding times.mkv": {"sound": "flac"},
    "VP9.webm": {"codec": "libvpx-vp9", "options": {"g": "24"}, "sound": "libopus"},
}


@pytest.mark.parametrize("name", COPIED)
def test_a_copied_picture_plays_from_the_rows_start_in_step(tmp_path, name):
    source = film(tmp_path / name, **COPIED[name])
    # The first lies among the frames that are stored after the key frame at 1.2 s.
    for start in (1.12, 1.73):
        clip = cut(start, 3.5, source)
        assert_in_step(clip, [2 - start, 3 - start], 3.5 - start)
        assert payloads(clip) <= payloads(source)


def test_no_frame_of_the_song_is_lost_or_changed(tmp_path):
    source = film(tmp_path / "a.mp4")
    wanted, got = shown(source)[22:62], shown(cut(1.1, 3.1, source))[:40]
    assert [frame.time for frame in got] == pytest.approx(np.arange(40) / FPS)
    assert np.array_equal([f.to_ndarray() for f in got], [f.to_ndarray() for f in wanted])


def test_a_copy_keeps_rotation_and_colours_and_is_tagged(tmp_path):
    clip = cut(1.5, 3, film(tmp_path / "a.mov", **COPIED["open HEVC.mov"], rotation=-90))
    frame = shown(clip)[0]
    assert (frame.rotation, frame.color_trc, frame.color_primaries) == (-90, HLG, BT2020)
    assert b"hvc1" in clip.read_bytes()
    tags = mutagen.File(clip, easy=True)
    found = [tags[name][0] for name in ("artist", "title", "album", "tracknumber", "date")]
    assert found == ["Ada", "Jolene", "Friday", "3", "2024-05-03"]


@pytest.mark.parametrize(
    ("name", "codec", "sound"), [("a.webm", "libvpx", "libopus"), ("a.avi", "ffv1", "pcm_s16le")]
)
def test_a_picture_that_mp4_cannot_hold_is_encoded(tmp_path, name, codec, sound):
    clip = cut(1.73, 3.5, film(tmp_path / name, codec, {}, sound=sound))
    assert_in_step(clip, [0.27, 1.27], 1.77)
    assert b"avc1" in clip.read_bytes()


def test_a_song_runs_on_into_a_like_file_without_encoding(tmp_path):
    sources = [film(tmp_path / name, sound="pcm_s16le", seconds=2) for name in ("a.mov", "b.mov")]
    clip = cut(0.5, 3.5, *sources)
    assert_in_step(clip, [0.5, 1.5, 2.5], 3)
    assert payloads(clip) <= payloads(sources[0]) | payloads(sources[1])


def test_unlike_files_are_turned_upright_and_fitted_to_the_first(tmp_path):
    first = film(tmp_path / "a.mov", sound="pcm_s16le", seconds=2, rotation=-90)
    clip = cut(0.5, 3.5, first, film(tmp_path / "b.mov", sound="pcm_s16le", seconds=2, width=96))
    assert_in_step(clip, [0.5, 1.5, 2.5], 3)
    flash = shown(clip)[10]
    assert (flash.width, flash.height, flash.rotation, flash.color_trc) == (32, 64, 0, HLG)
    # Turned clockwise, the left half is on top.
    assert (flash.to_ndarray(format="gray")[[8, 56], 16] > 128).tolist() == [True, False]


def test_the_last_frame_stays_up_where_only_the_sound_goes_on(tmp_path):
    clip = cut(2.5, 3.5, film(tmp_path / "a.mp4", frames=range(21)))
    assert (flashes(clip), beeps(clip)) == ([0], pytest.approx([0.5], abs=0.003))


def test_a_cover_is_no_picture(tmp_path, mux):
    source = mux(tmp_path / "a.m4a", "aac", {0: np.zeros(4800)})
    image = av.CodecContext.create("png", "w")
    image.width, image.height, image.pix_fmt = 16, 16, "rgb24"
    tagged = mutagen.File(source)
    (png,) = image.encode(av.VideoFrame(16, 16, "rgb24"))
    tagged["covr"] = [mutagen.mp4.MP4Cover(bytes(png), mutagen.mp4.MP4Cover.FORMAT_PNG)]
    tagged.save()
    with pytest.raises(UserError, match=r"a\.m4a: has no picture.*m4a"):
        check_format("mp4", Night.of({Audio(source): "a"}))
