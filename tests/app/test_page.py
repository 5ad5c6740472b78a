"""The page in Chromium, down to the files on disk."""

import pytest

NAME = "<img src=x> مريم"


@pytest.fixture
def visit(serve, browser):
    """Fails on any error, breach of the page's policy, or outside request."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(90_000)

        def visit(folder):
            address, page = serve(folder), context.new_page()
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on(
                "request", lambda r: r.url.startswith((address, "data:")) or faults.append(r.url)
            )
            page.goto(address)
            page.wait_for_selector(".singer .mark")
            return page

        yield visit
    assert faults == []


def press(page, *keys):
    """Each is a key, or text for a dialog. Returns the news once all is saved."""
    for key in keys:
        if page.locator("#typing[open]").count() and not key.startswith("Arrow"):
            page.keyboard.type(key + "\n")
            page.evaluate("() => new Promise(requestAnimationFrame)")
        else:
            page.keyboard.press(key)
        page.evaluate("() => lastEdit")
    return page.text_content("#news")


def drag(page, start, end, y):
    page.mouse.move(start, y)
    page.mouse.down()
    page.mouse.move(end, y, steps=2)
    page.mouse.up()
    page.evaluate("() => lastEdit")


def test_a_tape_is_corrected_by_keys_and_by_hand(out, visit, on_disk, table):
    page = visit(out)
    news = press(page, "k", "r", NAME)
    assert news.endswith("1 other turn relabelled, 0:07 in all")
    assert page.locator("#lane-names .singer").first.inner_text() == NAME
    assert page.locator("#lanes .changed").count() >= 2
    assert page.locator("img:not(#tiles img)").count() == 0
    press(page, "t", "Ma mie", "k", "g", "ArrowDown", "")
    assert NAME in page.inner_text("#items tr:nth-child(2)")
    assert press(page, "z").startswith("Undone")
    press(page, "k", "3")

    sheet = page.locator("#tiles").bounding_box()
    at = [sheet["x"] + sheet["width"] * second / 48 for second in range(48)]
    drag(page, at[44], at[46], sheet["y"] + 100)
    press(page, "a")
    page.locator(".items .mark").first.click()
    edge = page.locator(".edge").last.bounding_box()
    drag(page, edge["x"] + 10, at[9], edge["y"] + 70)

    page.wait_for_selector("#saved:text('Everything is saved')")
    rows = [row for row in table(out / "items.csv") if row["recording"] == "one"]
    assert [(row["title"], row["singer"]) for row in rows[:3]] == [
        ("Ma mie", NAME),
        ("", "singer2"),
        ("", ""),
    ]
    assert [float(rows[0]["end"]), float(rows[-1]["start"])] == pytest.approx([9, 44], abs=0.1)
    assert on_disk(out)[0][2] == NAME
    assert "Ma mie" in (out / "one.eaf").read_text("utf-8")

    other = page.context.new_page()
    other.goto(page.url)
    other.wait_for_selector(".singer .mark")
    press(other, "k", "t", "From another tab")
    page.wait_for_selector("#items :text('From another tab')")
    assert press(page, "Control+z") == "Undone: the title of item 1"
    other.wait_for_selector("#items :text('Ma mie')")
    assert press(other, "y") == "Redone: the title of item 1"


def test_singers_are_picked_from_rows_and_confirmations_toggle(out, diarize, visit):
    page = visit(diarize(out, link=True))

    def rows_for(text):
        page.fill("#typing input", text)
        return page.locator("#choices button").all_inner_texts()

    def lanes():
        return page.locator("#lane-names .singer").all_inner_texts()

    assert press(page, "k", "r", "R&B Joe").endswith("of singer1 is now R&B Joe")
    assert press(page, "c") == "Confirmed"
    assert press(page, "c") == "No longer confirmed"
    assert page.locator("#lanes .checked").count() == 0

    press(page, "k", "r")
    assert rows_for("?") == ["No name"]
    assert rows_for("r&b joe") == ["The same person as R&B Joe", "Another person called r&b joe"]
    press(page, "ArrowDown", "")
    assert lanes() == ["R&B Joe", "r&b joe"]
    assert press(page, "m", "").startswith("Merged r&b joe with R&B Joe")
    press(page, "t", "So that undo would take this too", "m")
    assert rows_for("") == ["Separate r&b joe again"]
    press(page, "ArrowDown", "")
    assert lanes() == ["R&B Joe", "r&b joe"]


def test_a_night_is_corrected_and_cut(night, visit):
    page = visit(night)
    press(page, "ArrowRight", "r", "Ana", "ArrowRight", "d")
    assert "not cut" in page.inner_text("#saved")
    assert "2 written" in press(page, "w")
    assert sorted(path.name for path in night.glob("*.flac")) == [
        "01 Ana - A.flac",
        "02 Ana - C.flac",
    ]

    page.locator(".singer .mark").first.click()
    press(page, "g")
    page.keyboard.type("An")
    assert page.locator("#choices button").all_inner_texts() == ["New singer: An"]
    page.fill("#typing input", "Bo & Cy")
    rows = page.locator("#choices button")
    assert rows.all_inner_texts() == ["Duet: Bo and Cy", "New singer: Bo & Cy"]
    press(page, "ArrowUp", "")
    for singer, news in (("Bo", "No longer confirmed"), ("Cy", "Confirmed")):
        page.evaluate("(name) => choose(turns.find((turn) => turn.lane.name === name))", singer)
        assert press(page, "c") == news
        assert page.evaluate("timeline.current.lane.name") == singer
    press(page, "m", "nobody")
    assert page.locator("#typing[open]").count()
    page.fill("#typing input", "an")
    assert press(page, "").startswith("Merged Cy with Ana")
    page.reload()
    page.wait_for_selector(".singer .mark")
    page.keyboard.down("z")
    page.keyboard.down("z")  # A repeat.
    page.wait_for_function("() => !waiting")
    assert "Bo & Cy" in page.inner_text("#items")


def test_questions_are_heard_and_answered_until_none_is_worth_it(out, diarize, visit, on_disk):
    page = visit(diarize(out, num_singers=1))
    page.keyboard.press("q")
    page.wait_for_function("() => question && ear.currentTime > question.first[0]")
    page.keyboard.press("2")
    page.wait_for_function("() => !ear.paused && ear.currentTime > question.second[0]")
    page.keyboard.press("d")
    page.wait_for_selector("#asking:has-text('not worth it')")
    assert "2 turns relabelled" in page.inner_text("#worth")
    page.wait_for_selector("#saved:text('Everything is saved')")
    assert len({name for *_, name in on_disk(out)}) == 2
