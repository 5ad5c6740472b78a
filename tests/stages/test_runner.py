import pytest

from pysnid.errors import UserError
from pysnid.stages.runner import Run
from pysnid.store.cache import VERSIONS


def shout(out, launch=None, skipped_stage=None, **words):
    """Run a small step. Returns the items that it did, its output and its failures."""
    done = []

    def step(run):
        def compute(item, folder):
            done.append(item)
            (folder / "word").write_text(words[item].upper())
            if words[item] == "bad":
                raise UserError("is bad", item)
            if words[item] == "crash":
                raise OSError("disk full")

        results = run.jobs(words, words.get, compute, "shouting")
        text = " ".join((folder / "word").read_text() for folder in results.values())
        run.publish(lambda draft: (draft / "all").write_text(text))

    run = Run("shout", out, launch, skipped_stage=skipped_stage)
    run.perform(step)
    return sorted(done), (out / "all").read_text(), run.failures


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
    with pytest.raises(UserError, match="run again with --stage 4"):
        shout(tmp_path, skipped_stage=4, a="x")
    assert shout(tmp_path, a="x") == ([], "X", [])


@pytest.mark.parametrize("purged", ["word", "contents.json", "*"])
def test_an_item_whose_files_were_purged_is_done_again(tmp_path, purged):
    shout(tmp_path, a="x", b="y")
    assert shout(tmp_path, skipped_stage=4, a="x", b="y") == ([], "X Y", [])
    (word,) = (path for path in tmp_path.rglob("word") if path.read_text() == "X")
    for path in word.parent.glob(purged):
        path.unlink()
    with pytest.raises(UserError, match="run again with --stage 4"):
        shout(tmp_path, skipped_stage=4, a="x", b="y")
    assert shout(tmp_path, a="x", b="y", c="z") == (["a", "c"], "X Y Z", [])


def test_a_skipped_stage_names_its_failures_and_does_no_work(tmp_path):
    shout(tmp_path, a="bad", b="y")
    assert shout(tmp_path, skipped_stage=4, a="bad", b="y") == ([], "Y", ["a: is bad"])


def test_a_new_version_of_the_computation_does_every_item_again(tmp_path, monkeypatch):
    shout(tmp_path, a="x")
    monkeypatch.setitem(VERSIONS, "shouting", 2)
    assert shout(tmp_path, a="x") == (["a"], "X", [])


def test_a_runner_that_ran_nothing_is_noticed(tmp_path):
    with pytest.raises(UserError, match="no job finished a"):
        shout(tmp_path, launch=lambda num_jobs: None, a="x")
