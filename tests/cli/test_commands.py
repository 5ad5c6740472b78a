import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer

from pysnid import __version__, diarize
from pysnid.cli.main import app
from pysnid.formats.annotations import read_timelines
from pysnid.formats.audio import write_wav
from pysnid.formats.rttm import read_rttm
from pysnid.simulate.voices import make_voices, sing, speak

LOW, HIGH = make_voices(2)
DUET = np.concatenate([sing(voice, 8, seed) for seed, voice in enumerate([LOW, HIGH] * 2)])


def commands(group):
    for command in getattr(group, "commands", {}).values():
        yield command
        yield from commands(command)


def test_every_command_has_an_example():
    every = commands(typer.main.get_command(app))
    assert [c.name for c in every if "Example" not in c.help and not hasattr(c, "commands")] == []


def test_every_summary_fits_in_the_list_of_commands():
    every = commands(typer.main.get_command(app))
    assert [c.name for c in every if c.get_short_help_str(limit=63).endswith("...")] == []


def test_help_and_version_load_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pysnid", "--version"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert shown.stdout == f"pysnid {__version__}\n"
    assert not re.search(r"\| +(numpy|rich|av)$", shown.stderr, re.MULTILINE)


def test_enrol_list_identify_and_remove(pysnid):
    for name, voice in (("Zoë & 李", LOW), ("=high", HIGH)):
        write_wav(Path("memos", f"{name}.wav"), speak(voice, 8))
        write_wav(Path("songs", name, "1.wav"), sing(voice, 8))
    write_wav(Path("clips/a 2.wav"), sing(LOW, 4, seed=7))
    Path("clips/bad.wav").write_text("not audio")
    pysnid("enroll", "--out", "model", "--speech", "memos", "--singing", "songs")
    assert re.findall(r"\n([^\t]+)", pysnid("model", "list", "model").out) == ["'=high", "Zoë & 李"]

    shown = pysnid("identify", "model", "clips", status=1)
    header, row = (line.split("\t") for line in shown.out.splitlines())
    assert (header[:2], row[:2], row[4]) == (["id", "singer"], ["a_2", "Zoë & 李"], "a 2.wav")
    assert re.fullmatch(r"error: .*bad\.wav: holds no audio.*\n", shown.err)

    pysnid("model", "remove", "model", "Zoë & 李")
    assert "\tunknown\t" in pysnid("identify", "model", "clips/a 2.wav").out
    assert "a_2\t'=high\t" in pysnid("identify", "model", "clips/a 2.wav", "--closed-set").out


def test_diarize_takes_a_folder_as_it_is(pysnid):
    write_wav(Path("tapes/-$(touch x) 'a'.wav"), DUET)
    write_wav(Path("tapes/silent.wav"), np.zeros(32000))
    write_wav(Path("tapes/empty.wav"), np.zeros(0))
    write_wav(Path("tapes/brief.wav"), DUET[:3200])
    Path("tapes/bad.mp3").write_text("not audio")
    shown = pysnid("diarize", "tapes", "--out", "out", status=1)
    assert shown.err.count("bad.mp3") == 1
    turns = read_rttm(Path("out/rttm"))["touch_x_a"]
    assert [turn.label for turn in turns] == ["singer1", "singer2"] * 2
    assert [turn.span for turn in turns] == [
        t.span for t in diarize(next(Path("tapes").glob("-*"))).singing
    ]
    assert "-$(touch x) 'a'.wav" in Path("out/turns.tsv").read_text()
    assert "silent 1 0.000 2.000" in Path("out/uem").read_text()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_diarize_keeps_to_given_regions_and_counts(pysnid, method):
    write_wav(Path("tape.wav"), DUET)
    Path("regions.rttm").write_text("SPEAKER tape 1 2 26 <NA> <NA> singing <NA> <NA>\n")
    options = "--regions", "regions.rttm", "--num-singers", 3, "--method", method
    pysnid("diarize", "tape.wav", "--out", "out", *options)
    turns = read_rttm(Path("out/rttm"))["tape"]
    assert (turns[0].start, turns[-1].end) == (2, 28)
    assert sum(turn.duration for turn in turns) == pytest.approx(26)
    assert len({turn.label for turn in turns}) == 3


def test_diarize_names_the_enrolled_and_leaves_the_others_anonymous(pysnid):
    write_wav(Path("tape.wav"), DUET)
    write_wav(Path("people/low voice.wav"), sing(LOW, 20, seed=50))
    pysnid("enroll", "--out", "model", "--singing", "people")
    pysnid("diarize", "tape.wav", "--out", "out", "--singers", "model")
    assert [t.display_name for t in read_rttm(Path("out/rttm"))["tape"]] == [
        "low voice",
        "singer2",
    ] * 2


def test_a_correction_is_kept_and_names_the_rest(pysnid):
    write_wav(Path("tape.wav"), DUET)
    Path("tape.txt").write_text("1.234\t7.5\tlow voice\n")
    pysnid("diarize", "tape.wav", "--out", "out", "--corrections", "tape.txt")
    theirs = [
        turn for turn in read_timelines(Path("out/turns.tsv"))["tape"] if turn.name == "low voice"
    ]
    assert [turn.span for turn in theirs if turn.checked] == [(1.234, 7.5)]
    assert theirs[-1].span == pytest.approx((16, 24), abs=0.5)


def rename_first(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(f"\t{old}\n", f"\t{new}\n", 1))


def checked(folder):
    timelines = read_timelines(Path(folder, "turns.tsv"))
    return [(id_, turn.name) for id_, turns in timelines.items() for turn in turns if turn.checked]


def test_corrections_stay_with_their_tape_when_one_of_its_name_is_added(pysnid):
    command = "diarize", "tapes", "--out", "out", "--format", "audacity"
    write_wav(Path("tapes/1987/side.wav"), DUET)
    pysnid(*command)
    rename_first("out/side.txt", "singer1", "low voice")
    write_wav(Path("tapes/1986/side.wav"), sing(HIGH, 10))
    pysnid(*command, "--corrections", "out")
    assert checked("out") == [("side", "low voice")]
    assert "side\t1987/side.wav" in Path("out/turns.tsv").read_text()


def test_corrections_outlive_further_rounds_and_a_run_without_them(pysnid):
    command = "diarize", ".", "--out", ".", "--format", "audacity"
    write_wav(Path("tape.wav"), DUET)
    pysnid(*command)
    rename_first("tape.txt", "singer1", "low voice")
    pysnid(*command, "--corrections", ".")
    rename_first("tape.new.txt", "singer2", "high voice")
    for _ in range(2):
        pysnid(*command, "--corrections", ".")
    assert checked(".") == [("tape", "low voice"), ("tape", "high voice")]

    for superseded in ("tape.txt", "tape.new.txt"):
        Path(superseded).unlink()
    pysnid(*command)
    assert "high voice" in Path("tape.txt").read_text()
    assert [*read_rttm(Path("rttm"))] == ["tape"]


def test_named_turns_enrol_what_their_singer_sings_alone(pysnid):
    write_wav(Path("tape.wav"), DUET)
    Path("tape.txt").write_text("0\t8\tlow voice\n6\t16\tsinger2\n")
    options = "--singing", "tape.wav", "--turns", "tape.txt", "--method", "paper"
    pysnid("enroll", "--out", "model", *options)
    _, row = pysnid("model", "list", "model").out.splitlines()
    name, _, seconds = row.split("\t")
    assert name == "low voice"
    assert 4 < float(seconds) <= 6


def test_a_name_in_singers_csv_reaches_recordings_added_later(pysnid):
    write_wav(Path("tapes/b.wav"), DUET)
    pysnid("diarize", "tapes", "--out", "out", "--link")
    singers = Path("out/singers.csv")
    singers.write_bytes(singers.read_bytes().replace(b"singer2,,", b"singer2,soprano,"))
    write_wav(Path("tapes/a.wav"), sing(HIGH, 20, seed=30))
    pysnid("diarize", "tapes", "--out", "out", "--link")
    labels = {id_: {t.label for t in turns} for id_, turns in read_rttm(Path("out/rttm")).items()}
    assert labels == {"a": {"soprano"}, "b": {"singer1", "soprano"}}


@pytest.mark.parametrize(
    "words",
    [
        ("diarize", "missing.wav", "--out", "out"),
        ("diarize", "a.wav", "--out", "out", "--format", "pdf"),
        ("diarize", "a.wav", "--out", "out", "--min-singers", 3, "--max-singers", 2),
        ("diarize", "a.wav", "--out", "out", "--singers", "missing"),
        ("diarize", "a.wav", "--out", "out", "--config", "missing"),
        ("enroll", "--out", "out", "--speech", "missing"),
        ("identify", "missing", "a.wav"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(pysnid, words):
    write_wav(Path("a.wav"), DUET[:100])
    assert re.fullmatch(r"error: .+\n", pysnid(*words, status=1).err)
    assert not Path("out").exists()
