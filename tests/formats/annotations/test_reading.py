"""Files that other programs and people wrote."""

import random

import pympi
import pytest
from praatio import textgrid

from pysnid.errors import UserError
from pysnid.formats.annotations import FORMATS, read_reference, read_timelines, write_annotations
from pysnid.formats.annotations.praat import read_textgrid, write_textgrid
from pysnid.formats.annotations.tiers import Document, Interval, Tier
from pysnid.timeline import Sound, Span, Turn

DUET = [(0, 2, "Ana"), (2, 4, "Bo"), (5, 6, "Ana")]


def save_eaf(path, tiers, media=None):
    eaf = pympi.Eaf()
    for name, intervals in tiers.items():
        eaf.add_tier(name)
        for start, end, text in intervals:
            eaf.add_annotation(name, 1000 * start, 1000 * end, text)
    if media:
        eaf.add_linked_file(media)
    eaf.to_file(str(path))
    return path


def read(path, tier=None):
    (turns,) = read_timelines(path, tier).values()
    return [(turn.start, turn.end, turn.display_name) for turn in turns]


@pytest.mark.parametrize(
    ("tiers", "choice"),
    [
        ({"anything": DUET}, None),
        ({"Singers": DUET, "words": [(0, 6, "la")]}, None),
        ({"voice": DUET, "notes": [(0, 6, "hiss")]}, None),
        ({"voice": DUET, "words": [(0, 6, "la")]}, "Voice"),
        ({"Ana": [(0, 2, ""), (5, 6, "x")], "Bo": [(2, 4, "Bo")]}, None),
        ({"Ana": [(0, 2, "oh my"), (5, 6, "darling")], "Bo": [(2, 4, "la")]}, None),
        ({"Ana": [(0, 2, "a"), (5, 6, "b")], "Bo": [(2, 4, "c")], "t": [(0, 6, "d")]}, "Ana, Bo"),
    ],
)
def test_both_habits(tmp_path, tiers, choice):
    assert read(save_eaf(tmp_path / "a.eaf", tiers), choice) == DUET


@pytest.mark.parametrize(
    ("other", "choice"), [([(0, 6, "la")], None), ([(7, 8, "dog")], None), (DUET, "missing")]
)
def test_where_it_is_unclear_the_message_lists_the_tiers(tmp_path, other, choice):
    with pytest.raises(UserError, match=r"a\.eaf: .*'one' .*'two' "):
        read(save_eaf(tmp_path / "a.eaf", {"one": DUET, "two": other}), choice)


def test_speech_is_not_a_singer(tmp_path):
    path = save_eaf(tmp_path / "a.eaf", {"Ana": [(0, 1, "")], "Speech": [(1, 2, "")]})
    assert read_timelines(path) == {"a": [Turn(0, 1, "Ana"), Turn(1, 2, "speech", Sound.SPEECH)]}


def test_a_checked_tier_limits_what_is_scored(tmp_path):
    path = save_eaf(tmp_path / "a.eaf", {"who": DUET, "checked": [(5, 9, "")]})
    assert read_reference(path).regions == {"a": [Span(0, 4), Span(5, 9)]}


def test_a_tier_without_times_takes_its_parents(tmp_path):
    eaf = pympi.Eaf(save_eaf(tmp_path / "a.eaf", {"verse": [(1, 3, "la la")]}))
    eaf.add_linguistic_type("note", "Symbolic_Association", timealignable=False)
    eaf.add_tier("by", "note", parent="verse")
    eaf.add_ref_annotation("by", "verse", 2000, "Ana")
    eaf.to_file(str(tmp_path / "b.eaf"))
    assert read(tmp_path / "b.eaf", "by") == [(1, 3, "Ana")]


def test_times_count_from_the_start_of_synchronised_audio(tmp_path):
    eaf = pympi.Eaf(save_eaf(tmp_path / "a.eaf", {"who": DUET[:1]}))
    eaf.add_linked_file("a.mp4", mimetype="video/mp4", time_origin=100)
    eaf.add_linked_file("a.wav", time_origin=2500)
    eaf.to_file(str(tmp_path / "b.eaf"))
    assert read(tmp_path / "b.eaf") == [(2.5, 4.5, "Ana")]


@pytest.mark.parametrize("form", ["text file", "short text file"])
def test_praats_own_files_with_two_tiers_of_one_name(tmp_path, praat, form):
    praat(
        write_annotations(tmp_path, tmp_path, "textgrid", "seed", [], None, 1),
        'Create TextGrid: 0, 4, "voice voice", ""',
        "Insert boundary: 1, 1.5",
        'Set interval text: 1, 2, "李 ""Na"" ! 3"',
        'Set interval text: 2, 1, "Zoë"',
        f'Save as {form}: "{tmp_path}/a.TextGrid"',
    )
    assert (tmp_path / "a.TextGrid").read_bytes().startswith(b"\xfe\xff")
    assert read(tmp_path / "a.TextGrid", "voice") == [(0, 4, "Zoë"), (1.5, 4, '李 "Na" ! 3')]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "0\t2\tAna\n\\\t100\t900\n2,0\t4,0\tBo\r\n3\t3\ta point\n5\t6\tAna"),
        ("a.CSV", "\ufeffSpeaker;Begin;End\nAna;0;2,0\nBo;0:02;0:00:04\n;;\nAna;5;6\n"),
        ("a.tsv", "recording\tstart\tend\tsinger\nt\t0\t2\tAna\n\t2\t4\tBo\n\t5\t6\tAna\n"),
    ],
)
def test_labels_and_spreadsheets(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read(tmp_path / name) == DUET


def test_blank_labels_are_regions_unless_others_have_names(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("start,end\n0,1\n")
    assert read(tmp_path / "a.csv") == [(0, 1, "singing")]
    (tmp_path / "a.txt").write_text("0\t1\tZoë\n1\t2\t\n2\t3\tZoe\u0308\n", "utf-8")
    assert read(tmp_path / "a.txt") == [(0, 1, "Zoë"), (2, 3, "Zoë")]
    assert "1 in all, the first at 1.0 s" in caplog.text


def test_a_folder_is_matched_by_media_then_by_name(tmp_path, caplog):
    save_eaf(tmp_path / "first.eaf", {"who": DUET}, media="file:///C:/old/Zoe\u0308%20B.wav")
    (tmp_path / "sub").mkdir()
    for name in ("sub/a.txt", "First.txt", "other.txt"):
        (tmp_path / name).write_text(f"0\t1\t{name}\n")
    (tmp_path / "notes.txt").write_text("1972 was wet\n")
    (tmp_path / "people.csv").write_text("name,born\nAna,1950\n")
    (tmp_path / "._first.eaf").write_bytes(b"\0\5")
    recordings = {"z": "Zoë B.wav", "a": "top/a.wav", "a_2": "sub/a.wav", "first": "first.mp3"}
    found = read_timelines(tmp_path, recordings=recordings)
    labels = {id_: turns[0].label for id_, turns in found.items()}
    assert labels == {"z": "Ana", "a_2": "sub/a.txt", "first": "First.txt"}
    assert "other.txt" in caplog.text


def test_a_file_of_any_name_fits_only_a_lone_recording(tmp_path):
    path = save_eaf(tmp_path / "mine.eaf", {"who": DUET})
    assert list(read_timelines(path, recordings={"a": "a.wav"})) == ["a"]
    with pytest.raises(UserError, match=r"none of the recordings \(a, b\)"):
        read_timelines(path, recordings={"a": "a.wav", "b": "b.wav"})
    with pytest.raises(UserError, match="fits several"):
        read_timelines(path, recordings={"a": "mine.wav", "b": "mine.mp3"})


def test_two_files_about_one_recording_must_agree(tmp_path):
    save_eaf(tmp_path / "a.eaf", {"who": DUET[:1]})
    (tmp_path / "a.txt").write_text("0\t2\tAna\n")
    assert read(tmp_path) == DUET[:1]
    (tmp_path / "a.txt").write_text("0\t2\tBo\n")
    with pytest.raises(UserError, match="same recording"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("format_", "old", "new", "place"),
    [
        ("eaf", "</TIME_ORDER>", "", r":\d+: is damaged XML"),
        ("eaf", 'REF2="ts3"', 'REF2="ts9"', ": tier 'Ana', annotation 'a1'"),
        ("eaf", '"1000"', '"soon"', ": time slot 'ts2'"),
        ("eaf", '"1000"', '"3000"', ": tier 'Ana', annotation 'a1': ends before"),
        ("eaf", "?>", '?><!DOCTYPE a [<!ENTITY b "c">]>', ": has a DOCTYPE"),
        ("eaf", "UTF-8", "runes", ":1: declares an encoding"),
        ("textgrid", "xmax = 2 ", "xmax = 0.5", ":10: an interval ends"),
        (
            "textgrid",
            "intervals: size = 3",
            "intervals: size = 2",
            ":10: the tier 'Ana' is damaged",
        ),
        ("textgrid", "pysnid:00000:", "pysnid:00000:A", ": the 'pysnid:' entries"),
        ("audacity", "2.000000", "two", ":1: 'two' is not a time"),
        ("csv", "2.000", "0.5", ":2: ends at"),
    ],
)
def test_damage_is_placed(tmp_path, format_, old, new, place):
    path = write_annotations(tmp_path, tmp_path, format_, "a", [Turn(1, 2, "Ana")], None, 3)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(UserError, match=path.name + place):
        read(path)


@pytest.mark.parametrize("format_", FORMATS)
def test_random_damage_gives_sound_turns_or_one_message(tmp_path, format_):
    turns = [Turn(1, 2, "Ana"), Turn(1.5, 3, "b", name="李 B"), Turn(4, 5, "speech", Sound.SPEECH)]
    path = write_annotations(tmp_path, tmp_path, format_, "a", turns, None, 9)
    clean, rng = path.read_bytes(), random.Random(0)
    for _ in range(150):
        at = rng.randrange(len(clean))
        junk = rng.choice([b"", b'"', b"-", b"\n", b"9e99", b"\xff", b"\0", b"\t", b" "])
        path.write_bytes(clean[:at] + junk + clean[at + rng.choice([0, 1, 9, len(clean)]) :])
        try:
            found = [turn for turns in read_timelines(path).values() for turn in turns]
        except UserError as error:
            assert str(error).startswith(str(path))
            assert "\n" not in str(error)
        else:
            assert all(0 <= t.start < t.end and t.label.split() == [t.label] for t in found)


def test_a_textgrid_keeps_what_praatio_alone_would_misread(tmp_path):
    tiers = (
        Tier("a", (Interval(5e-05, 1, 'item [2]: "la"\nla'), Interval(2, 3, "b"))),
        Tier("a", (Interval(1, 1, 'a "point"'),), is_points=True),
    )
    write_textgrid(path := tmp_path / "a.TextGrid", Document(tiers, duration=3))
    assert read_textgrid(path).tiers == tiers
    path.write_text(path.read_text().replace("xmin = 0 ", "xmin = 1e-05 ", 2))
    assert read_textgrid(path).tiers == tiers
    path.write_text(path.read_text().replace("xmin = 5e-05", "xmin = -0.5").rstrip())
    assert read_textgrid(path).tiers[0].intervals[0].start == 0


def test_a_textgrid_cut_at_any_line_is_refused(tmp_path):
    path = write_annotations(tmp_path, tmp_path, "textgrid", "a", [Turn(1, 2, "Ana")], None, 3)
    lines = path.read_text().splitlines(keepends=True)
    for count in range(len(lines)):
        path.write_text("".join(lines[:count]))
        with pytest.raises(UserError):
            read_textgrid(path)


def test_real_textgrids_read_as_in_praatio(real_data):
    paths = sorted((real_data / "annotations/praat").iterdir())
    assert paths
    for path in paths:
        tier = textgrid.openTextgrid(str(path), includeEmptyIntervals=False).tiers[0]
        theirs = [(round(a, 3), round(b, 3), " ".join(t.split())) for a, b, t in tier.entries]
        assert read(path, tier.name) == theirs


def test_real_elan_and_audacity_files(real_data):
    folder = real_data / "annotations"
    assert read(folder / "elan/abui_1.eaf") == [(0.29, 1.91, "SL")]
    assert read(folder / "elan/abui_1.eaf", "Phrase") == [(0.29, 1.91, "SL")]
    assert read(folder / "audacity/spinetail.txt")[:2] == [
        (0.101, 0.368, "SP"),
        (0.507, 3.042, "CRER"),
    ]
    sample = folder / "elan/sample_3.0.eaf.gz"
    assert len(read(sample, "words-timesub")) == 1995
    assert read(sample, "words-pos") == [(2.6, 3.2, "adj"), (3.2, 3.8, "adj"), (3.8, 4.4, "n")]
