import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# Only the tests of downloads may contact a hub.
os.environ["PYSNID_ENCODER"] = "none"
os.environ["PYSNID_VOICE_MODEL"] = "builtin"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and of other tools' files."""
    folder = os.environ.get("PYSNID_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PYSNID_TEST_DATA does not name the folder of real test data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def campplus():
    """An ONNX file of CAM++."""
    path = os.environ.get("PYSNID_TEST_NETWORK")
    if not path or not Path(path).is_file():
        pytest.skip("PYSNID_TEST_NETWORK does not name an ONNX file of CAM++")
    return Path(path).resolve()


@pytest.fixture(scope="session", params=["builtin", "campplus"])
def network(request):
    """Each of the two networks that come with a calibration, as --voice-model takes it."""
    return "builtin" if request.param == "builtin" else str(request.getfixturevalue("campplus"))


@pytest.fixture
def pysnid(monkeypatch, capsys, tmp_path):
    """Runs a command in an empty folder, and gives its stdout and stderr."""
    from pysnid.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["pysnid", *map(str, words)])
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr("pysnid.cli.main.show_notes", lambda: None)
            main()
        shown = capsys.readouterr()
        assert ended.value.code == status, shown.err
        return shown

    return run


@pytest.fixture(scope="module")
def browser():
    from pysnid.lab.benchmarks.report import NO_BROWSER, has_browser, open_browser

    if not has_browser():
        pytest.skip(NO_BROWSER)
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="session")
def person():
    from person import Person

    return Person()


@pytest.fixture(scope="session")
def write_tape():
    """Two voices take turns of six seconds."""
    import numpy as np

    from pysnid.formats.audio import write_wav
    from pysnid.simulate.voices import make_voices, sing

    voices, made = make_voices(2), {}

    def write(path, turns=4, seed=0):
        if (turns, seed) not in made:
            parts = [sing(voices[n % 2], 6, seed=100 * seed + n) for n in range(turns)]
            made[turns, seed] = np.concatenate(parts)
        write_wav(Path(path), made[turns, seed])

    return write
