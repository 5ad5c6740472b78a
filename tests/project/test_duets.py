"""Two who sing at once have a turn each, and an edit of one leaves the other as it was."""

import re
from pathlib import Path

import pytest

from pysnid import Project
from pysnid.app.requests import read_action
from pysnid.edits import MergeSingers, NewSinger, Segment, SetTurns
from pysnid.project.actions import edits_for
from pysnid.timeline import Turn, Voices

FILES = ["rttm", "turns.tsv", "tape.eaf", "tape.TextGrid", "tape.txt", "tape.csv"]
SOLOS = [(5, 15, "singer1"), (16, 19, "singer2")]
STAGGERED = [(20, 35, "singer1"), (30, 40, "singer2")]
LEVEL = [(45, 58, "singer1"), (45, 58, "singer2")]


@pytest.fixture
def guesses():
    turns = [*SOLOS, *STAGGERED, *LEVEL]
    return [Turn(*turn, confidence=0.8, voices=Voices.SOLO) for turn in turns]


@pytest.fixture
def duets(item_spans, write_tape, tmp_path):
    write_tape(tmp_path / "tape.wav", turns=1)
    project = Project(tmp_path / "out")
    project.configure(formats=["eaf", "textgrid", "audacity", "csv"])
    project.add(tmp_path / "tape.wav", method="paper")
    project.run()
    return project


def shown(project, start):
    """The turns of the duet from 20 s or from 45 s. A checked one ends with `!`."""
    turns = []
    for turn in project.result("tape").singing:
        if start <= turn.start < start + 25:
            turns.append(f"{turn.start:g}-{turn.end:g} {turn.display_name}{'!' * turn.checked}")
    return ", ".join(sorted(turns))


def press(project, verb, start, name, **sent):
    """Does what the page does with a chosen turn."""
    result = project.result("tape")
    turn = next(t for t in result.singing if (t.start, t.display_name) == (start, name))
    chosen = {"on": "turn", "span": list(turn.span), "singer": turn.singer}
    request = read_action({"verb": verb, "version": result.version} | chosen | sent)
    with project.holding() as workspace:
        edits = edits_for(request, result, workspace.store)
    return project.edit(edits)


def test_every_file_has_both_turns_and_none_reads_as_an_edit(duets, person, pysnid):
    before, turns = person.contents(duets.folder), [*SOLOS, *STAGGERED, *LEVEL]
    assert [item.kind for item in duets.result("tape").items[-2:]] == ["duet", "duet"]
    pysnid("export", duets.folder, "--out", "handed")
    for name in FILES:
        for folder in (duets.folder, Path("handed")):
            pysnid("convert", folder / name, "converted.rttm", "--force")
            lines = map(str.split, Path("converted.rttm").read_text().splitlines())
            assert [(float(w[3]), float(w[3]) + float(w[4]), w[7]) for w in lines] == turns
        with (duets.folder / name).open("a") as file:
            file.write("\n")
    duets.run()
    assert (duets.folder / "turns.tsv").read_bytes() == before[duets.folder / "turns.tsv"]
    assert not any(turn.checked for turn in duets.result("tape").turns)


@pytest.mark.parametrize(
    ("verb", "start", "sent", "expected"),
    [
        ("confirm", 30, {}, "20-35 singer1, 30-40 singer2!"),
        ("confirm", 45, {}, "45-58 singer1, 45-58 singer2!"),
        ("give", 30, {"singers": ["Cy"]}, "20-35 singer1, 30-40 Cy!"),
        ("give", 45, {"singers": ["Cy"]}, "45-58 Cy!, 45-58 singer1"),
        ("give", 45, {"singers": [1]}, "45-58 singer1!"),
        ("give", 45, {"singers": ["Cy", "Di"], "on": "segment"}, "45-58 Cy!, 45-58 Di!"),
        ("give", 45, {"singers": ["Cy"], "on": "segment"}, "45-58 Cy!"),
        ("confirm", 45, {"on": "segment"}, "45-58 singer1!, 45-58 singer2!"),
        ("confirm", 30, {"on": "item"}, "20-35 singer1!, 30-40 singer2!"),
        ("give", 30, {"singers": [1, "Cy"], "on": "item"}, "20-35 singer1, 30-40 Cy!"),
        ("give", 30, {"singers": ["Cy"], "on": "item"}, "20-40 Cy!"),
        ("name", 45, {"singers": ["Bo"]}, "45-58 Bo, 45-58 singer1"),
        ("move", 30, {"to": [25, 38]}, "20-35 singer1, 25-38 singer2"),
        ("move", 30, {"to": [36, 40]}, "20-35 singer1, 36-40 singer2"),
        ("move", 45, {"to": [50, 58]}, "45-58 singer1, 50-58 singer2"),
        ("mark", 30, {"text": "instrument"}, "20-35 singer1"),
        ("mark", 45, {"text": "speech"}, "45-58 singer1"),
    ],
)
def test_an_edit_in_the_page_leaves_the_other_voice_a_guess(duets, verb, start, sent, expected):
    edited, other = (45, 20) if start == 45 else (20, 45)
    before = shown(duets, other)
    press(duets, verb, start, "singer2", **sent)
    for _ in ("as it is shown at once", "after the next run"):
        assert shown(duets, edited) == expected
        assert re.findall(r"\d+-\d+|!", shown(duets, other)) == re.findall(r"\d+-\d+", before)
        assert {t.confidence for t in duets.result("tape").singing if not t.checked} == {0.8}
        duets.run()


def test_each_voice_is_confirmed_and_withdrawn_by_itself(duets):
    for verb, start, name, expected in [
        ("confirm", 20, "singer1", "20-35 singer1!, 30-40 singer2"),
        ("move", 30, "singer2", "20-35 singer1!, 32-40 singer2"),
        ("confirm", 32, "singer2", "20-35 singer1!, 32-40 singer2!"),
        ("withdraw", 20, "singer1", "20-35 singer1, 32-40 singer2!"),
        ("withdraw", 32, "singer2", "20-35 singer1, 32-40 singer2"),
    ]:
        press(duets, verb, start, name, to=[32, 40])
        assert shown(duets, 20) == expected


def test_a_partner_is_let_go_with_the_turn_that_held_it(duets):
    press(duets, "confirm", 45, "singer1")
    press(duets, "withdraw", 45, "singer1")
    with duets.holding() as workspace:
        assert not workspace.store.decisions.corrections("tape")


def test_naming_a_singer_who_only_sings_duets_keeps_the_other(duets):
    press(duets, "mark", 16, "singer2", text="speech")
    press(duets, "name", 45, "singer2", singers=["Bo"])
    assert shown(duets, 20) == "20-35 singer1, 30-40 Bo"
    assert shown(duets, 45) == "45-58 Bo, 45-58 singer1"


def test_merging_the_two_voices_leaves_one_until_it_is_reversed(duets):
    duets.edit([MergeSingers(2, 1)])
    assert (shown(duets, 20), shown(duets, 45)) == ("20-35 singer1, 35-40 singer1", "45-58 singer1")
    duets.edit([MergeSingers(2, None)])
    assert shown(duets, 45) == "45-58 singer1, 45-58 singer2"


def test_a_change_counts_the_voice_that_came_or_went(duets):
    def relabelled(change):
        return [tuple(each) for each in change.recordings["tape"].relabelled]

    assert relabelled(press(duets, "confirm", 45, "singer1")) == []
    assert relabelled(press(duets, "move", 45, "singer2", to=[50, 58])) == [("singer2", "", 5)]
    assert relabelled(press(duets, "give", 50, "singer2", singers=["Cy"])) == [("singer2", "Cy", 8)]
    joining = SetTurns(
        "tape", [Segment(6, 9, NewSinger("Di"))], alone=True, kept=[Segment(5, 15, 1)]
    )
    assert relabelled(duets.edit([joining])) == [("", "Di", 3)]


def rewrite(person, path, index, end=None):
    """Deletes one of the guesses, or gives it another end."""
    start, old_end, (place, _) = person.guesses(path, "tape")[index]
    text = path.read_text("utf-8")
    if path.suffix == ".eaf":
        first, stop = text.rindex("<ANNOTATION>", 0, place), text.index("</ANNOTATION>", place) + 13
        slot = f'<TIME_SLOT TIME_SLOT_ID="ts9{index}" TIME_VALUE="{end or 0}000"/></TIME_ORDER>'
        edited = re.sub(r'REF2="\w+"', f'REF2="ts9{index}"', text[first:stop]) if end else ""
        text = (text[:first] + edited + text[stop:]).replace("</TIME_ORDER>", slot)
    elif path.suffix == ".TextGrid":
        first, stop = text.rindex("xmax", 0, place), text.index("\n", place)
        edited = re.sub(r"xmax = \S+", f"xmax = {end}", text[first:stop])
        text = text[:first] + (edited if end else f'xmax = {old_end}\ntext = ""') + text[stop:]
    else:
        first, stop = text.rindex("\n", 0, place), text.index("\n", place)
        origin = 0 if path.suffix else start  # RTTM has a duration.
        old, new = rf"\b{old_end - origin:g}\.0+", f"{(end or 0) - origin:.3f}"
        text = text[:first] + (re.sub(old, new, text[first:stop]) if end else "") + text[stop:]
    path.write_text(text, "utf-8")


@pytest.mark.parametrize("name", FILES)
def test_retyping_one_voice_in_a_file_leaves_the_other_a_guess(duets, person, name):
    person.type_name(duets.folder / name, 5, "Cy")
    person.type_name(duets.folder / name, 2, "Di")
    duets.run()
    assert shown(duets, 20) == "20-35 Di!, 30-40 singer2"
    assert shown(duets, 45) == "45-58 Cy!, 45-58 singer1"


@pytest.mark.parametrize("name", FILES)
def test_one_voice_can_be_retyped_as_the_other(duets, person, name):
    person.type_name(duets.folder / name, 3, "singer1")
    duets.run()
    assert shown(duets, 20) == "20-30 singer1, 30-40 singer1!"


@pytest.mark.parametrize("name", FILES)
def test_moving_one_voice_in_a_file_leaves_the_other_a_guess(duets, person, name):
    rewrite(person, duets.folder / name, 5, end=50)
    rewrite(person, duets.folder / name, 2, end=37)
    duets.run()
    assert shown(duets, 20) == "20-37 singer1!, 30-40 singer2"
    assert shown(duets, 45) == "45-50 singer2!, 45-58 singer1"


@pytest.mark.parametrize("name", [name for name in FILES if name != "turns.tsv"])
def test_deleting_one_voice_in_a_file_leaves_the_other_a_guess(duets, person, name):
    rewrite(person, duets.folder / name, 5)
    rewrite(person, duets.folder / name, 3)
    for _ in range(2):
        duets.run()
        assert (shown(duets, 20), shown(duets, 45)) == ("20-35 singer1", "45-58 singer1")


def test_the_table_confirms_and_withdraws_one_row(duets, person):
    for index, checked, expected in [
        (4, "yes", "45-58 singer1!, 45-58 singer2"),
        (5, "yes", "45-58 singer1!, 45-58 singer2!"),
        (4, "no", "45-58 singer1, 45-58 singer2!"),
    ]:
        person.set_cell(duets.folder / "turns.tsv", index, checked=checked)
        duets.run()
        assert shown(duets, 45) == expected


@pytest.mark.parametrize("name", FILES)
def test_a_confirmed_voice_stays_confirmed_when_the_other_is_retyped(duets, person, name):
    press(duets, "confirm", 20, "singer1")
    duets.run()
    person.type_name(duets.folder / name, 3, "Cy")
    duets.run()
    assert shown(duets, 20) == "20-35 singer1!, 30-40 Cy!"


def test_each_singer_is_credited_with_the_whole_of_a_duet(duets, person):
    person.set_cell(duets.folder / "items.csv", -1, confirmed="yes")
    duets.run()
    assert person.checked(duets.folder) == LEVEL
    with duets.holding() as workspace:
        assert workspace.store.recordings["tape"].heard == {1: 38, 2: 26}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["Cy"], "16-19 Cy!"), (["Cy", "checked"], "16-19 Cy!, 16-19 singer2!")],
)
def test_a_turn_added_over_a_solo_makes_a_duet_only_under_a_mark(duets, labels, expected):
    with (duets.folder / "tape.txt").open("a") as file:
        file.writelines(f"16\t19\t{label}\n" for label in labels)
    duets.run()
    assert shown(duets, 16).startswith(f"{expected}, 20-35")
