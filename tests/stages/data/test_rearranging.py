from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.formats.kaldi.tables import read_table
from pysnid.stages.data.rearranging import Choice, balance, combine, split, subset
from pysnid.stages.data.validate import validate


@pytest.fixture
def source(record, directory):
    record("r.wav", "t.wav", seconds=9)
    return directory(
        wav_scp="r ../audio/r.wav\nt ../audio/t.wav\n",
        segments="a1 r 0 2\na2 r 2 3\nb1 t 0 3\nb2 t 3 3.5\nc1 t 0 9\n",
        utt2spk="a1 a\na2 a\nb1 b\nb2 b\nc1 c\n",
        utt2song="a1 x\na2 y\nb1 x\nb2 y\nc1 z\n",
        spk2gender="a f\nb m\nc f\n",
        rttm="SPEAKER r 1 0 2 <NA> <NA> a <NA> <NA>\nSPEAKER t 1 0 3 <NA> <NA> b <NA> <NA>\n",
    )


def ids(folder):
    findings = validate(folder)
    assert (findings.errors, findings.warnings) == ([], [])
    return " ".join(read_table(folder / "utt2spk"))


@pytest.mark.parametrize(
    ("pick", "count", "expected"),
    [
        ("spread", 2, "a2 b2"),
        ("first", 1, "a1"),
        ("last", 2, "b2 c1"),
        ("shortest", 2, "a2 b2"),
        ("per-singer", 1, "a2 b2 c1"),
    ],
)
def test_picks(source, tmp_path, pick, count, expected):
    subset(source, tmp_path / "deep/out", Choice(None, None, count, pick, 0))
    assert ids(tmp_path / "deep/out") == expected


@pytest.mark.parametrize(("pick", "table"), [("singers", "utt2spk"), ("songs", "utt2song")])
def test_singers_or_songs_are_kept_apart(source, tmp_path, pick, table):
    subset(source, tmp_path / "test", Choice(None, None, 2, pick, 0), rest=tmp_path / "train")
    test, train = (read_table(tmp_path / name / table) for name in ("test", "train"))
    assert len(test) >= 2
    assert set(test.values()).isdisjoint(train.values())
    assert test | train == read_table(source / table)


def test_a_mistyped_list_is_refused(source, tmp_path):
    (tmp_path / "list").write_text("a\nd\n")
    with pytest.raises(UserError, match="list:2: the data directory has no speaker d"):
        subset(source, tmp_path / "out", Choice(None, tmp_path / "list", None, "spread", 0))


def test_a_directory_is_never_replaced_by_its_own_subset(source):
    with pytest.raises(UserError, match="folder of its own"):
        subset(source, source, Choice(None, None, 1, "first", 0))


def test_split_goes_by_duration_and_combine_undoes_it(source, tmp_path):
    parts = [split(source, 2) / number for number in "12"]
    assert [ids(part) for part in parts] == ["a1 a2 b1 b2", "c1"]
    combine(parts, tmp_path / "all")
    for name in ("segments", "utt2spk", "utt2song", "spk2gender", "rttm"):
        assert (tmp_path / "all" / name).read_text() == (source / name).read_text()
    with pytest.raises(UserError, match="4 parts of 3 speakers"):
        split(source, 4)
    assert split(source, 4, per_utterance=True) == source / "split4utt"


def test_combining_unlike_directories(source, directory, tmp_path, caplog):
    other = directory("other", wav_scp="0 ../audio/r.wav\n", utt2spk="0 z\n")
    combine([source, other], tmp_path / "all")
    assert ids(tmp_path / "all") == "a-a1 a-a2 b-b1 b-b2 c-c1 z-0"
    data = read_data_dir(tmp_path / "all")
    assert (data.utterances["z-0"].audio.end, data.songs["c-c1"], data.turns) == (9, "z", None)
    assert "rttm is left out" in caplog.text


def test_one_id_for_two_recordings_is_refused(directory, tmp_path):
    sources = [directory(name, wav_scp=f"a /{name}.wav\n") for name in "xy"]
    with pytest.raises(UserError, match="a means something else"):
        combine(sources, tmp_path / "all")


@given(st.lists(st.integers(0, 50), min_size=1, max_size=8), st.integers(1, 9))
def test_balance_is_as_good_as_trying_every_cut(durations, parts):
    seconds = {str(index): duration for index, duration in enumerate(durations)}
    runs = balance(seconds, parts)
    assert [key for run in runs for key in run] == sorted(seconds)
    assert len(runs) == min(parts, len(seconds))
    best = min(
        max(sum(durations[a:b]) for a, b in pairwise([0, *cuts, len(durations)]))
        for cuts in combinations(range(1, len(durations)), len(runs) - 1)
    )
    assert max(sum(map(seconds.get, run)) for run in runs) == best
