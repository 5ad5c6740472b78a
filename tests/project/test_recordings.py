"""Decisions follow a copy of a recording, and pass to nothing else."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from pysnid.formats.audio import Audio, write_wav
from pysnid.simulate.voices import make_voices, sing
from pysnid.store.fingerprints import Fingerprint, band_energies
from pysnid.store.opening import load_store
from pysnid.store.recognition import unpack
from pysnid.store.records import NIGHT

RATE = 16_000
COPIES = {
    "copy.mp3": (44_100, 1.0, {}),
    "copy.opus": (48_000, 1.0, {"format": "OGG", "subtype": "OPUS"}),
    "copy.flac": (8_000, 1.0, {}),
    "copy.wav": (16_000, 0.05, {}),
}


def convert(source, target):
    rate, gain, options = COPIES[f"copy{Path(target).suffix}"]
    samples, own_rate = soundfile.read(source)
    soundfile.write(target, gain * soxr.resample(samples, own_rate, rate), rate, **options)


def song(seconds, seed, voice=0):
    return sing(make_voices(2)[voice], seconds, seed=seed)


def forget_fingerprints(folder):
    """Leave only what commit f534322 knew of each recording."""
    path = Path(folder, "decisions.json")
    stored = json.loads(path.read_text("utf-8"))
    for recording in stored["known_recordings"].values():
        for key in ("fingerprint", "state"):
            recording["files"][0].pop(key, None)
    path.write_text(json.dumps(stored), "utf-8")


@pytest.fixture
def run(pysnid, person):
    """Diarizes the folder `tapes`, and gives the titles."""

    def diarize(*options, status=0):
        pysnid("diarize", "tapes", "--out", "out", "--method", "paper", *options, status=status)
        return [row["title"] for row in person.rows("out/items.csv") if row["title"]]

    return diarize


@pytest.fixture(params=["taken in", "only saved", "without a fingerprint"])
def titled(request, run, person):
    """Diarizes `Tape 1.wav` and gives its first item a title."""

    def give_title(samples, *options):
        write_wav(Path("tapes/Tape 1.wav"), samples)
        run(*options)
        person.set_cell("out/items.csv", 0, title="Se canta")
        if request.param != "only saved":
            assert run(*options) == ["Se canta"]
        if request.param == "without a fingerprint":
            forget_fingerprints("out")
        return Path("tapes/Tape 1.wav")

    return give_title


@pytest.mark.parametrize("name", COPIES)
def test_a_renamed_and_converted_copy_keeps_the_work(run, titled, name):
    tape = titled(song(12, 0))
    convert(tape, f"tapes/{name}")
    tape.unlink()
    assert run() == ["Se canta"]


def test_another_ending_gets_no_work_and_a_copy_of_the_first_gets_it_back(run, titled):
    opening = song(62, 0)
    tape = titled(np.concatenate([opening, song(10, 1)]))
    tape.rename("first.wav")
    write_wav(tape, np.concatenate([opening, song(10, 2)]))
    assert run() == []
    tape.unlink()
    convert("first.wav", "tapes/Tape 1.flac")
    assert run() == ["Se canta"]


def test_a_change_between_the_bytes_that_are_sampled_is_noticed(run, person):
    samples = song(40, 0)
    write_wav(Path("tapes/tape.wav"), samples)
    run()
    person.set_cell("out/items.csv", 0, title="Se canta")
    assert run() == ["Se canta"]
    samples[-4 * RATE :] = song(4, 1)
    write_wav(Path("tapes/tape.wav"), samples)
    assert run() == []


def test_work_passes_between_a_channel_and_the_mix_but_not_to_the_other_channel(run, titled):
    titled(np.column_stack([song(10, 0), song(10, 1, voice=1)]), "--channel", 0)
    assert run("--channel", 1) == []
    assert run("--channel", 0) == ["Se canta"]
    assert run() == ["Se canta"]
    assert run("--channel", 1) == []
    assert run() == ["Se canta"]


def test_work_passes_between_two_channels_that_hold_the_same(run, titled):
    titled(np.column_stack([song(10, 0), 0.5 * song(10, 0)]), "--channel", 0)
    assert run("--channel", 1) == ["Se canta"]


def test_a_spell_as_an_unreadable_file_passes_no_work_on(run, titled):
    write_wav(Path("tapes/other.wav"), song(5, 2))
    tape = titled(song(10, 0))
    tape.rename("first.wav")
    tape.write_text("half a download")
    run(status=1)
    write_wav(tape, song(10, 1))
    assert run() == []
    Path("first.wav").replace(tape)
    assert run() == ["Se canta"]


def test_a_night_keeps_its_list_for_a_copy_and_refuses_another_ending(pysnid, person):
    opening = song(62, 0)
    write_wav(Path("night.wav"), np.concatenate([opening, song(10, 1)]))
    write_wav(Path("other/night.wav"), np.concatenate([opening, song(10, 2)]))
    Path("out").mkdir()
    Path("out/tracks.csv").write_text("start,end,singer,title\n0,5,Ana,Jolene\n")
    pysnid("tracks", "night.wav", "--out", "out", "--format", "flac")

    before = Path("out/tracks.csv").read_bytes()
    refusal = pysnid("tracks", "other/night.wav", "--out", "out", status=1)
    assert "lists the songs of night.wav" in refusal.err
    assert Path("out/tracks.csv").read_bytes() == before
    convert("night.wav", "copy.mp3")
    Path("night.wav").unlink()
    pysnid("tracks", "copy.mp3", "--out", "out")
    (row,) = person.rows("out/tracks.csv")
    assert (row["recording"], row["title"]) == ("copy.mp3", "Jolene")


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(100), np.zeros(RATE), song(0.2, 0)])
def test_silence_and_a_moment_of_audio_match_themselves(tmp_path, samples):
    write_wav(tmp_path / "a.wav", samples)
    energies = band_energies(Audio(tmp_path / "a.wav"))
    assert Fingerprint.of(energies).matches(energies)


def test_real_excerpts_match_their_copies_and_no_other(real_data, tmp_path):
    files = sorted((real_data / "field_excerpts").glob("*.opus"))
    energies = [band_energies(Audio(file)) for file in files]
    fingerprints = [Fingerprint.of(each) for each in energies]
    for one, other in combinations(range(len(files)), 2):
        assert not fingerprints[one].matches(energies[other]), (files[one], files[other])
    for file, fingerprint, name in zip(files, fingerprints, [*COPIES] * 4, strict=False):
        convert(file, tmp_path / name)
        assert fingerprint.matches(band_energies(Audio(tmp_path / name))), (file, name)


def test_a_night_is_fingerprinted_in_the_decode_of_its_analysis(pysnid, monkeypatch):
    monkeypatch.delattr("pysnid.project.night.fingerprint_of")
    # A loud file must not leak into the faint one beside it.
    for name, seconds, gain in (("1.wav", 7.33, 1), ("2.wav", 9.07, 0.01), ("3.wav", 8, 1)):
        write_wav(Path(name), gain * song(seconds, int(name[0])))
    pysnid("tracks", "1.wav", "2.wav", "3.wav", "--out", "out")
    files = load_store(Path("out")).recordings[NIGHT].files
    energies = [band_energies(Audio(Path(file.path))) for file in files]
    matches = [[*map(Fingerprint(**unpack(file.fingerprint)).matches, energies)] for file in files]
    assert np.array_equal(matches, np.eye(3))
