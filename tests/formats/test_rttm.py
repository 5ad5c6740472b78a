import pytest

from pysnid.errors import UserError
from pysnid.formats.rttm import read_rttm, read_uem, write_rttm, write_uem
from pysnid.timeline import Sound, Span, Turn

LINE = "SPEAKER tape 1 0.100 0.200 <NA> <NA> ana <NA> <NA>"


def saved(tmp_path, text):
    (tmp_path / "table").write_bytes(text.encode())
    return tmp_path / "table"


def test_only_singing_of_some_length_is_written(tmp_path):
    turns = [Turn(2, 2.0004, "bo"), Turn(1, 2, "speech", Sound.SPEECH), Turn(0.1, 0.3, "ana")]
    write_rttm(tmp_path / "rttm", {"tape": turns})
    assert [path.read_text() for path in tmp_path.iterdir()] == [f"{LINE}\n"]


def test_names_are_kept_beside_their_labels(tmp_path):
    timelines = {
        "a": [Turn(0, 1, "s1", name="Ana Maria"), Turn(1, 2, "s2")],
        "b": [Turn(0, 1, "s1", name="李 娜")],
    }
    write_rttm(tmp_path / "rttm", timelines)
    assert read_rttm(tmp_path / "rttm") == timelines


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{LINE}\r\n\r\n",
        LINE.removesuffix(" <NA>"),
        LINE.replace(" ", "\t "),
        LINE.replace(".", ","),
        LINE.replace("ana <NA>", "ana 0.93"),
        f";; note\n# note\nSPKR-INFO tape 1 <NA> <NA> <NA> unknown ana <NA> <NA>\n\ufeff{LINE}",
        f"{LINE}\n{LINE.replace('0.200', '0')}",
    ],
)
def test_rttm_as_other_tools_write_it(tmp_path, text):
    assert read_rttm(saved(tmp_path, text)) == {"tape": [Turn(0.1, 0.3, "ana")]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINE.replace("ana", "ana maria"), "no space"),
        (LINE.replace("ana <NA>", "ana maria"), "no space"),
        (LINE.replace("0.200", "-1"), "not a time"),
        (LINE.replace("0.100", "nan"), "not a time"),
        (LINE.replace("SPEAKER", "SPEKAER"), "SPEAKER record"),
        (LINE[:20], "expected"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(UserError, match=f"table:2: .*{cause}"):
        read_rttm(saved(tmp_path, f"{LINE}\n{line}\n"))


def test_uem_is_joined_and_ordered(tmp_path):
    write_uem(tmp_path / "uem", {"a": [Span(5, 9), Span(0, 2), Span(1, 3)]})
    assert (tmp_path / "uem").read_text() == "a 1 0.000 3.000\na 1 5.000 9.000\n"
    assert read_uem(tmp_path / "uem") == {"a": [Span(0, 3), Span(5, 9)]}


@pytest.mark.parametrize("line", ["a 1 5 2", "a 0 5", "a 1 0 inf"])
def test_a_bad_uem_line_is_named(tmp_path, line):
    with pytest.raises(UserError, match="table:1: "):
        read_uem(saved(tmp_path, line))
