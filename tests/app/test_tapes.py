import shutil
from threading import Event

import pytest

from pysnid.app.library import Library
from pysnid.app.requests import read_action
from pysnid.app.tasks import Tasks
from pysnid.app.wording import for_page
from pysnid.edits import SetItem, StaleError
from pysnid.errors import UserError
from pysnid.formats.running_order import read_running_order
from pysnid.project.project import Project

A, B = "singer1", "singer2"


def corrections_in(folder):
    with Project(folder).reading() as workspace:
        return workspace.store.decisions.corrections("one")


def test_a_name_goes_to_the_voice_and_an_empty_one_takes_it_off(out, open_tab):
    tab = open_tab(out)
    assert tab.singers() == [A, B, A, B]
    assert tab.do("name", turn=0, new=["Zoë Li"]).singers() == ["Zoë Li", B] * 2
    assert not corrections_in(out).turns  # Nobody has vouched for each turn.
    assert tab.do("name", turn=0, new=[""]).singers() == [A, B, A, B]


def test_a_name_stays_with_its_voice_through_other_corrections(out, open_tab):
    tab = open_tab(out).do("name", turn=0, new=["Ana"])
    assert tab.do("give", item=1, known=["Ana"]).singers() == ["Ana", "Ana", "Ana", B]
    for item in (0, 2):
        tab.do("undo").do("mark", item=item, text="speech")
        assert tab.singers()[2 - item] == "Ana"


def test_what_is_typed_is_one_name(out, open_tab):
    tab = open_tab(out)
    for name in ("Ana & Bo", "Music", "speech", "group"):
        assert tab.do("name", turn=0, new=[name]).items("singer", "kind")[0] == (name, "solo")
    for nobody in ("unknown", "?"):
        tab.do("name", turn=0, new=["Ana"])
        assert tab.do("name", turn=0, new=[nobody]).singers() == [A, B, A, B]
    tab.do("name", turn=0, new=["Ana"]).do("name", turn=1, new=["Ana"])
    assert [lane["name"] for lane in tab.view["singers"]] == ["Ana", "Ana"]
    tab.do("give", item=0, known=["Ana"], new=["R&B Joe"])
    assert tab.items("singer", "kind")[0] == ("Ana & R&B Joe", "duet")


def test_a_singer_of_two_unlinked_tapes_is_renamed_in_one(out, open_tab):
    tab = open_tab(out).do("name", turn=0, new=["Ana"])
    other = open_tab(tab, "two").do("name", turn=1, known=["Ana"])
    assert other.singers()[:2] == [A, "Ana"]
    assert other.do("name", turn=1, new=["Bo"]).singers()[:2] == [A, "Bo"]
    assert open_tab(tab).singers() == ["Ana", B] * 2


def test_what_is_given_to_a_guessed_label_joins_that_voice_alone(out, open_tab):
    tab = open_tab(out)
    assert tab.do("give", item=1, known=[A]).singers() == [A, A, A, B]
    assert tab.do("undo").singers() == [A, B, A, B]
    assert not corrections_in(out).held
    assert tab.do("give", item=2, new=[""]).singers() == [A, B, "singer3", B]
    assert tab.do("give", turn=-1, new=["Bo"]).turns()[-1][2] == "Bo"
    assert tab.singers()[1] == B


def test_two_voices_merge_however_unlike_they_are_and_separate_again(out, open_tab):
    tab = open_tab(out)
    with pytest.raises(UserError, match="nobody is called sing"):
        tab.do("merge", turn=0, new=["sing"])
    assert tab.do("merge", turn=-1, known=[A]).singers() == [A] * 4
    assert not corrections_in(out).turns
    assert tab.do("name", turn=0, new=["Ana"]).singers() == ["Ana"] * 4
    (merged,) = tab.view["merges"]
    assert merged["name"] == B
    assert tab.do("separate", singer=merged["id"]).singers() == ["Ana", B] * 2


def test_marks_and_edges_change_the_turns(out, open_tab):
    tab = open_tab(out).do("mark", on="segment", span=[11, 20], text="speech")
    assert tab.singers()[1] == ""
    assert tab.do("mark", item=0, text="group").singers()[0] == "group1"
    assert tab.do("give", turn=0, new=[""]).singers()[0] == "group2"
    assert tab.do("mark", item=0, text="solo").singers()[0] == tab.singers()[2]
    start, end, singer = tab.turns()[-1]
    end = round(end - 1, 3)
    assert tab.do("move", turn=-1, to=[start, end]).turns()[-1] == (start, end, singer)
    tab.do("mark", turn=-1, text="instrument")
    assert (start, end) in [turn[:2] for turn in tab.view["sounds"][-1]["turns"]]
    with pytest.raises(UserError, match="within the recording"):
        tab.do("mark", on="segment", span=[40, 400], text="solo")


def test_only_confirming_confirms_and_it_can_be_withdrawn(out, open_tab):
    def checked():
        return [turn[3] for turn in tab.view["singers"][0]["turns"]].count("checked")

    tab = open_tab(out)
    start, end, _ = tab.turns()[0]
    tab.do("move", turn=0, to=[start + 1, end])
    assert (checked(), tab.turns()[0][0]) == (0, round(start + 1, 3))
    tab.do("confirm", turn=0)
    assert checked() == 1
    tab.do("withdraw", turn=0)
    assert (checked(), tab.turns()[0][0]) == (0, round(start + 1, 3))

    other = open_tab(tab, "two")
    start, end = other.items("start", "end")[0]
    other.do("move", item=0, to=[start, end + 1])
    with Project(out).reading() as workspace:
        (moved,) = workspace.store.decisions.corrections("two").items
    assert (moved.fixed_start, moved.fixed_end, moved.confirmed) == (False, True, False)


def test_items_are_edited_and_undone_one_by_one(out, open_tab, table):
    tab = open_tab(out)
    found = tab.view["items"]
    tab.do("title", item=0, text="Ma mie").do("move", item=0, to=[0, 8]).do("split", to=[4, 4])
    tab.do("join", item=2).do("drop", item=3).do("add", on="segment", span=[44, 47])
    tab.do("confirm", item=0).session.close()
    rows = [row for row in table(out / "items.csv") if row["recording"] == "one"]
    assert [(row["title"], row["confirmed"]) for row in rows[:2]] == [("Ma mie", "yes"), ("", "")]
    assert [round(float(row["end"])) for row in rows] == [4, 8, 31, 47]
    tab = open_tab(out)
    for _ in range(7):
        tab.do("undo")
    assert tab.view["items"] == found
    with pytest.raises(UserError, match="nothing to undo"):
        tab.do("undo")
    assert tab.do("redo").items("title")[0] == ("Ma mie",)


def test_tabs_and_commands_share_one_history(out, open_tab):
    tab = open_tab(out).do("title", item=0, text="Mine")
    other = open_tab(tab, "two")
    found = other.view["items"]
    other.do("drop", item=0)
    with pytest.raises(StaleError):  # It has not seen the step that it would undo.
        tab.do("undo")
    tab = open_tab(tab).do("undo")
    assert tab.changes == ["two.wav has changed."]
    assert open_tab(tab, "two").view["items"] == found
    assert Project(out).undo().description == "changing the title of item 1"
    assert open_tab(tab).do("redo").items("title")[0] == ("Mine",)
    Project(out).edit([SetItem("one", Project(out).result("one").items[0].id, title="Script")])
    assert open_tab(tab).do("undo").items("title")[0] == ("Mine",)


@pytest.mark.parametrize("options", [{"num_singers": 3}, {"method": "paper", "formats": ["csv"]}])
def test_the_page_shows_what_the_same_command_gives(out, diarize, open_tab, on_disk, options):
    tab = open_tab(diarize(out, **options))
    tab.do("name", turn=0, new=["Ana"]).do("mark", on="segment", span=[13, 15], text="speech")
    tab.do("give", turn=-1, known=["Ana"]).session.close()
    written = {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}
    del written["decisions.json"]
    assert on_disk(out) == tab.turns()
    shutil.rmtree(out / "cache")
    diarize(out, **options)
    assert {name: (out / name).read_bytes() for name in written} == written


def test_a_stale_tab_is_refused_and_a_spreadsheets_edit_is_kept(out, open_tab, table):
    first = open_tab(out)
    second = open_tab(first)
    first.do("title", item=0, text="First")
    with pytest.raises(StaleError):
        second.do("title", item=0, text="Second")
    text = (out / "items.csv").read_text("utf-8")
    (out / "items.csv").write_text(text.replace(f"solo,{B},", f"solo,{B},Typed", 1), "utf-8")
    with pytest.raises(StaleError):
        first.do("drop", item=1)
    with pytest.raises(StaleError):
        first.do("undo")
    first.session.close()
    assert [row["title"] for row in table(out / "items.csv")][:2] == ["First", "Typed"]
    assert open_tab(out).do("undo").items("title")[:2] == [("First",), ("",)]


def test_the_files_follow_with_the_settings_of_a_command_in_between(
    out, diarize, open_tab, on_disk
):
    tab = open_tab(out).do("title", item=0, text="First")
    diarize(out, num_singers=1)
    tab.session.close()
    assert len({name for *_, name in on_disk(out)}) == 1


def test_answers_split_and_merge_voices_as_the_command_does(out, diarize, open_tab, on_disk):
    tab = open_tab(diarize(out, num_singers=1))
    first, second = (voice["span"] for voice in tab.session.question("one")["voices"])
    assert (first.start + second.start) // 12 % 2 == 1  # One song of each voice.
    tab.do("answer", text="different", span=first, to=second)
    tab.session.close()
    assert sorted(tab.singers()[:2]) == [A, B]
    assert tab.singers()[:2] == tab.singers()[2:]
    assert tab.session.question("one") is None
    shutil.rmtree(out / "cache")
    assert on_disk(diarize(out, num_singers=1)) == tab.turns()


def test_a_question_spans_a_collection(out, diarize, open_tab):
    tab = open_tab(diarize(out, link=True), "two")
    assert tab.session.question("two") is None
    tab.do("give", turn=1, new=[""])
    asked = tab.session.question("two")
    assert asked["elsewhere"] == "one"
    here, there = asked["voices"]
    assert (here["name"], there["name"], there["file"]) == ("singer3", A, "one.wav")
    assert (here["span"].start // 12, there["span"].start // 12 % 2) == (1, 0)
    pair = {"span": here["span"], "to": there["span"], "elsewhere": "one"}
    assert tab.do("answer", text="unsure", **pair).session.question("two") is None
    assert tab.do("undo").do("answer", text="same", **pair).singers()[:2] == [B, A]


def test_without_its_recording_an_edit_is_still_saved(tapes, diarize, open_tab, tmp_path):
    audio = shutil.copy(tapes / "two.wav", tmp_path / "one.wav")
    tab = open_tab(diarize(tmp_path / "moved", data=audio))
    audio.unlink()
    shutil.rmtree(tmp_path / "moved/cache")
    for _ in range(2):
        assert "cannot be relabelled" in tab.do("mark", turn=0, text="speech").notes[0]
    assert corrections_in(tmp_path / "moved").turns


def test_a_linked_singer_is_named_merged_and_split_everywhere(
    out, diarize, open_tab, on_disk, table
):
    tab = open_tab(diarize(out, link=True))
    assert open_tab(tab, "two").singers()[:2] == [B, A]
    tab.do("name", turn=0, new=["Ana"])
    assert tab.changes == [
        "0:14 of singer1 is now Ana.",
        "In two.wav, 0:07 of singer1 is now Ana.",
    ]
    assert open_tab(tab, "two").singers()[:2] == [B, "Ana"]
    assert tab.do("merge", turn=0, known=[B]).singers() == ["Ana"] * 4
    assert tab.do("undo").singers() == ["Ana", B] * 2
    tab.do("answer", text="different", span=[13, 18], to=[1, 6], elsewhere="two")
    assert tab.singers() == ["Ana", "singer3"] * 2
    assert tab.do("undo").singers() == ["Ana", B] * 2
    tab.do("give", item=3, new=[""]).session.close()
    assert tab.singers() == ["Ana", B, "Ana", "singer4"]
    assert on_disk(out) == tab.turns()
    assert {name for *_, name in on_disk(out, "two")} == {"Ana", B}
    assert table(out / "singers.csv")[0]["name"] == "Ana"


@pytest.mark.parametrize("link", [False, True])
def test_a_soloist_does_not_merge_with_a_group(out, diarize, open_tab, link):
    tab = open_tab(diarize(out, link=link)).do("name", turn=0, new=["Ana"])
    group = tab.do("mark", item=1, text="group").singers()[1]
    with pytest.raises(UserError, match="cannot be merged with a group"):
        tab.do("merge", turn=0, known=[group])


def test_a_recipes_results_are_found_and_follow(tapes, open_tab, on_disk, tmp_path, pysnid):
    exp, data, features = tmp_path / "exp/default", tmp_path / "data/recordings", tmp_path / "f"
    cache = {"analysis_cache": tmp_path / "analyses"}

    def step(name, out, **given):
        words = (f"{k}={v}" for k, v in ({"data": data, "out": out} | given).items())
        pysnid("step", "run", name, *words)
        return out

    step("prepare_recordings", data.parent, data=tapes)
    step("make_features", features, task="diarization", link="true", **cache)
    last = step("detect_singing", exp / "sounds", features=features)
    last = step("segment_dcap", exp / "dcap", features=features, answers=last)
    last = step("cluster_singers", exp / "singers", features=features, answers=last, num_singers=1)
    last = step("link_singers", exp / "linked", answers=last, **cache)
    step("write_results", exp / "results", answers=last, **cache)
    tab = open_tab(tmp_path).do("name", turn=0, new=["Ana"])
    tab.do("mark", turn=1, text="speech").session.close()
    assert tab.singers() == ["Ana", "", "Ana", "Ana"]
    assert on_disk(exp / "results") == tab.turns()
    assert "Ana" in (exp / "linked/singers.csv").read_text("utf-8")


def test_other_folders_are_refused_with_a_remedy(out, tapes):
    with pytest.raises(UserError, match="not a folder that diarize"):
        Library.of_project(tapes)
    with pytest.raises(UserError, match="leave out --enroll"):
        Library.of_project(out, model=out.with_name("friends"))


def test_dragging_over_a_neighbour_names_it(out, open_tab):
    tab = open_tab(out).do("title", item=1, text="Zwei").do("move", item=0, to=[0, 14])
    assert tab.changes == ["Item 1 now ends at 0:14.", "“Zwei” now starts at 0:14."]
    with pytest.raises(UserError, match="cover the whole item that starts at 0:14"):
        tab.do("move", item=0, to=[0, 21])


def test_colours_progress_and_place_last_through_names_and_restarts(out, open_tab):
    def colours(tab):
        return {lane["singer"]: lane["colour"] for lane in tab.view["singers"]}

    def listed(tab):
        rows = tab.session.overview()["recordings"]
        return [(round(row["checked"], 1), row["isFinished"]) for row in rows]

    tab = open_tab(out)
    before = colours(tab)
    assert len(set(before.values())) == 2
    assert listed(tab) == [(0, False), (0, False)]
    assert colours(tab.do("name", turn=-1, new=["Aaron"])) == before
    tab.do("confirm", item=1).do("mark", item=0, text="speech")
    open_tab(tab, "two").do("finish")
    tab.session.note_place("one", 13.5)
    tab.session.close()

    tab = open_tab(out)
    assert colours(tab) == before
    assert listed(tab) == [(0.3, False), (0, True)]
    assert (tab.view["place"], tab.session.overview()["last"]) == (13.5, "one")


def test_a_moved_recording_is_located_by_its_sound(tapes, diarize, open_tab, tmp_path):
    audio = shutil.copy(tapes / "two.wav", tmp_path / "one.wav")
    project = diarize(tmp_path / "project", data=audio)
    (tmp_path / "disk").mkdir()
    audio.rename(tmp_path / "disk/renamed.wav")
    tab = open_tab(project).do("name", turn=0, new=["Ana"])
    assert tab.view["missing"] == [str(audio)]
    with pytest.raises(UserError, match="does not have the missing recording"):
        tab.session.chores.locate(str(tapes / "one.wav")).wait()
    assert tab.session.chores.locate(str(tmp_path / "disk")).wait() == ["one.wav"]
    (row,) = tab.session.overview()["recordings"]
    tab = open_tab(tab, row["key"])
    assert (tab.view["missing"], tab.singers()[0]) == ([], "Ana")


def test_an_action_on_a_person_who_has_changed_is_refused(out, open_tab):
    tab = open_tab(out).do("name", turn=0, new=["Ann"]).do("name", turn=-1, new=["Bo"])
    session, ann, bo = tab.session, tab.id_of("Ann"), tab.id_of("Bo")
    shown = [{"singer": id_, "version": session.person(id_)["version"]} for id_ in (ann, bo)]
    session.edit(read_action({"verb": "merge", "singers": [ann], **shown[1]}))
    for person in shown:
        for action in ({"verb": "name", "text": "Cy"}, {"verb": "split", "elsewhere": "one"}):
            with pytest.raises(StaleError):
                session.edit(read_action(action | person))
        with pytest.raises(StaleError):
            session.chores.forgetting(**person)
    with pytest.raises(UserError, match="changed elsewhere"):
        session.chores.forget(**shown[1]).wait()
    assert tab.reload().singers() == ["Ann"] * 4
    session.edit(
        read_action({"verb": "separate", "singer": bo, "version": session.person(ann)["version"]})
    )
    assert tab.reload().singers() == ["Ann", "Bo"] * 2


@pytest.mark.parametrize(
    ("name", "content", "list_of", "advice"),
    [
        ("notes.txt", b"Ma mie\nZwei\n", None, "What the list has"),
        ("box.txt", b"Ma mie\nZwei\n", "tracks", "The recording that it is about"),
        ("box.csv", b"recording,title\nthree,Zwei\n", None, "add that recording first"),
        ("box.docx", b"PK\x03\x04\xff\xfe\x00", None, "save it as plain text"),
        ("queue.txt", b"RIFF\xff\xfe\x00", "order", "save it as plain text"),
    ],
)
def test_a_refused_list_gets_advice_that_fits_the_page(out, name, content, list_of, advice):
    (out / "lists").mkdir()
    (path := out / "lists" / name).write_bytes(content)
    with pytest.raises(UserError) as refusal:
        read_running_order(path) if list_of == "order" else Project(out).correct(
            path, list_of=list_of
        )
    message = for_page(str(refusal.value), out)
    assert (message.startswith(name), advice in message, "--" in message) == (True, True, False)


def test_an_import_tells_only_the_titles_that_the_items_have(out, open_tab):
    open_tab(out).do("title", item=1, text="Mine")
    (out / "lists").mkdir()
    (out / "lists/box.csv").write_text("start,title\n0,Eins\n12,Zwei\n")
    notes = Tasks(out, lambda _: None, Event()).take_list(str(out / "lists/box.csv"), "one", None)
    assert "item 2 at 0:12 (solo): Mine" in notes
    assert [note for note in notes if "Zwei" in note] == [
        "line 3: in one, item 2 keeps your title 'Mine', although the list has 'Zwei'"
    ]


def test_people_are_split_offered_again_rejected_and_merged(out, diarize, open_tab):
    def everyone():
        return [(person["name"], person["recordings"]) for person in session.people()["people"]]

    def do(verb, **sent):
        shown = {"singer": ana, "version": session.person(ana)["version"]}
        return session.edit(read_action({"verb": verb, **shown, **sent}))

    tab = open_tab(diarize(out, link=True))
    session, ana = tab.session, tab.id_of(A)
    do("name", text="Ana")
    assert everyone() == [("Ana", 2), (B, 2)]
    assert [len(each["songs"]) for each in session.person(ana)["recordings"]] == [2, 1]
    do("split", elsewhere="two")
    assert everyone() == [("Ana", 1), (B, 2), ("singer3", 1)]
    likeliest = session.person(ana)["candidates"][0]
    assert (likeliest["singer"], likeliest["key"]) == ("singer3", "two")
    do("reject", singers=[likeliest["singer_id"]])
    assert "singer3" not in [hit["singer"] for hit in session.person(ana)["candidates"]]
    tab.reload().do("undo")
    do("merge", singer=likeliest["singer_id"], singers=[ana])
    assert everyone() == [("Ana", 2), (B, 2)]
