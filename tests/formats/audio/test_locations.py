import kaldiio
import numpy as np
import pytest

from pysnid.errors import UserError
from pysnid.formats.audio import ArkEntry, Audio
from pysnid.formats.kaldi.datadir import (
    format_recording,
    parse_recording,
    read_data_dir,
    write_data_dir,
)
from pysnid.stages.data.validate import validate

TAKES = {
    key: np.random.default_rng(length).integers(-9000, 9000, (length, 2), np.int16)
    for key, length in [("a", 8000), ("b", 16_000), ("c", 4000)]
}


@pytest.fixture
def folder(tmp_path):
    takes = {key: (16_000, samples) for key, samples in TAKES.items()}
    kaldiio.save_ark(str(tmp_path / "my wav.ark"), takes, scp=str(tmp_path / "wav.scp"))
    return tmp_path


@pytest.mark.parametrize("channel", [0, 1])
def test_each_wav_is_read_alone_and_survives_writing(folder, caplog, channel):
    (folder / "copy").mkdir()
    write_data_dir(read_data_dir(folder).on_channel(channel), folder / "copy")
    found = read_data_dir(folder / "copy").utterances
    for key, samples in TAKES.items():
        np.testing.assert_array_equal(found[key].audio.read() * 32768, samples[:, channel])
    assert len({each.audio.fingerprint() for each in found.values()}) == 3
    assert not caplog.records


def test_a_value_is_written_as_kaldi_wrote_it(folder):
    value = f"{folder / 'my wav.ark'}:2"
    assert parse_recording("my wav.ark:2", folder) == Audio(ArkEntry(folder / "my wav.ark", 2))
    assert format_recording(parse_recording(value, folder)) == value


def test_a_file_whose_name_looks_like_an_offset_stays_a_file(folder):
    audio = Audio(folder / "21:30")
    assert parse_recording(format_recording(audio), folder) == audio


def test_a_stale_offset_is_named(folder):
    with pytest.raises(UserError, match=r"wav\.ark:3: no WAV starts at this byte"):
        parse_recording("my wav.ark:3", folder).read()
    assert not validate(folder).errors
    (folder / "wav.scp").write_text("a my wav.ark:99999999\n")
    assert "no WAV starts" in validate(folder).errors[0]
