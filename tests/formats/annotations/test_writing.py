"""Our files, in other programs and back."""

import pympi
import pytest
from praatio import textgrid

from pysnid.formats.annotations import FORMATS, read_timelines, write_annotations
from pysnid.timeline import Sound, Turn, sung

TURNS = [
    Turn(0.5, 4, "singer1", confidence=0.5),
    Turn(3, 6.001, "Zoe", name='Zoë "李" <b> & co'),
    Turn(3.5, 5, "singer1", confidence=0.25),
    Turn(7, 8, "speech", Sound.SPEECH),
    Turn(8, 9, "instrument", Sound.INSTRUMENT),
]
TIERS = {
    "singer1": [(0.5, 4, "singer1")],
    "singer1 (2)": [(3.5, 5, "singer1")],
    'Zoë "李" <b> & co': [(3, 6.001, 'Zoë "李" <b> & co')],
    "speech and instruments": [(7, 8, "speech"), (8, 9, "instrument")],
    "checked": [],
}


def write(tmp_path, format_, turns=TURNS):
    media = tmp_path / "audio/Tape 1.wav"
    return write_annotations(tmp_path / "draft", tmp_path / "out", format_, "t", turns, media, 12)


@pytest.mark.parametrize("format_", sorted(FORMATS.keys() - {"rttm"}))
def test_every_field_comes_back(tmp_path, format_):
    assert read_timelines(write(tmp_path, format_)) == {"t": TURNS}


@pytest.mark.parametrize("format_", FORMATS)
def test_a_recording_without_turns(tmp_path, format_):
    assert not any(read_timelines(write(tmp_path, format_, [])).values())


def test_singers_who_share_a_name_stay_apart(tmp_path):
    turns = [Turn(0, 1, "ana1", name="Ana"), Turn(1, 2, "ana2", name="Ana")]
    found = sung(read_timelines(write(tmp_path, "eaf", turns))["t"])
    assert [turn.label for turn in found] == ["ana1", "ana2"]


def test_pympi_opens_our_eaf(tmp_path):
    eaf = pympi.Eaf(write(tmp_path, "eaf"))
    assert {
        name: [(a / 1000, b / 1000, text) for a, b, text in eaf.get_annotation_data_for_tier(name)]
        for name in eaf.get_tier_names()
    } == TIERS
    (link,) = eaf.media_descriptors
    assert (link["RELATIVE_MEDIA_URL"], link["MIME_TYPE"]) == ("../audio/Tape 1.wav", "audio/x-wav")


def test_praatio_opens_our_textgrid(tmp_path):
    grid = textgrid.openTextgrid(str(write(tmp_path, "textgrid")), includeEmptyIntervals=False)
    assert grid.maxTimestamp == 12
    assert {tier.name: list(map(tuple, tier.entries)) for tier in grid.tiers[:-1]} == TIERS


def test_praat_opens_our_textgrid(tmp_path, praat):
    table = praat(write(tmp_path, "textgrid"), "Remove tier: 6", 'List: "no", 3, "yes", "no"')
    rows = {tuple(line.split("\t")) for line in table.strip().split("\n")[1:]}
    assert rows == {
        (f"{start:.3f}", name, text, f"{end:.3f}")
        for name, intervals in TIERS.items()
        for start, end, text in intervals
    }
