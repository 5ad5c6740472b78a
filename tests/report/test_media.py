import io
import tracemalloc
from itertools import repeat

import numpy as np
import pytest
import soundfile
from PIL import Image

from pysnid.formats.audio import Audio, write_wav
from pysnid.lab.benchmarks.report import NO_BROWSER, has_browser, open_browser
from pysnid.report import spectrogram
from pysnid.report.media import media_folder, write_listening_copy, write_media

RATE = 16_000

# Gives the first samples that reach the loudspeaker after a seek.
HEAR = """async (time) => {
    const audio = new Audio("audio.flac");
    const context = new AudioContext({sampleRate: 16000});
    const code = `registerProcessor("tap", class extends AudioWorkletProcessor {
        process([[samples]]) { this.port.postMessage([...samples ?? []]); return true; }
    })`;
    await context.audioWorklet.addModule(`data:text/javascript,${encodeURIComponent(code)}`);
    const tap = new AudioWorkletNode(context, "tap");
    context.createMediaElementSource(audio).connect(tap).connect(context.destination);
    audio.currentTime = time;
    await audio.play();
    const heard = [];
    await new Promise((resolve) => (tap.port.onmessage = ({data}) => {
        if (heard.length || data.some(Boolean)) heard.push(...data);
        if (heard.length > 3200) resolve();
    }));
    await context.close();
    return heard;
}"""


def noise(seconds):
    return np.random.default_rng(0).normal(0, 0.1, round(seconds * RATE)).astype(np.float32)


def tiles(blocks, folder):
    folder.mkdir()
    picture = spectrogram.Spectrogram(io.BytesIO())
    list(picture.listen(blocks))
    picture.write_tiles(folder)
    return {path.stem: np.asarray(Image.open(path), dtype=int) for path in folder.iterdir()}


@pytest.mark.skipif(not has_browser(), reason=NO_BROWSER)
def test_after_a_seek_the_browser_sounds_the_place_asked_for(tmp_path):
    samples = noise(60)
    samples[: 20 * RATE] = 0  # At a varying bit rate, this would throw a seek far off.
    write_wav(tmp_path / "a.wav", samples)
    write_media(Audio(tmp_path / "a.wav").blocks(), tmp_path)
    (tmp_path / "page.html").write_text("<p>")
    # A script may listen to a file only with the first flag.
    flags = "--allow-file-access-from-files", "--autoplay-policy=no-user-gesture-required"
    with open_browser(*flags) as browser:
        page = browser.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        for time in (23.456, 58.0):
            heard = page.evaluate(HEAR, time)[:3200]
            around = samples[round((time - 1) * RATE) :][: 3 * RATE]
            offset = np.correlate(around, heard).argmax() / RATE - 1
            assert abs(offset) < 0.06


def test_a_tone_is_drawn_at_its_time_and_pitch_on_every_level(tmp_path):
    samples = np.zeros(130 * RATE, dtype=np.float32)
    samples[110 * RATE : 112 * RATE] = np.sin(2 * np.pi * 1000 * np.arange(2 * RATE) / RATE)
    drawn = tiles([samples], tmp_path / "a")
    assert sorted(drawn) == ["0-0", "0-1", "1-0"]
    assert spectrogram.count_tiles(tmp_path / "a") == [2, 1]
    assert drawn["0-0"].min() == 255
    for name, start, scale in [("0-1", spectrogram.TILE_SECONDS, 1), ("1-0", 0, spectrogram.ZOOM)]:
        row, column = np.argwhere(drawn[name] < 60).mean(axis=0) + 0.5
        seconds = start + column / spectrogram.COLUMNS * spectrogram.TILE_SECONDS * scale
        assert seconds == pytest.approx(111, abs=0.02 * scale)
        assert 1 - row / spectrogram.ROWS == pytest.approx(spectrogram.height(1000), abs=0.01)


def test_neither_level_nor_block_size_changes_the_picture(tmp_path):
    samples = noise(3)
    whole = tiles([samples], tmp_path / "whole")["0-0"]
    assert (tiles(np.split(samples, [0, 5, 900, 20_001]), tmp_path / "cut")["0-0"] == whole).all()
    for gain in (1e-3, 1e4):
        other = tiles([samples * gain], tmp_path / str(gain))["0-0"]
        assert np.abs(other - whole)[:, :60].mean() < 2


def test_memory_does_not_grow_with_the_tape(tmp_path):
    def peak(minutes):
        with (tmp_path / "scratch").open("w+b") as scratch:
            picture, block = spectrogram.Spectrogram(scratch), noise(10)
            tracemalloc.start()
            sum(map(len, picture.listen(repeat(block, 6 * minutes))))
            picture.write_tiles(tmp_path)
            _, most = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        return most

    assert peak(12) < 1.2 * peak(2)


@pytest.mark.parametrize("samples", [noise(0.2), noise(0.001), noise(0), np.zeros(RATE)])
def test_short_and_silent_audio_have_media(tmp_path, samples, caplog):
    write_wav(tmp_path / "a.wav", samples)
    write_media(Audio(tmp_path / "a.wav").blocks(), tmp_path / "media")
    copy, _ = soundfile.read(tmp_path / "media" / "audio.flac")
    assert len(copy) == pytest.approx(len(samples), abs=0.15 * RATE)
    assert {path.name for path in (tmp_path / "media").iterdir()} <= {"audio.flac", "0-0.jpg"}
    assert caplog.text == ""


def test_every_id_has_its_own_plain_folder(tmp_path):
    ids = ["tape_1", "Tape_1", "tape 1", "../x", "..", "con", "report.css", "李", "王", "x" * 300]
    folders = [media_folder(tmp_path, id_) for id_ in ids]
    assert folders[0] == tmp_path / "report" / "tape_1"
    assert {folder.parent for folder in folders} == {tmp_path / "report"}
    assert len({folder.name.lower() for folder in folders}) == len(ids)
    assert all(f.name.isascii() and "." not in f.name and len(f.name) < 100 for f in folders)


def test_the_listening_copy_is_close_to_the_sound_and_half_the_size_of_plain_flac(tmp_path):
    samples = np.concatenate([noise(2), 0.01 * noise(2), np.zeros(RATE, np.float32)])
    write_listening_copy(np.split(samples, [0, 5, 20_001]), tmp_path / "copy.flac")
    copy, _ = soundfile.read(tmp_path / "copy.flac")
    assert len(copy) == len(samples)
    for start in (0, 2 * RATE):  # The rounding of the loud part does not spill into the quiet one.
        part = slice(start, start + RATE // 10)
        assert np.std(copy[part] - samples[part]) < 0.3 * np.std(samples[part])
    assert not copy[4 * RATE :].any()
    soundfile.write(tmp_path / "plain.flac", samples, RATE)
    assert (tmp_path / "copy.flac").stat().st_size < 0.55 * (tmp_path / "plain.flac").stat().st_size


def test_a_recording_that_passes_full_scale_is_turned_down_and_not_clipped(tmp_path):
    tone = np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE).astype(np.float32)
    write_listening_copy([3 * tone], tmp_path / "copy.flac")
    np.testing.assert_allclose(soundfile.read(tmp_path / "copy.flac")[0], tone, atol=0.01)
