from dataclasses import dataclass, field

import pytest

from pysnid.errors import UserError
from pysnid.stages.runner import Run, Step, run_here


@dataclass(frozen=True, kw_only=True)
class Shout(Step):
    words: dict
    done: list = field(default_factory=list)

    def items(self):
        return self.words

    def compute(self, item, folder):
        self.done.append(item)
        (folder / "word").write_text(self.words[item].upper())
        if self.words[item] == "bad":
            raise UserError("is bad", item)
        if self.words[item] == "crash":
            raise OSError("disk full")

    def gather(self, results, draft):
        (draft / "all").write_text(" ".join((at / "word").read_text() for at in results.values()))


def shout(out, **words):
    step = Shout(out=out, words=words)
    failures = run_here(step)
    return sorted(step.done), (out / "all").read_text(), failures


def test_only_new_and_changed_items_are_done_again(tmp_path):
    assert shout(tmp_path, a="x", b="y") == (["a", "b"], "X Y", [])
    assert shout(tmp_path, a="x", b="y") == ([], "X Y", [])
    assert shout(tmp_path, a="x", b="z", c="w") == (["b", "c"], "X Z W", [])
    assert shout(tmp_path, c="w") == ([], "W", [])
    assert len([*(tmp_path / "cache").iterdir()]) == 1


def test_a_bad_item_fails_alone_and_is_tried_again(tmp_path):
    assert shout(tmp_path, a="bad", b="y") == (["a", "b"], "Y", ["a: is bad"])
    assert shout(tmp_path, a="bad", b="y") == (["a"], "Y", ["a: is bad"])
    assert shout(tmp_path, a="x", b="y") == (["a"], "X Y", [])


def test_earlier_output_stays_when_every_item_fails(tmp_path):
    shout(tmp_path, a="x")
    assert shout(tmp_path, a="bad") == (["a"], "X", ["a: is bad"])


def test_a_crash_publishes_nothing_and_keeps_finished_items(tmp_path):
    with pytest.raises(OSError, match="disk full"):
        shout(tmp_path, a="x", b="crash")
    assert not (tmp_path / "all").exists()
    assert shout(tmp_path, a="x", b="y") == (["b"], "X Y", [])


def test_deleted_output_is_not_current_and_is_written_again(tmp_path):
    shout(tmp_path, a="x")
    (tmp_path / "all").unlink()
    assert not Run(Shout(out=tmp_path, words={"a": "x"})).is_current()
    assert shout(tmp_path, a="x") == ([], "X", [])


@pytest.mark.parametrize("purged", ["word", "contents.json", "*"])
def test_an_item_whose_files_were_purged_is_done_again(tmp_path, purged):
    shout(tmp_path, a="x", b="y")
    run = Run(Shout(out=tmp_path, words={"a": "x", "b": "y"}))
    assert run.is_done()
    for path in run.folders["a"].glob(purged):
        path.unlink()
    assert not run.is_done()
    assert shout(tmp_path, a="x", b="y", c="z") == (["a", "c"], "X Y Z", [])


def test_a_runner_that_ran_nothing_is_noticed(tmp_path):
    with pytest.raises(UserError, match="no job finished a"):
        Run(Shout(out=tmp_path, words={"a": "x"})).publish()
