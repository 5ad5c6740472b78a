"""The application in Chromium and in Firefox, down to the files on disk."""

import re
import zipfile

import pytest
from driving import LAPTOP, Page, open_driver
from selenium.webdriver import Keys

from pysnid.edits import SetItem
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.model import load_model
from pysnid.project.project import Project
from pysnid.simulate.voices import make_voices, sing

NAME = "<img src=x> مريم"
ENTER = Keys.ENTER
JARGON = re.compile(r"\b(turns?|items?|enroll?(ed|ment)?|models?)\b", re.IGNORECASE)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request, downloads):
    with open_driver(request.param, downloads) as driver:
        yield driver


@pytest.fixture
def visit(serve, driver):
    """Fails on any error in a script. The pages' policy forbids a request to anywhere else."""
    faults = []
    handler = driver.script.add_javascript_error_handler(lambda error: faults.append(error.text))

    def visit(folder, place=""):
        page = Page(driver)
        page.resize(LAPTOP)
        driver.get(serve(folder) + place)
        page.find(".singer .mark" if place.startswith("#edit") else "h1")
        return page

    yield visit
    driver.script.remove_javascript_error_handler(handler)
    driver.get("about:blank")
    assert faults == []


def downloaded(page, downloads):
    """Give the files of the zip file that the browser saves."""
    whole = page.wait(
        lambda: [path for path in downloads.glob("*.zip") if zipfile.is_zipfile(path)]
    )
    with zipfile.ZipFile(whole[0]) as archive:
        files = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    whole[0].unlink()
    return files


def point(page, seconds, selector, index=0):
    """Find a time of the first tape, at the height of an element."""
    sheet, box = page.box(page.find("#ruler")), page.box(page.find(selector, index=index))
    return sheet["x"] + sheet["width"] * seconds / 48, box["y"] + box["height"] * 0.7


def edges(folder, recording="one"):
    return [
        (round(item.start), round(item.end)) for item in Project(folder).result(recording).items
    ]


def test_an_archivist_goes_from_tapes_to_a_catalogue(tapes, visit, downloads, tmp_path):
    (tmp_path / "bad.wav").write_text("not sound")
    (tmp_path / "box.csv").write_text("recording,place\none,Upper village\n")
    page = visit(tmp_path / "projects")
    page.click("#new-archive")
    page.press_to_leave("Tapes & co #1" + ENTER)
    page.choose_files("Choose files", tapes / "one.wav", tapes / "two.wav", tmp_path / "bad.wav")
    page.find("[role=alert]", "bad.wav")
    page.find("#recordings a", "two.wav")
    page.wait(lambda: not page.texts(".job"))
    assert page.unnamed_controls() == []

    page.click("#recordings a", "one.wav")
    page.click("#lane-names button", "singer1")
    assert page.unnamed_controls() == []
    assert "In two.wav, 0:07 of singer1 is now <img" in page.press(NAME + ENTER)
    page.click("#contents .editable", "Add a title")
    page.press("Ma mie" + ENTER)
    assert page.texts("img:not(#tiles img)") == []
    assert page.unnamed_controls() == []
    page.click("button", "Mark as finished")
    page.click("nav a", "Recordings")
    page.find("#recordings td", "Finished")
    assert page.texts("td.checked") == ["Finished", "Not begun"]

    page.click("nav a", "People")
    page.find("#person h2", NAME)
    assert page.texts("#person h3")[-2:] == ["one.wav", "two.wav"]
    assert page.unnamed_controls() == []
    write_wav(tmp_path / "clip.wav", sing(make_voices(2)[0], 7, seed=99))
    page.choose_files("Find the voice", tmp_path / "clip.wav")
    page.find("dialog tr")
    assert NAME in page.texts("dialog tr")[0]
    page.press(Keys.ESCAPE)
    page.click("#people a", "singer2")
    page.find("#person h2", "singer2")
    page.click("button", "Forget…")
    page.click("dialog button", "Forget for good")
    page.find("body:not(:has(dialog)) #news", "has been forgotten")

    page.click("nav a", "Hand over")
    assert page.unnamed_controls() == []
    page.choose_files("Choose a list", tmp_path / "box.csv")
    page.find("dialog h2", "box.csv has been taken in")
    page.press(Keys.ESCAPE)
    page.click("label", "ELAN")
    page.click("button", "Download the catalogue")
    files = downloaded(page, downloads)
    for text in (NAME, "Ma mie", "restricted"):
        assert text in files["items.csv"].decode()
    assert "Upper village" in files["recordings.csv"].decode()
    assert {"one.eaf", "two.eaf"} <= {name.rpartition("/")[2] for name in files}


def test_a_host_goes_from_a_night_to_tracks(tapes, visit, downloads, tmp_path):
    page, seen = visit(tmp_path / "projects"), []

    def look():
        seen.extend(page.texts("body"))
        script = (
            "return [...document.querySelectorAll('*')].map((e) => `${e.title} ${e.ariaLabel}`)"
        )
        seen.extend(page.run(script))

    page.click("#new-night")
    page.press_to_leave("Friday" + ENTER)
    page.click("button", "Choose a folder")
    page.find("dialog .row button", "Home")
    page.find("dialog input").clear()
    page.find("dialog input").send_keys(str(tapes))
    page.click("dialog button", "Open")
    page.click("dialog .file", "one.wav")
    page.find(".singer .mark")
    page.wait(lambda: not page.texts(".job"))
    while page.texts("#contents tr"):
        page.click("#contents .play")
        page.press("d")
    look()

    for start, name in ((24, "Anna"), (12, "Ann")):
        page.drag(point(page, start, "#tiles"), point(page, start + 7, "#tiles"))
        page.press("a", "r", name + ENTER)
    page.drag(point(page, 0.5, "#tiles"), point(page, 7, "#tiles"))
    page.press("a", "g")
    page.click("dialog label", "Anna")
    page.click("dialog label", "Ann")
    look()
    page.click("dialog button", "Make it a duet")
    for key in "h?":
        page.press(key)
        look()
        page.press(Keys.ESCAPE)

    page.click("nav a", "People")
    write_wav(tmp_path / "Cy.wav", sing(make_voices(3)[2], 12, seed=1))
    write_wav(tmp_path / "Di.wav", 0 * Audio(tmp_path / "Cy.wav").read())
    page.choose_files("Learn from voice memos", tmp_path / "Cy.wav", tmp_path / "Di.wav")
    page.click("dialog button", "Learn")
    page.find("dialog h3", "Skipped")
    assert [line[:2] for line in page.texts("dialog li")] == ["Cy", "Di"]
    look()
    page.press(Keys.ESCAPE)
    page.click("button", "Learn from confirmed songs")
    page.find("dialog li", "Anna, from 1 song")
    look()
    page.press(Keys.ESCAPE)
    assert sorted(load_model(tmp_path / "projects/friends").singers) == ["Ann", "Anna", "Cy"]

    page.click("nav a", "Hand over")
    page.click("button", "Download the tracks")
    files = downloaded(page, downloads)
    look()
    assert sorted(name for name in files if name.endswith(".m4a")) == [
        "01 Anna & Ann - Song 1.m4a",
        "02 Ann - Song 2.m4a",
        "03 Anna - Song 3.m4a",
    ]
    assert "report.html" in files
    assert JARGON.findall(" ".join(seen)) == []


def test_the_choice_stays_while_the_sound_goes_on(out, visit):
    page = visit(out, "#edit/one")
    page.press("k")
    page.click("button", "Pause")
    slider = page.box(page.find("[type=range]"))
    page.drag(*[(slider["x"] + slider["width"] * 14 / 48, slider["y"] + 5)] * 2)
    playhead = round(float(page.find("[type=range]").get_property("value")))
    assert "Item 2 now starts" in page.press(".")
    assert edges(out)[:2] == [(0, playhead), (playhead, 19)]

    page.click("#inspector .editable", "Type the end")
    page.press("0:75" + ENTER)
    page.find("dialog [role=alert]", "such as 2:03")
    page.find("dialog input").clear()
    page.find("dialog input").send_keys("0:08,2" + ENTER)
    page.find("#news", "The end is moved to 0:08.2")
    assert edges(out)[0] == (0, 8)


def test_bars_and_their_edges_are_dragged(out, visit):
    page = visit(out, "#edit/one")
    page.drag(point(page, 19.35, ".items .mark"), point(page, 22, ".items .mark"))
    assert edges(out)[1] == (12, 22)
    page.drag(point(page, 27, ".items .mark"), point(page, 29, ".items .mark"))
    assert edges(out)[2] == (26, 33)
    news = page.drag(point(page, 39, ".singer .mark", -1), point(page, 39, ".singer .mark"))
    assert news.startswith("This is given to singer1")
    page.press("h")
    page.click("dialog li button", "Undo", index=-1)
    page.wait(lambda: page.texts("dialog li button") == ["Redo"] * 3)
    assert edges(out) == [(0, 7), (12, 19), (24, 31), (36, 43)]


def test_a_double_click_is_one_action(out, diarize, visit):
    page = visit(diarize(out, num_singers=1), "#edit/one")
    page.press("k")
    page.double_click("button", "Join with")
    assert len(edges(out)) == 3
    page.press("q")
    page.find(".voices .swatch", "singer1")
    page.double_click("dialog button", "Not sure")
    page.find("dialog button", "Undo")
    assert len(Project(out).history()[0]) == 2


def test_a_name_in_use_is_a_question_and_a_refusal_keeps_the_text(out, visit):
    page = visit(out, "#edit/one")
    page.press("k", "r", "Ana" + ENTER, "k", "r", "ana" + ENTER)
    page.click("dialog button", "Another person")
    assert page.texts("#lane-names .singer") == ["Ana", "ana"]
    page.press("z", "r", "ANA" + ENTER)
    page.click("dialog button", "The same person")
    assert page.texts("#lane-names .singer") == ["Ana"]

    page.press("t", "Mine")
    Project(out).edit([SetItem("one", Project(out).result("one").items[1].id, title="Theirs")])
    page.press(ENTER)
    page.find("dialog [role=alert]", "nothing was done")
    assert page.find("dialog input").get_property("value") == "Mine"
    page.press(ENTER)
    assert Project(out).result("one").items[1].title == "Mine"


def test_nothing_covers_the_timeline_on_a_small_screen(out, visit):
    page = visit(out, "#edit/one")
    page.press("k")
    for size in (LAPTOP, {"width": 1024, "height": 640}):
        page.resize(size)
        lane, footer = page.box(page.find(".singer .mark", index=-1)), page.box(page.find("footer"))
        assert lane["bottom"] < page.box(page.find("#stage"))["bottom"] < footer["top"]
    page.resize({"width": 390, "height": 700})
    assert page.run("return document.querySelector('main').scrollWidth") <= 390
