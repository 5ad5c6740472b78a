import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysnid.formats.ids import distinct_ids, ids_in_speaker_order, safe_file_name, safe_id


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("03-01_take", "03-01_take"),
        ("Zoe\N{COMBINING DIAERESIS} & 李", "Zoë_李"),
        ("हिन्दी गीत", "हिन्दी_गीत"),
        ("-rf $(x) 'a'.b|", "rf_x_a_b"),
        ("?!", "unnamed"),
    ],
)
def test_safe_id(text, expected):
    assert safe_id(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AC/DC", "AC_DC"),
        ("=1+1", "=1+1"),
        ("<b>", "_b_"),
        ("What?", "What_"),
        ("..", "unnamed"),
        ("nul.x", "_nul.x"),
        ("Mr. ", "Mr"),
    ],
)
def test_safe_file_name(text, expected):
    assert safe_file_name(text) == expected


@given(st.text(st.characters(), max_size=300))
def test_any_text_makes_a_usable_id_and_file_name(text):
    assert not re.search(r"^-|^$|[\s./|$'\"]", safe_id(text))
    name = safe_file_name(text)
    assert not re.search(r'^$|^[.-]|[. ]$|[<>:"/\\|?*\x00-\x1f]', name)
    assert len(name.encode()) < 250


def test_only_collisions_get_a_suffix():
    ids = distinct_ids(["Ana Maria", "Ana_Maria", "Bo b"])
    assert (ids["Ana_Maria"], ids["Bo b"]) == ("Ana_Maria", "Bo_b")
    assert re.fullmatch("Ana_Maria_[0-9a-f]{6}", ids["Ana Maria"])
    assert distinct_ids(["Ana.Maria", *ids]).items() >= ids.items()


@given(st.lists(st.text("aA _.", max_size=3)))
def test_ids_are_distinct_in_any_order(names):
    ids = distinct_ids(names, taken=["a"])
    assert len({id_.lower() for id_ in ids.values()} - {"a"}) == len(set(names))
    assert ids == distinct_ids(reversed(names), taken=["a"])


@given(st.dictionaries(*[st.text("ab-+_2", min_size=1, max_size=4)] * 2))
def test_renamed_utterances_sort_as_their_speakers_do(utt2spk):
    ids, speakers = ids_in_speaker_order(utt2spk)
    lines = sorted((ids[id_], speakers[speaker]) for id_, speaker in utt2spk.items())
    assert lines == sorted(lines, key=lambda line: line[::-1])
    assert (len(set(ids.values())), len(set(speakers.values()))) == (len(utt2spk), len(speakers))
