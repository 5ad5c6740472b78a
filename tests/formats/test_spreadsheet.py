import csv
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysnid.errors import UserError
from pysnid.formats.spreadsheet import is_resaved, parse_time, read_spreadsheet, write_spreadsheet


def read(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    return read_spreadsheet(tmp_path / "a.csv", ["start", "title"], {"begin": "start"})


@pytest.mark.parametrize(
    "text",
    [
        'start,title\n3723.5,"Oh, Zoë"\n',
        "\ufeffStart;Title\r\n3723,5;Oh, Zoë\r\n;\r\n",
        "sep=;\nbegin;title;;\n1:02:03,5;Oh, Zoë;;",
        "My night\n\ntitle\tnotes\t start \nOh, Zoë\t\t62:03.5\n",
        'start, title\n\n"3723,5", "Oh, Zoë" \nstart, title\n',
        "Start (s);Title\n3 723,5;Oh, Zoë\n",
        'start,title\n"3,723.50","Oh, Zoë"\n',
    ],
)
def test_a_saved_sheet_reads_as_the_clean_one(tmp_path, text):
    rows = [(row.seconds("start"), row["title"], row["absent"]) for row in read(tmp_path, text)]
    assert rows == [(3723.5, "Oh, Zoë", "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start;title\n2,5;a\n1.234;b\n", "csv:3: start is 1.234, which may be thousands"),
        ("1,a\n", "needs a header row with the columns start, title"),
        ("start,title,begin\n", r"csv:1: has two columns for 'start'"),
        ("start,title\n1,5,a\n", "csv:2: has more cells"),
        ('start,title\n1,"a\n2,b\n', "csv:2: has a quote that is never closed"),
        ('start,title\n1,"a\nb"\n\nsoon,c\n', "csv:5: start is 'soon'"),
    ],
)
def test_a_bad_sheet_names_its_line(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        [row.seconds("start") for row in read(tmp_path, text)]


@pytest.mark.parametrize(
    "text", ["", "-1", "nan", "inf", "1e99", "1:75", "1:60:00", "1.2.3", "1_0"]
)
def test_what_is_not_a_time(text):
    assert parse_time(text) is None


@given(st.lists(st.text("=+-@'\",;a é\n", min_size=1).map(str.strip).filter(bool), max_size=4))
def test_text_stays_text_and_reads_back(tmp_path_factory, titles):
    path = tmp_path_factory.getbasetemp() / "titles.csv"
    write_spreadsheet(path, ["start", "title"], [[1.5, title] for title in titles])
    assert [row["title"] for row in read_spreadsheet(path, ["title"])] == titles
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[1].startswith(tuple("=+-@")) for row in csv.reader(file))


def test_even_a_list_in_ascii_has_a_byte_order_mark(tmp_path):
    write_spreadsheet(tmp_path / "a.csv", ["title"], [["Song 1"]])
    assert (tmp_path / "a.csv").read_bytes() == b"\xef\xbb\xbftitle\nSong 1\n"


@given(st.text('a1,;"\t\r\n\0: '))
def test_any_text_gives_rows_or_a_message(tmp_path_factory, text):
    try:
        rows = read(tmp_path_factory.getbasetemp(), f"start,title\n{text}")
    except UserError as error:
        assert "a.csv:" in str(error)
    else:
        assert all(list(row.cells) == ["start", "title"] for row in rows)


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("007", "7"),
        ("1.10", "1,1"),
        ("20240101123045", "2.02401E+13"),
        ("True", "TRUE"),
        ("1-2", "2-Jan"),
        ("May 2", "02-May"),
        ("2020-01-05", "1/5/2020"),
        ("2020-01-05", "05.01.2020"),
        ("May 1987", "May-87"),
        ("12 May 1987", "12-May-87"),
        ("4.2", "04. Feb"),
        ("1-2", f"01/02/{date.today():%y}"),
        ("3:25", "03:25:00"),
    ],
)
def test_what_a_spreadsheet_does(written, saved):
    assert is_resaved(saved, written)


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("7", "007"),
        ("7", "8"),
        ("ana", "Ana"),
        ("1-2", "1-3"),
        ("Ana", ""),
        ("May 1987", "12 May 1987"),
        ("May 1987", "5-May-87"),
        ("May 1987", "May-June 1987"),
        ("May-87", "May 1987"),
        ("12 May 1987", "1987-05-12"),
        ("12.5.1887", "12/5/1987"),
        ("2020-01-05", "2020-05-01"),
        ("4.2", "4.2.1"),
        ("4.2", f"4.2.{date.today():%Y}"),
        ("1-2", "1/2/1987"),
        ("1-2", "2/1"),
        ("3:25", "3:25:10"),
        ("Jana Novak", "Jana Marie Novak"),
        ("Julia Marsh", "Julia-Marsh"),
        ("April May", "April May June"),
    ],
)
def test_what_only_a_person_does(written, saved):
    assert not is_resaved(saved, written)
