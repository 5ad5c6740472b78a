import pytest

from pysnid.errors import UserError
from pysnid.stages.data.fix import fix
from pysnid.stages.data.validate import validate


def contents(folder):
    return {path.name: path.read_bytes().decode() for path in folder.iterdir() if path.is_file()}


def test_it_says_what_it_drops_and_keeps_every_backup(directory, caplog):
    folder = directory(
        wav_scp="b y |\r\na x |\r\nc z |",
        utt2spk="a ann\nb bob\ngone bob\n",
        text="gone hi\na la\nb\n",
    )
    before = contents(folder)
    assert fix(folder, dry_run=True) == ["spk2utt", "text", "utt2spk", "wav.scp"]
    assert contents(folder) == before
    assert "wav.scp: dropping c" in caplog.text
    assert "utt2spk: dropping gone" in caplog.text

    fix(folder)
    assert contents(folder) == {
        "wav.scp": "a x |\nb y |\n",
        "utt2spk": "a ann\nb bob\n",
        "spk2utt": "ann a\nbob b\n",
        "text": "a la\nb\n",
    }
    assert fix(folder) == []
    directory(utt2spk="a ann\n")
    fix(folder)
    assert contents(folder / ".backup/1") == before
    assert contents(folder / ".backup/2")["wav.scp"] == "a x |\nb y |\n"


def test_old_features_cost_no_new_utterance(directory):
    folder = directory(wav_scp="a x |\nb y |\n", utt2spk="a ann\nb bob\n", feats_scp="a f.ark:2\n")
    fix(folder)
    assert contents(folder).keys() == {"wav.scp", "utt2spk", "spk2utt"}
    assert contents(folder)["utt2spk"] == "a ann\nb bob\n"


@pytest.mark.parametrize(
    ("tables", "utt2spk"),
    [
        ({}, "a a\nb b\n"),
        ({"utt2spk": "a a\n"}, "a a\nb b\n"),
        ({"utt2spk": "a ann\n", "spk2utt": "bob b\n"}, "a ann\nb bob\n"),
        ({"utt2spk": "a Ann Lee\nb bob\n"}, "a Ann_Lee\nb bob\n"),
        ({"utt2spk": "a zoe\nb ann\n", "uem": "a 1 0 1\n"}, "ann-b ann\nzoe-a zoe\n"),
        ({"segments": "u a 0 1\nv a 2 1\n"}, "u a\n"),
        ({"segments": "u a 0 1\nv b 0 1\n", "text": "u\n"}, "u a\nv b\n"),
    ],
)
def test_it_mends_rather_than_drops(directory, tables, utt2spk):
    folder = directory(wav_scp="a x |\nb y |\n", **tables)
    fix(folder)
    assert contents(folder)["utt2spk"] == utt2spk
    assert (validate(folder).errors, validate(folder).warnings) == ([], [])


def test_missing_audio_is_dropped_only_when_asked(record, directory):
    folder = directory(wav_scp=f"a {record('a.wav')}/a.wav\nb gone.wav\n")
    fix(folder)
    assert contents(folder)["utt2spk"] == "a a\nb b\n"
    fix(folder, drop_unreadable=True)
    assert contents(folder)["utt2spk"] == "a a\n"


def test_it_will_not_empty_a_directory(directory):
    folder = directory(wav_scp="a x\n", utt2spk="a.wav ann\n")
    with pytest.raises(UserError, match="nothing was changed"):
        fix(folder)
    assert contents(folder) == {"wav.scp": "a x\n", "utt2spk": "a.wav ann\n"}
