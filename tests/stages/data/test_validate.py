import os

import pytest

from pysnid.errors import UserError
from pysnid.stages.data.validate import fix, validate


def places(messages, folder):
    return sorted(
        message.removeprefix(f"{folder}{os.sep}").partition(": ")[0] for message in messages
    )


def test_every_problem_is_reported_at_once_and_once(record, directory):
    audio = record("a.wav", seconds=2)
    turn = "SPEAKER {} 1 {} 1 <NA> <NA> ann <NA> <NA>\n".format
    folder = directory(
        wav_scp=f"a {audio}/a.wav\nb {audio}/gone.wav\n",
        segments="u1 a 0 2.4\nu2 a 1 2.6\nu3 a x 1\nu4 b 0 1\nu5 c 0 1\n",
        utt2spk="u1 s\nu2 s\nu3 s\nu4 s\nu5 s\nu6 s\n",
        spk2utt="s u1\n",
        feats_scp="u1 gone.ark:3\n",
        reco2dur="a 9\nb 1\nz 1\n",
        reco2num_spk="a many\n",
        rttm=turn("a", 0) + turn("a", 2) + turn("z", 0) + "SPEAKER a\n" + turn("a", "soon"),
        uem="a 1 0 99\n",
    )
    assert places(validate(folder).errors, folder) == [
        *("feats.scp", "feats.scp:1", "reco2dur:1", "reco2dur:3", "reco2num_spk:1"),
        *("rttm:2", "rttm:3", "rttm:4", "rttm:5", "segments:2", "segments:3", "segments:5"),
        *("spk2utt:1", "uem:1", "utt2spk:6", "wav.scp:2"),
    ]


def test_what_only_kaldi_refuses_is_a_warning_and_no_pipe_is_run(directory, tmp_path):
    folder = directory(wav_scp=f"b touch {tmp_path}/ran |\na true |\n", utt2spk="a zoe\r\nb ann")
    findings = validate(folder)
    assert findings.errors == []
    assert places(findings.warnings, folder) == ["spk2utt", "utt2spk", "utt2spk:2", "wav.scp:2"]
    assert not (tmp_path / "ran").exists()


def test_audio_without_a_speaker_is_opened_too(directory):
    folder = directory(wav_scp="a gone.wav\n", utt2spk="")
    assert places(validate(folder).errors, folder) == ["wav.scp:1", "wav.scp:1"]


def test_a_folder_that_is_no_data_directory(tmp_path):
    assert "has no wav.scp" in validate(tmp_path / "gone").errors[0]


def test_other_tools_directories_are_valid(real_data):
    for name in ("kaldi/mini_librispeech2", "turns/field_dev"):
        findings = validate(real_data / name)
        assert (findings.errors, findings.warnings) == ([], [])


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
