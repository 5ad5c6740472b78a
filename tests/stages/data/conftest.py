import numpy as np
import pytest

from pysnid.formats.audio import write_wav


@pytest.fixture
def record(tmp_path):
    """Puts silent recordings in tmp_path/audio, and returns that folder."""

    def record(*names, seconds=1):
        for name in names:
            write_wav(tmp_path / "audio" / name, np.zeros(8000 * seconds), 8000)
        return tmp_path / "audio"

    return record


@pytest.fixture
def directory(tmp_path):
    """Writes a data directory from the text of its tables, with wav_scp for wav.scp."""

    def directory(name="data", **tables):
        (tmp_path / name).mkdir(exist_ok=True)
        for table, text in tables.items():
            (tmp_path / name / table.replace("_scp", ".scp")).write_bytes(text.encode())
        return tmp_path / name

    return directory
