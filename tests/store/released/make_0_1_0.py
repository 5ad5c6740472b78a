"""Makes 0.1.0.tar.gz, when run with that version (commit 48cac78) on PYTHONPATH.

It works in the empty folder /archive, whose path the files then hold. The voices are generated.
The pages' media and the caches are left out for their size.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import soundfile

from pysnid.simulate.voices import make_voices, sing

ARCHIVE = Path(__file__).resolve().with_name("0.1.0.tar.gz")


def pysnid(command):
    words = [sys.executable, "-m", "pysnid", *command.split()]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def record(name, *parts):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, np.concatenate(parts), 16000, "OPUS", format="OGG")


def edit(name, old, new):
    text, count = re.subn(old, new, Path(name).read_text(), count=1)
    assert count == 1, (name, old)
    Path(name).write_text(text)


def entry(info):
    info.uid = info.gid = info.mtime = 0
    info.uname = info.gname = ""
    return info


os.chdir("/archive")
low, high = make_voices(2)
record("tapes/tape.opus", *(sing(voice, 8, seed) for seed, voice in enumerate([low, high] * 2)))
for name, voice in (("Ana", low), ("Bo B", high)):
    record(f"people/{name}.opus", sing(voice, 8, 10))
for method in ("default", "paper"):
    pysnid(f"enroll --out {method} --singing people --method {method}")
    Path(f"{method}.tsv").write_text(pysnid(f"identify {method} tapes people --scores"))

pysnid("diarize tapes --out linked --link")
edit("linked/singers.csv", "longest_turn", "longest_turn,village")
edit("linked/singers.csv", r"singer2,,(.*)", r"singer2,Alto,\1,Foix")
pysnid("diarize tapes --out linked --link")
edit("linked/singers.csv", "singer1,,", "singer1,Bass,")

command = "diarize tapes --out rounds --format eaf"
pysnid(command)
edit("rounds/tape.eaf", ">singer1<", ">Wrong<")
edit("rounds/tape.eaf", 'TIER_ID="singer2"', 'TIER_ID="Alto"')
pysnid(f"{command} --corrections rounds")
edit("rounds/tape.new.eaf", 'TIER_ID="Wrong"', 'TIER_ID="Bass"')
pysnid(f"{command} --corrections rounds")

for folder, name in (("rttm", "rttm"), ("table", "turns.tsv"), ("praat", "tape.TextGrid")):
    pysnid(f"diarize tapes --out {folder} --format textgrid")
    edit(f"{folder}/{name}", r'(?<!name = ")singer2', "Alto")
shutil.copytree("rttm", "rttm_again")
pysnid("diarize tapes --out rttm_again --corrections rttm_again")

Path("tracks").mkdir()
rows = "0,8,Singer 1,A\n8,16,Singer 2,B\n16,24,Singer 1,C\n"
Path("tracks/tracks.csv").write_text(f"start,end,singer,title\n{rows}")
pysnid("tracks tapes/tape.opus --out tracks --format opus --album Party")
for _ in range(3):
    edit("tracks/tracks.csv", "yes", "")
edit("tracks/tracks.csv", "Singer 2,B", "Bo,Jolene")
pysnid("tracks --out tracks")
edit("tracks/tracks.csv", "Singer 1,A", "Ana,A")

for folder in (*Path().glob("*/report/tape"), *Path().glob("*/.pysnid/cache")):
    shutil.rmtree(folder)
with tarfile.open(ARCHIVE, "w:gz") as archive:
    for path in sorted(Path().iterdir()):
        archive.add(path, filter=entry)
