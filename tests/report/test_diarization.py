import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pysnid.items.item import Item, Kind
from pysnid.report.diarization import write_diarization_report
from pysnid.report.media import media_folder, write_media
from pysnid.report.results import Recording
from pysnid.timeline import Sound, Span, Turn

TURNS = [
    Turn(0, 8, "speech", Sound.SPEECH),
    Turn(10.25, 30, "a", name="Ana", confidence=0.9),
    Turn(30, 60, "b", confidence=0.2, checked=True),
    Turn(70.5, 90, "a", name="Ana", confidence=0.3),
    Turn(100, 110, "b", confidence=0.6),
]
TAPE = Recording("tape", "Tape 1.wav", 120, TURNS, votes={30.0: 40, 70.5: 20})


@pytest.fixture(scope="module")
def media(hum, tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    write_media(hum.blocks(), folder)
    return folder


@pytest.fixture
def show(visit, media, tmp_path):
    def show(*recordings, **options):
        for recording in recordings:
            shutil.copytree(media, media_folder(tmp_path / "out", recording.id))
        write_diarization_report(recordings, tmp_path / "out", **options)
        page = visit(tmp_path / "out")
        page.wait_for_function("player.readyState > 0")
        return page

    return show


def started_at(page, action):
    """Where the audio starts after an action, once it has really played on from there."""
    page.evaluate("""() => {
        player.pause();
        window.start = null;
        // This runs last in the same event, so a busy machine cannot read the time late.
        window.onclick = window.onkeydown = () => (window.start = player.currentTime);
    }""")
    action()
    page.wait_for_function("!player.paused && !player.seeking && player.currentTime > start")
    return pytest.approx(page.evaluate("start"), abs=0.001)


def cells(page, selector):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"{selector} tr").all()]


def test_the_contents_play_from_an_items_start(show, awkward_names):
    items = [Item(0, 8, kind=Kind.SPEECH), Item(10.25, 60, ("Ana",), awkward_names[0])]
    page = show(replace(TAPE, items=items))
    assert cells(page, "#items")[1] == ["2", "0:10", f"{awkward_names[0]} · Ana · solo", "0:50"]
    for key, start in (("k", 0), ("k", 10.25), ("j", 0)):
        assert started_at(page, partial(page.keyboard.press, key)) == start
    assert started_at(page, page.locator("#items tr").last.click) == 10.25


def test_clicking_a_turn_plays_from_its_start(show):
    page = show(TAPE)
    marks = page.locator(".singer .mark")
    assert [started_at(page, mark.click) for mark in marks.all()] == [10.25, 70.5, 30, 100]
    assert page.inner_text("#status") == "b · 1:40.0 to 1:50.0 · 60 % sure"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [2048] * 2
    assert page.locator(".synthetic").count() == 0


def test_the_lists_give_time_sung_and_the_least_certain_turns_first(show):
    page = show(TAPE, synthetic=True)
    assert cells(page, "#time-sung") == [
        ["b", "", "0:40", "2 turns"],
        ["Ana", "", "0:39", "2 turns"],
    ]
    trust = [row[-1] for row in cells(page, "#queue")]
    assert trust == ["30 % sure", "60 % sure", "90 % sure", "checked"]
    assert started_at(page, page.locator("#queue button").first.click) == 70.5
    assert page.locator("#lanes .unsure").count() == 1
    heights = [mark.bounding_box()["height"] for mark in page.locator(".votes .mark").all()]
    assert heights[0] == 2 * heights[1]
    assert page.get_by_text("Synthetic audio").is_visible()


def test_the_keyboard_reaches_every_turn(show):
    page = show(TAPE)
    for key, start in [("ArrowRight", 10.25), ("ArrowRight", 30), ("ArrowLeft", 10.25)]:
        assert started_at(page, lambda key=key: page.keyboard.press(key)) == start
    page.keyboard.press("Space")
    assert page.evaluate("player.paused")
    # The list resumes where it was left, whatever has been heard since.
    for key, start in [("u", 70.5), ("ArrowLeft", 30), ("u", 100)]:
        assert started_at(page, lambda key=key: page.keyboard.press(key)) == start


def test_zooming_keeps_turns_and_sound_in_line(show):
    page = show(TAPE)
    page.locator("#queue button").first.click()
    page.keyboard.press("Space")
    width = page.locator(".current").bounding_box()["width"]
    page.keyboard.type("++")
    box = page.locator(".current").bounding_box()
    assert box["width"] == pytest.approx(4 * width, abs=1)
    above = page.locator("#tiles").bounding_box()["y"] + 20
    started_at(page, partial(page.mouse.click, box["x"] + box["width"] / 19.5, above))
    assert page.evaluate("start") == pytest.approx(71.5, abs=0.05)
    page.keyboard.press("0")
    assert page.evaluate("scroller.scrollWidth === scroller.clientWidth")


def test_errors_are_marked_by_kind_and_recordings_sort_by_der(show):
    reference = [Turn(0, 50, "x"), Turn(50, 100, "y")]
    wrong = [Turn(10, 70, "a"), Turn(70, 105, "b")]
    right = Recording("right", "right", 120, reference, reference=reference, scored=[Span(0, 110)])
    page = show(right, TAPE, replace(right, id="Wrong 1", name="wrong", turns=wrong))
    assert "DER 17.5 %" in page.inner_text(".summary")
    page.get_by_role("button", name="DER").click()
    assert [row[-1] for row in cells(page, "#recordings tbody")] == ["35.0", "0.0", "–"]  # noqa: RUF001
    page.keyboard.press("p")
    page.wait_for_selector("#name:text('wrong')")
    assert (
        page.inner_text("#score") == "DER 35.0 % (missed 10.0, false alarm 5.0, wrong singer 20.0)"
    )
    assert [mark.get_attribute("title") for mark in page.locator(".error .mark").all()] == [
        "Missed · 0:00.0 to 0:10.0",
        "False alarm · 1:40.0 to 1:45.0",
        "Wrong singer · 0:50.0 to 1:10.0",
        "Not scored · 1:50.0 to 2:00.0",
    ]
    for key, start in (("e", 0), ("e", 50), ("e", 100), ("Shift+E", 50)):
        assert started_at(page, partial(page.keyboard.press, key)) == start
    assert started_at(page, page.locator(".true .mark").last.click) == 50


def test_labels_stay_text(show, awkward_names):
    turns = [Turn(k, k + 1, f"s{k}", name=name) for k, name in enumerate(awkward_names)]
    page = show(*(Recording(name, name, 120, turns) for name in awkward_names))
    assert page.locator("#lane-names .singer").all_inner_texts() == awkward_names
    assert page.locator("#recordings a").all_inner_texts() == awkward_names
    assert page.inner_text("#name") == awkward_names[0]
    assert page.locator("b, img:not(#tiles img)").count() == 0


def test_a_recording_without_singing_says_so(show):
    page = show(Recording("talk", "talk.wav", 120, []))
    page.keyboard.type("u+-np")
    page.keyboard.press("ArrowRight")
    assert page.get_by_text("No singing was found").is_visible()


def test_a_day_of_turns_is_painted_until_it_is_zoomed(show):
    turns = [Turn(t, t + 1.5, "a", confidence=0.9) for t in range(0, 80_000, 2)]
    turns[30_000] = replace(turns[30_000], confidence=0.1)
    page = show(Recording("day", "day.wav", 80_000, turns))
    assert page.locator("#lanes *").count() < 10
    page.click("#lanes canvas")
    assert page.inner_text("#status").startswith("a · 11:0")  # The middle.
    page.evaluate("timeline.reveal(queue[0]), timeline.select(queue[0])")  # The audio is shorter.
    assert page.locator(".current").get_attribute("title").startswith("a · 16:40:00.0")
    box = page.locator(".current").bounding_box()
    assert 0 < box["x"] < page.viewport_size["width"]
    assert box["width"] > 20


def test_a_page_sent_without_its_folder_says_what_is_missing(visit, tmp_path):
    write_diarization_report([TAPE], tmp_path / "out")
    shutil.rmtree(tmp_path / "out" / "report")
    assert visit(tmp_path / "out").get_by_text("needs the folder").is_visible()
    visit.faults.clear()


def test_the_status_follows_the_sound_and_a_recording_keeps_what_was_heard(show):
    page = show(TAPE, replace(TAPE, id="other", name="other"))
    assert "pysnid review" in page.inner_text("header")
    page.keyboard.press("u")
    page.evaluate("playFrom(29.8)")
    page.wait_for_selector("#status:has-text('b · 0:30.0')")
    page.keyboard.press("n")
    page.wait_for_selector("#name:text('other')")
    assert page.locator("#queue .heard").count() == 0
    page.keyboard.press("p")
    page.wait_for_selector("#queue .heard:has-text('0:10.3')")
    page.wait_for_function("player.readyState > 0")
    assert started_at(page, partial(page.keyboard.press, "u")) == 100


def test_the_chosen_rows_stay_clear_of_the_player_on_a_small_laptop(show):
    page = show(*(replace(TAPE, id=f"t{n}", name=f"t{n}") for n in range(20)))
    page.set_viewport_size({"width": 1280, "height": 560})
    page.evaluate("location.hash = 't19'")
    page.wait_for_selector("#name:text('t19')")
    page.keyboard.type("uuuu")
    for row in page.locator("tr[aria-current]").all():
        box = row.bounding_box()
        assert 0 <= box["y"] <= page.locator("footer").bounding_box()["y"] - box["height"] + 1


def test_a_recording_whose_files_are_gone_leaves_nothing_to_play(show, visit, tmp_path):
    page = show(TAPE, replace(TAPE, id="gone"))
    shutil.rmtree(next(tmp_path.glob("*/report/gone")))
    page.keyboard.press("n")
    page.wait_for_selector("#status:has-text('Cannot read')")
    for key in ("Space", "ArrowRight", "k", "u"):
        page.keyboard.press(key)
    assert page.evaluate("player.paused && !player.src")
    assert all("ERR_FILE_NOT_FOUND" in fault for fault in visit.faults)
    visit.faults.clear()


def test_a_server_without_ranges_still_plays_the_right_place(browser, media, tmp_path):
    shutil.copytree(media, media_folder(tmp_path, TAPE.id))
    write_diarization_report([TAPE], tmp_path)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/report.html")
        page.keyboard.press("u")
        page.wait_for_function("player.played.length")
        assert page.evaluate("player.played.start(0)") == pytest.approx(70.5, abs=0.1)
        server.shutdown()


def test_a_linked_singer_keeps_their_colour_and_a_long_name_is_whole(show):
    long = "Maria da Conceição Albuquerque de Vasconcelos, the "
    names = {"a": f"{long}elder", "b": f"{long}younger", "c": "مريم"}

    def tape(labels):
        turns = [Turn(9 * k, 9 * k + 5, own, name=names[own]) for k, own in enumerate(labels)]
        return Recording(labels, labels, 120, turns)

    page = show(tape("ab"), tape("cb"), linked=True)
    colours = "Object.fromEntries(timeline.lanes.map((lane) => [lane.name, lane.colour]))"
    first = page.evaluate(colours)
    for name, lane in zip(
        *(page.locator(f"{at} .lane").all() for at in (".names", ".sheet")), strict=True
    ):
        assert name.evaluate(
            "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
        )
        middles = [
            box["y"] + box["height"] / 2 for box in (name.bounding_box(), lane.bounding_box())
        ]
        assert middles[0] == pytest.approx(middles[1], abs=1)
    page.keyboard.press("n")
    page.wait_for_selector("#name:text('cb')")
    second = page.evaluate(colours)
    assert second[names["b"]] == first[names["b"]] != second[names["c"]]
    page.keyboard.press("ArrowRight")
    name, times = (part.bounding_box()["x"] for part in page.locator("#status bdi").all())
    assert name < times
