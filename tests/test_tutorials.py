"""Every page in docs/tutorials/ works as it is written, on a little synthetic audio.

A page NAME.md needs a fixture NAME here. It fills the working directory with the files that the
page's reader would bring, and returns a function that checks what the commands have made of them.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from stand_ins import write_network

from pysnid.formats.audio import write_wav
from pysnid.formats.audio.writing import encode
from pysnid.formats.rttm import write_rttm
from pysnid.simulate.voices import make_voices, sing
from pysnid.timeline import Turn
from pysnid.voice.speaker_network import open_network
from pysnid.voice.whitening import WHITENING_VERSION

FOLDER = Path(__file__).parents[1] / "docs/tutorials"
PAGES = sorted(FOLDER.glob("*.md"))


def script_of(page):
    """Join the page's bash blocks, without the line that installs pysnid."""
    text = "".join(re.findall(r"^```bash\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))
    script, num_installs = re.subn(r"^.*\b(pip|pipx|uv tool) install .*\n", "", text, flags=re.M)
    assert num_installs == 1
    return script


@pytest.fixture
def browser_that_leaves(tmp_path, monkeypatch):
    """It saves the page that it is sent to, and then presses Ctrl-C in the terminal."""
    script = tmp_path / "browser.py"
    script.write_text(
        "import os, pathlib, signal, sys, urllib.request as web\n"
        "page = web.build_opener(web.ProxyHandler({})).open(sys.argv[1]).read()\n"
        "pathlib.Path('page.html').write_bytes(page)\n"
        "os.kill(os.getppid(), signal.SIGINT)\n"
    )
    monkeypatch.setenv("BROWSER", f"{shlex.join([sys.executable, str(script)])} %s")
    monkeypatch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())
    monkeypatch.setenv("HOME", str(tmp_path))


def write_two_songs(path, seconds):
    songs = [np.pad(sing(voice, seconds), (0, 8 * 16_000)) for voice in make_voices(2)]
    encode(songs, Path(path), codec="aac" if path.endswith(".m4a") else "pcm_s16le")


def typed_list(name):
    """Give the text that the tutorial has its reader type."""
    return re.search(r"^```text\n(.*?)^```", (FOLDER / name).read_text("utf-8"), re.S | re.M)[1]


@pytest.fixture
def archive(browser_that_leaves):
    Path("tapes").mkdir()
    write_two_songs("tapes/side_a.wav", 12)
    write_wav(Path("clip.wav"), sing(make_voices(2)[1], 8, seed=5))
    Path("side_a.txt").write_text(typed_list("archive.md"))

    def check(shown):
        assert "New project for field recordings" in Path("page.html").read_text("utf-8")
        assert Path("pysnid-projects").is_dir()
        assert re.search(r"^clip\t1\tside_a\t.*\tsinger2\t", shown.stdout, re.M)
        assert "singer2,Harvest song" in Path("catalogue/items.csv").read_text("utf-8")
        assert len(list(Path("catalogue").rglob("side_a.eaf"))) == 1

    return check


@pytest.fixture
def karaoke(browser_that_leaves):
    write_two_songs("night.m4a", 12)
    Path("queue.txt").write_text(typed_list("karaoke.md"))

    def check(_):
        assert "New karaoke night" in Path("page.html").read_text("utf-8")
        tracks = sorted(path.name for path in Path("for-friends").glob("*.m4a"))
        assert tracks == ["01 Ana - Moon River.m4a", "02 Bo - Jolene.m4a"]
        assert Path("for-friends/report.html").is_file()

    return check


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    voices = make_voices(5, seed=1)
    for number, voice in enumerate(voices):
        # The stand-in for a network goes mostly by pitch, so each voice keeps to one tune.
        for song, seconds in enumerate((3, 4)):
            path = Path(f"corpus/singers/{voice.name}/song{song}.wav")
            write_wav(path, sing(voice, seconds, seed=number))
    pair = voices[0], voices[-1]
    write_wav(Path("corpus/eval/tape.wav"), np.concatenate([sing(voice, 8) for voice in pair]))
    write_rttm(Path("corpus/eval/tape.rttm"), {"tape": [Turn(0, 8, "a"), Turn(8, 16, "b")]})

    # Computing a new network's whitening takes seconds, and has tests of its own.
    network = open_network(str(write_network(tmp_path / "my_network.onnx")))
    (cache := tmp_path / "cache/pysnid").mkdir(parents=True)
    np.save(cache / f"whitening-{WHITENING_VERSION}-{network.id}.npy", np.eye(network.size))
    monkeypatch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())  # It keeps its list of fonts.
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache.parent))

    def check(shown):
        assert "5 target and 40 nontarget trials" in shown.stderr
        stages = re.findall(r"^Stage (\d+): ", shown.stderr, re.M)
        assert stages == [str(number) for number in range(12)]
        assert "development set\n  Skipped, because no --dev was given." in shown.stderr
        assert (
            "my_network.onnx" in Path("work/data/features/mine/recordings/method.conf").read_text()
        )
        # The recipe and `pysnid score` agree.
        (der,) = re.findall(r"^DER +mine +(\S+)", shown.stdout, re.M)
        assert re.search(rf"^DER +baseline .*\n +work/exp/mine/results +{der} ", shown.stdout, re.M)
        # The stand-in is too poor to judge by, but the baseline tells the two singers apart.
        assert float(re.findall(r"^DER +baseline +(\S+)", shown.stdout, re.M)[0]) < 5
        for name in ("timelines/tape.png", "report.html"):
            assert Path("work/exp/mine/results", name).is_file()
        assert Path("det.png").is_file()

    return check


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_of_a_tutorial_work(page, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check = request.getfixturevalue(page.stem)
    # In place of the installation, the command is this interpreter's pysnid.
    preamble = f'pysnid() {{ {shlex.quote(sys.executable)} -m pysnid "$@"; }}\n'
    shown = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", preamble + script_of(page)],
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert shown.returncode == 0, shown.stderr
    check(shown)
