import os

from pysnid.stages.data.validate import validate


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
