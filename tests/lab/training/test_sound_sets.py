import numpy as np
import pytest

from pysnid.errors import UserError
from pysnid.formats.audio import write_wav
from pysnid.formats.kaldi.tables import read_table
from pysnid.lab.training.sound_sets import read_sound_set
from pysnid.simulate.voices import make_voices, sing

NOISE = np.random.default_rng(0).normal(0, 0.1, 1600)


def test_sefire_as_its_authors_distribute_it(pysnid, tmp_path):
    codes = dict(enumerate("12siix11", start=1))
    for number in codes:
        write_wav(tmp_path / f"db/samples/{number:05}.wav", NOISE)
    lines = "".join(f"{number:05}.mp3\t{code}\r\n" for number, code in codes.items())
    (tmp_path / "db/samples/sample labels.txt").write_text("Filename\tLabel\r\n" + lines)
    ours = ["train\t", "train\t", "train\t", "train\t1", "train\t0", "train\t", "test\t"]
    rows = "".join(f"{number:05}\t{row}\n" for number, row in enumerate(ours, start=1))
    (tmp_path / "parts.tsv").write_text("clip\tpart\tvoiceless\n" + rows)
    for layout in ("sefire", "sefire-test"):
        pysnid("sounds", "prepare", "--parts", "parts.tsv", layout, "db", layout)
    assert read_table(tmp_path / "sefire/utt2sound") == {
        "00001": "solo no",
        "00002": "group no",
        "00003": "speech no",
        "00004": "none yes",
        "00005": "unknown yes",
    }
    assert read_table(tmp_path / "sefire-test/utt2sound") == {"00007": "solo no"}


def test_a_folder_per_label(pysnid, tmp_path):
    for name in ("group/a b.wav", "noise/wind/1.wav"):
        write_wav(tmp_path / "clips" / name, NOISE)
    pysnid("sounds", "prepare", "clips", "clips", "out")
    assert sorted(read_table(tmp_path / "out/utt2sound").values()) == ["group no", "none no"]

    write_wav(tmp_path / "clips/choir/1.wav", NOISE)
    assert "has no label" in pysnid("sounds", "prepare", "clips", "clips", "out", status=1).err
    (tmp_path / "out/utt2sound").write_text("a choir yes\n")
    with pytest.raises(UserError, match="utt2sound:1: a label is one of"):
        read_sound_set(tmp_path / "out")


def test_corrected_tapes_become_clips(pysnid, tmp_path):
    write_wav(tmp_path / "tapes/tape.wav", np.resize(NOISE, 16 * 16_000))
    (tmp_path / "tape.txt").write_text("0\t4\tAna\n3\t6\tBo\n7\t9\tgroup1\n10\t12\tspeech\n")
    pysnid("sounds", "prepare-tapes", "tapes", "tape.txt", "out")
    data, labels = read_sound_set(tmp_path / "out")
    found = [(u.audio.start, u.audio.end, labels[u.id][0].name) for u in data.utterances.values()]
    solos, groups = [(0, 3, "SOLO"), (4, 6, "SOLO")], [(3, 4, "GROUP"), (7, 9, "GROUP")]
    assert found == sorted([*solos, *groups, (10, 12, "SPEECH")])


@pytest.mark.parametrize("corrections", ["results", "results/rttm"])
def test_our_own_guesses_teach_nothing(pysnid, tmp_path, corrections):
    write_wav(tmp_path / "tapes/tape.wav", sing(make_voices(1)[0], 6))
    pysnid("diarize", "tapes", "--out", "results")
    refusal = pysnid("sounds", "prepare-tapes", "tapes", corrections, "out", status=1)
    assert "no clip that a person has labelled or checked" in refusal.err
