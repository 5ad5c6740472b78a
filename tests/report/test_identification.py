from dataclasses import replace

import pytest
import soundfile

from pysnid.report.confusion import MAX_NAMES, count_confusions
from pysnid.report.identification import MAX_MISTAKES, MAX_SECONDS, write_identification_report
from pysnid.report.results import Accuracy, Decision


@pytest.fixture
def decide(hum):
    def decide(singer, answer, confidence=None, seconds=0.2):
        clip = replace(hum, start=1, end=1 + seconds)
        return Decision("id", f"{singer}.wav", singer, answer, confidence, singer, clip)

    return decide


def test_the_page_shows_accuracy_and_confusions_and_plays_mistakes(visit, decide, tmp_path):
    accuracies = [Accuracy("speech", None, 80), Accuracy("MAP", 5, 95), Accuracy("MAP", 1, 85)]
    decisions = [decide("a", "a"), decide("a", "b", 0.4, 3), decide("b", "a", 0.8, 100)]
    write_identification_report(accuracies, decisions, tmp_path / "out", decided_by="MAP, J = 5")
    page = visit(tmp_path / "out")
    assert page.inner_text(".summary") == "MAP, J = 5 · 33.3 % right: 2 mistakes in 3 clips"
    table = page.locator("#accuracy td").all_inner_texts()
    assert table == ["speech", "80.0", "–", "–", "MAP", "–", "85.0", "95.0"]  # noqa: RUF001
    assert page.locator(".matrix td").all_inner_texts() == ["", "1", "1", "1", ""]
    assert page.evaluate("document.images[0].naturalWidth") > 0

    page.get_by_role("button", name="b.wav").click()
    page.wait_for_function("player.currentTime > 0")
    assert page.evaluate("player.duration") == pytest.approx(MAX_SECONDS, abs=0.15)
    page.keyboard.press("ArrowRight")
    page.wait_for_function("player.currentTime > 0")
    assert page.evaluate("player.duration") == pytest.approx(3, abs=0.15)
    assert page.inner_text("#status") == "a.wav · a · heard as b"


def test_a_cell_plays_its_mistakes_and_every_system_has_its_own(visit, decide, tmp_path):
    others = {
        "speech": [decide("a", "b", 0.9), decide("b", "a", 0.1, 3)],
        "J = 1": [decide("c", "a")],
    }
    write_identification_report(
        [], [decide("a", "a")], tmp_path / "out", decided_by="best", others=others
    )
    page = visit(tmp_path / "out")
    assert page.inner_text(".summary").startswith("speech · 0.0 % right")
    page.locator(".matrix button:visible").last.click()
    page.wait_for_function("player.currentTime > 0")
    assert page.evaluate("player.duration") == pytest.approx(3, abs=0.15)
    assert page.locator(".play:visible").all_inner_texts() == ["b.wav"]
    page.select_option("#system", label="J = 1 (1)")
    assert page.locator(".play:visible").all_inner_texts() == ["c.wav"]

    page.goto("data:text/html,elsewhere")
    page.go_back()
    page.wait_for_timeout(200)  # The browser restores the menu after the page has loaded.
    chosen = page.inner_text("#system option:checked")
    assert chosen.startswith(page.inner_text(".summary").split(" · ")[0])


def test_a_plain_run_keeps_names_as_text(visit, decide, awkward_names, tmp_path):
    write_identification_report([], [decide(name, "x") for name in awkward_names], tmp_path / "out")
    page = visit(tmp_path / "out")
    assert page.locator("#playlist td:nth-child(2)").all_inner_texts() == awkward_names
    assert page.locator("b, img").count() == 0


def test_a_run_without_clips_has_a_page(visit, tmp_path):
    write_identification_report([Accuracy("only", None, 50)], [], tmp_path / "out")
    page = visit(tmp_path / "out")
    page.keyboard.press("Space")
    assert page.locator("#accuracy td").all_inner_texts() == ["only", "50.0"]


def test_only_the_most_confident_mistakes_are_copied(decide, tmp_path):
    decisions = [decide("a", "b", 0.1, seconds=0.1 + n / 1000) for n in range(100)]
    decisions.append(decide("b", "a", 0.9, seconds=2))
    write_identification_report([], decisions, tmp_path)
    assert len(list(tmp_path.rglob("*.flac"))) == MAX_MISTAKES
    assert soundfile.info(tmp_path / "report" / "mistake-1.flac").duration == pytest.approx(
        2, abs=0.15
    )


def test_the_matrix_has_true_singers_down_and_answers_across(decide):
    pairs = [("s10", "s10")] * 3 + [("s10", "S2"), ("S2", "unknown")]
    confusion = count_confusions([decide(*pair) for pair in pairs])
    assert confusion.names == ["S2", "s10", "unknown"]
    assert confusion.counts.tolist() == [[0, 0, 1], [1, 3, 0], [0, 0, 0]]
    assert confusion.shares.tolist() == [[0, 0, 1], [0.25, 0.75, 0], [0, 0, 0]]
    assert confusion.note == ""


def test_a_large_matrix_keeps_the_confused_names(decide):
    decisions = [decide(f"s{k}", f"s{k}") for k in range(1000)] + [decide("s999", "s998")]
    confusion = count_confusions(decisions)
    assert len(confusion.names) == MAX_NAMES
    assert confusion.names[-2:] == ["s998", "s999"]
    assert "1,000" in confusion.note
