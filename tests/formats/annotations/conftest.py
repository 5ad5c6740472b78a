import shutil
import subprocess

import pytest


@pytest.fixture
def praat(tmp_path):
    """Open a file in Praat itself, run commands on it, and return what they print."""
    if not shutil.which("praat"):
        pytest.skip("needs Praat on PATH")

    def run(path, *commands):
        script = tmp_path / "script.praat"
        script.write_text("\n".join([f'Read from file: "{path}"', *commands, ""]), "utf-8")
        command = ["praat", "--no-pref-files", "--utf8", "--run", script]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    return run
