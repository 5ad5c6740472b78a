"""Other programs' exports are read rightly, or refused with the cause."""

import pytest

from pysnid.errors import UserError
from pysnid.formats.annotations import read_timelines

TURNS = [(1, 5.2, "Ana"), (61, 63, "Bo")]
ELAN_TIMES = {
    "hh:mm:ss.ms": (
        "00:00:01.000 00:00:05.200 00:00:04.200",
        "00:01:01.000 00:01:03.000 00:00:02.000",
    ),
    "ss.msec": ("1.0 5.2 4.2", "61.0 63.0 2.0"),
    "msec": ("1000 5200 4200", "61000 63000 2000"),
    "PAL": ("00:00:01:00 00:00:05:05 00:00:04:05", "00:01:01:00 00:01:03:00 00:00:02:00"),
    "PAL-50fps": ("00:00:01:00 00:00:05:10 00:00:04:10", "00:01:01:00 00:01:03:00 00:00:02:00"),
}
ELAN_HEADINGS = "Begin Time - ss.msec\tEnd Time - ss.msec"


def read(tmp_path, name, text, tier=None):
    (tmp_path / name).write_text(text, "utf-8")
    (turns,) = read_timelines(tmp_path / name, tier).values()
    assert [*read_timelines(tmp_path, tier).values()] == [turns]
    return [(turn.start, turn.end, turn.display_name) for turn in turns]


@pytest.mark.parametrize(("name", "delimiter"), [("a.txt", "\t"), ("a.csv", ",")])
@pytest.mark.parametrize("columns", [(0, 1, 2), (0, 1), (0, 2)])
@pytest.mark.parametrize("formats", [*([each] for each in ELAN_TIMES), [*ELAN_TIMES][::-1]])
def test_elans_headings_in_each_time_format(tmp_path, name, delimiter, columns, formats):
    rows = [[], [], []]
    for column in columns:
        for format_ in formats:
            rows[0].append(f'"{("Begin Time", "End Time", "Duration")[column]} - {format_}"')
            for row, times in zip(rows[1:], ELAN_TIMES[format_], strict=True):
                row.append(times.split()[column])
    text = '"#file:///C:/a.wav -- offset: 0, duration: 00:05:00.000 / 300.000 / 300000"\n'
    for row, last in zip(rows, ('"voice"', '"Ana"', '"Bo  [a12]"'), strict=True):
        text += delimiter.join([*row, last]) + "\n"
    assert read(tmp_path, name, text) == TURNS


def test_ntsc_drops_frames(tmp_path):
    text = "Begin Time - NTSC,End Time - NTSC,singer\n00:01:00:02,01:00:00:00,Ana\n"
    assert read(tmp_path, "a.csv", text) == [(60.06, 3599.996, "Ana")]


def test_elans_columns_are_tiers(tmp_path):
    text = f"{ELAN_HEADINGS}\tAna\tBo\n1.0\t5.2\toh my darling\t\n61.0\t63.0\t\tla la\n"
    assert read(tmp_path, "a.txt", text) == TURNS
    text = f"{ELAN_HEADINGS}\tvoice\twords\n1.0\t5.2\tAna\toh my\n61.0\t63.0\tBo\tla la\n"
    assert read(tmp_path, "a.txt", text, "voice") == TURNS


def test_elans_export_of_several_files(tmp_path):
    text = f"{ELAN_HEADINGS}\twho\tFile\n1.0\t2.0\tAna\tone.eaf\n1.0\t2.0\tBo\ttwo.eaf\n"
    (tmp_path / "all.txt").write_text(text)
    found = read_timelines(tmp_path / "all.txt")
    assert {id_: turns[0].label for id_, turns in found.items()} == {"one": "Ana", "two": "Bo"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "1.000000000\t20\t4.200000000\tAna\n61.000000000\t70\t2.000000000\tBo\n"),
        ("a.csv", '1.000000000,0,4.200000000,Ana\r\n61.000000000,0.5,2.000000000,"Bo"\r\n'),
        ("a.csv", "TIME,VALUE,DURATION,LABEL\n1.000000000,0,4.200000000,Ana\n61,0,2,Bo\n"),
        ("a.txt", "1.000000000\t5.200000000\tAna\n61.000000000\t63.000000000\tBo\n"),
        ("a.txt", f"Tier\t{ELAN_HEADINGS}\tText\nAna\t1.0\t5.2\toh my\nBo\t61.0\t63.0\tla\n"),
        ("a.csv", "Start (ms),End (ms),singer\n1000,5200,Ana\n61000,63000,Bo\n"),
        ("a.csv", "speaker;start_ms;duration_ms\nAna;1000;4200\nBo;61000;2000\n"),
        ("a.csv", "start,end,duration_ms,singer\n1,5.2,4200,Ana\n61,63,2000,Bo\n"),
        ("a.csv", "start,end,text\n1,5.2,Ana\n61,63,Bo\n"),
    ],
)
def test_read_rightly(tmp_path, name, text):
    assert read(tmp_path, name, text) == TURNS


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("start (s),end (s),singer\n0,3000,Ana\n", [(0, 3000, "Ana")]),
        ("start,end,lyrics\n1,3,oh my darling\n", [(1, 3, "singing")]),
        ("start,end,singer\n1,3,the old man\n", [(1, 3, "the old man")]),
        ("start,end,text\n1,3,Ana de Souza\n3,4,李娜\n", [(1, 3, "Ana de Souza"), (3, 4, "李娜")]),
    ],
)
def test_what_only_resembles_a_doubtful_table_is_read(tmp_path, text, turns):
    assert read(tmp_path, "a.csv", text) == turns


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "3.000000\t3.000000\tAna\n22.000000\t22.000000\tBo\n", ":1: has only points"),
        ("a.csv", "start,end,singer\n3,3,Ana\n", ":2: has only points"),
        ("a.txt", "0.500000000\tAna\n", ":1: is not a region"),
        ("a.txt", "0.500000000\t20\tAna\n", ":1: is not a region"),
        ("a.csv", "0.500000000,440,1.000000000,0.8,Ana\n", ":1: is not a region"),
        ("a.csv", "FRAME,VALUE,DURATION,LABEL\n22050,0,44100,Ana\n", ": .*sample frames"),
        ("a.txt", "22050\t90000\t44100\tAna\n", ":1: has more columns"),
        ("a.txt", "voice\t\t00:00:01.000\t1.0\t00:00:05.200\t5.2\tAna\n", ": .*without headings"),
        ("a.txt", f"#a.wav -- offset: 250, duration: 9\n{ELAN_HEADINGS}\twho\n", ": .*250 ms"),
        ("a.csv", "Begin Time - PAL,End Time - PAL,who\n00:00:01:29,00:00:02:00,Ana\n", ":2: "),
        ("a.csv", "Begin Time - bars,End Time - bars,who\n1,2,Ana\n", ": .*time format"),
        ("a.csv", "start,end,singer\n1000,5200,Ana\n", ": .*milliseconds"),
        ("a.txt", "1000\t5200\tAna\n", ": .*milliseconds"),
        ("a.csv", 'start_ms,end_ms,singer\n"1,000",5200,Ana\n', ":2: .*thousands"),
        ("a.csv", "start,end,text\n1,3,oh my darling\n", ":2: .*words"),
        ("a.csv", "start,end,text\n1,2,oh\n2,3,my\n3,4,darling\n", ":2: .*words"),
        ("a.csv", "start,end,label\n1,2,oh my darling dear\n2,3,you are lost now\n", ":2: .*words"),
        ("a.txt", "1.0\t2.0\tOh my darling dear\n2.0\t3.0\tyou are lost now\n", ":1: .*words"),
        ("a.txt", f"{ELAN_HEADINGS}\tdefault\n1.0\t2.0\toh my darling\n", ": .*words"),
    ],
)
def test_refused_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(UserError, match=name + cause):
        read(tmp_path, name, text)


def test_points_among_turns_are_reported(tmp_path, caplog):
    assert read(tmp_path, "a.txt", "1.0\t5.2\tAna\n9.0\t9.0\tCy\n61.0\t63.0\tBo\n") == TURNS
    assert "1 in all, the first at 9.0 s" in caplog.text
