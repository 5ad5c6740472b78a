import pytest

from pysnid.errors import UserError
from pysnid.formats.annotations import read_timelines
from pysnid.formats.annotations.turns import write_turns
from pysnid.timeline import Sound, Turn

TURNS = [
    Turn(0, 1.5, "singer1", confidence=0.25),
    Turn(2, 3, "ana", name='=Ana "李"', checked=True),
    Turn(3, 4, "speech", Sound.SPEECH),
]


@pytest.fixture
def table(tmp_path):
    write_turns(tmp_path / "turns.tsv", {"tape": TURNS}, {"tape": "Tape\t1.wav"})
    return tmp_path / "turns.tsv"


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_every_field_survives_and_no_cell_is_a_formula(table):
    assert read_timelines(table) == {"tape": TURNS}
    assert "tape\tTape 1.wav\t2.000\t3.000\tana\tsinging\t\"'=Ana" in table.read_text("utf-8")


def test_saving_from_a_spreadsheet_checks_nothing(table):
    for old, new in (("\t", ";"), (".000", ""), ("1.500", "1,5"), ("0.250", "0,25")):
        edit(table, old, new)
    assert read_timelines(table) == {"tape": TURNS}


def test_a_capital_or_a_full_stop_in_our_label_checks_nothing(table):
    edit(table, "singer1", "Singer1")
    edit(table, "speech\tspeech", "Speech.\tspeech")
    assert read_timelines(table) == {"tape": TURNS}


def test_an_edited_row_is_checked(table):
    edit(table, "singer1", "bo")
    assert read_timelines(table) == {"tape": [Turn(0, 1.5, "bo", checked=True), *TURNS[1:]]}


@pytest.mark.parametrize(
    ("old", "new"), [("singing", "humming"), ("0.250", "25"), ("\tno", "\tmaybe"), ("0.000", "9")]
)
def test_a_bad_cell_is_named(table, old, new):
    edit(table, old, new)
    with pytest.raises(UserError, match=r"turns\.tsv:2: "):
        read_timelines(table)
