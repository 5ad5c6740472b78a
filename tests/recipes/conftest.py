import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pysnid.corpora.mixing import write_mixes
from pysnid.simulate.turn_mixer import mix_solo
from pysnid.simulate.voices import make_voices, sing

EGS = Path(__file__).parents[2] / "egs"


@pytest.fixture(scope="session")
def start_recipe():
    """Most of a small job's time is its start, so there is one job unless a test gives --nj."""

    def start(name, *options, environment=None):
        return subprocess.Popen(
            [EGS / name / "run.sh", "--nj", "1", *map(str, options)],
            env=os.environ | {"PYSNID_PYTHON": sys.executable} | (environment or {}),
            cwd=Path(sys.prefix),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    return start


@pytest.fixture(scope="session")
def recipe(start_recipe):
    def run(name, *options, status=0, environment=None):
        process = start_recipe(name, *options, environment=environment)
        out, err = process.communicate(timeout=500)
        assert process.returncode == status, err
        assert "Traceback" not in err
        return subprocess.CompletedProcess(process.args, status, out, err)

    return run


@pytest.fixture(scope="session")
def tapes(tmp_path_factory):
    """A data directory of two short recordings, with their reference."""
    folder = tmp_path_factory.mktemp("tapes")
    clips = {voice.name: [sing(voice, 15)] for voice in make_voices(2)}
    mixes = [(f"tape{n}", mix_solo(clips, 20, np.random.default_rng(n))) for n in (1, 2)]
    write_mixes(mixes, folder, folder)
    return folder
