from datetime import date

import pytest

from pysnid.formats.cells import is_resaved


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
