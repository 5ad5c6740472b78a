import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageColor

from pysnid.report.pictures import draw_accuracy, draw_confusion, draw_timeline
from pysnid.report.results import Accuracy, Decision, Recording
from pysnid.report.style import colour, ticks
from pysnid.timeline import Turn, clock

pytestmark = pytest.mark.filterwarnings("error")


def painted(path, index):
    """The rows and the columns of the pixels that have one of the palette's colours."""
    pixels = np.asarray(Image.open(path).convert("RGB"))
    return np.nonzero((pixels == ImageColor.getrgb(colour(index))).all(axis=2))


def test_turns_are_drawn_to_scale_and_the_reference_takes_its_matchs_colour(tmp_path):
    turns = [Turn(0, 25, "a"), Turn(25, 100, "b")]
    reference = [Turn(0, 25, "z"), Turn(25, 100, "y")]
    draw_timeline(Recording("r", "r.wav", 100, turns, reference=reference), tmp_path / "t.png")
    (rows, first), (_, second) = painted(tmp_path / "t.png", 0), painted(tmp_path / "t.png", 1)
    assert first.max() < second.min()
    assert np.ptp(second) == pytest.approx(3 * np.ptp(first), rel=0.02)
    assert np.count_nonzero(np.diff(rows) > 1) == 1  # Two lanes.


def test_the_better_system_is_drawn_higher(tmp_path):
    accuracies = [Accuracy("low", None, 50), Accuracy("high", 1, 80), Accuracy("high", 5, 90)]
    draw_accuracy(accuracies, tmp_path / "a.png")
    low, high = (np.median(painted(tmp_path / "a.png", index)[0]) for index in (0, 1))
    assert high < low


def test_any_name_is_drawn_quietly_and_always_alike(tmp_path, hum, awkward_names, caplog):
    names = [*awkward_names, "_hidden\nline", "long " * 99]
    turns = [Turn(k, k + 1, f"s{k}", name=name) for k, name in enumerate(names)]
    for draw, results in [
        (draw_timeline, Recording("r", "$\\frac{$", 10, turns)),
        (draw_accuracy, [Accuracy(name, 1, 50) for name in names]),
        (draw_confusion, [Decision("c", "c", name, names[0], None, "", hum) for name in names]),
    ]:
        draw(results, tmp_path / "a.png")
        with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
            draw(results, tmp_path / "b.png")
        assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("draw", "results"),
    [(draw_timeline, Recording("r", "r", 0, [])), (draw_accuracy, []), (draw_confusion, [])],
)
def test_empty_results_give_a_picture(tmp_path, draw, results):
    draw(results, tmp_path / "new" / "empty.png")
    assert np.asarray(Image.open(tmp_path / "new" / "empty.png")).std() > 0


def test_times_are_round_and_read_like_a_players():
    assert [clock(s) for s in (0, 59.6, 123, 3723)] == ["0:00", "1:00", "2:03", "1:02:03"]
    assert [clock(s, 1) for s in (3.24, 59.96, 3723.5)] == ["0:03.2", "1:00.0", "1:02:03.5"]
    assert list(ticks(130, most=5)) == [0, 30, 60, 90, 120]
    assert list(ticks(0.2, most=5)) == [0]
    assert len(ticks(1e6, most=5)) == 6
