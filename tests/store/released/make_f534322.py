"""Makes f534322.tar.gz, when run by a Python in which that commit is installed.

It works in the empty folder /archive, whose path the files then hold. Move that folder away
afterwards, so that the tests cannot find the audio there. The archive leaves out all audio,
Whisper's weights and, for their size, the pictures and the cached features.
"""

import csv
import json
import re
import shutil
import subprocess
import sys
import tarfile
from os import chdir, environ
from pathlib import Path

from pysnid.review.desk import Act
from pysnid.review.opening import open_desk
from synthetic_audio import write_audio

ARCHIVE = Path(__file__).resolve().with_name("f534322.tar.gz")
LEFT_OUT = {".wav", ".mp3", ".flac", ".safetensors", ".jpg", ".png", ".npz"}

ELAN_LYRICS = """<TIER LINGUISTIC_TYPE_REF="pysnid" TIER_ID="lyrics"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a900" TIME_SLOT_REF1="ts900" TIME_SLOT_REF2="ts901">
<ANNOTATION_VALUE>Ma mie, ma douce</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
"""
ELAN_CHECKED = """TIER_ID="checked"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a901" TIME_SLOT_REF1="ts902" TIME_SLOT_REF2="ts903">
<ANNOTATION_VALUE>heard twice</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
"""
ELAN_TIMES = """<TIME_SLOT TIME_SLOT_ID="ts900" TIME_VALUE="1000" />
<TIME_SLOT TIME_SLOT_ID="ts901" TIME_VALUE="4000" />
<TIME_SLOT TIME_SLOT_ID="ts902" TIME_VALUE="0" />
<TIME_SLOT TIME_SLOT_ID="ts903" TIME_VALUE="8000" />
"""
PRAAT_NOTES = """    item [99]:
        class = "IntervalTier"
        name = "notes"
        xmin = 0
        xmax = 36
        intervals: size = 2
        intervals [1]:
            xmin = 0
            xmax = 5
            text = "A dog barks"
        intervals [2]:
            xmin = 5
            xmax = 36
            text = ""
"""


def pysnid(command):
    words = [sys.executable, "-m", "pysnid", *command.split()]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def edit_text(name, old, new):
    text, count = re.subn(old, new, Path(name).read_text("utf-8"), count=1)
    assert count == 1, (name, old)
    Path(name).write_text(text, "utf-8")


def edit_row(name, where, /, **cells):
    """Change the one row that has these cells, or delete it. A `start` is in whole seconds."""
    delimiter = "\t" if name.endswith(".tsv") else ","
    rows = [*csv.DictReader(Path(name).read_text("utf-8-sig").splitlines(), delimiter=delimiter)]
    chosen = []
    for row in rows:
        rounded = row | {"start": round(float(row.get("start", 0)))}
        if where.items() <= rounded.items():
            chosen.append(row)
    assert len(chosen) == 1, (name, where, rows)
    if cells:
        chosen[0].update(cells)
    else:
        rows.remove(chosen[0])
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, [*(rows[0] | cells)], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def act_in_browser(folder, recording, **act):
    desk = open_desk(Path(folder))
    desk.act(recording, Act.read({"version": desk.view(recording)["version"], **act}))
    desk.close()


def label_at(folder, recording, second):
    for line in Path(folder, "turns.tsv").read_text("utf-8-sig").splitlines()[1:]:
        id_, _, start, end, label, *_ = line.split("\t")
        if id_ == recording and float(start) <= second < float(end):
            return label
    raise LookupError(f"{recording} has no turn at {second} s")


def make_models():
    for model, options in (("plain", "--encoder none"), ("whisper", "")):
        pysnid(f"enroll --out {model} --speech memos --singing songs {options}")
        Path(f"{model}.tsv").write_text(pysnid(f"identify {model} clips --scores"), "utf-8")
        Path(f"{model}.singers.tsv").write_text(pysnid(f"model list {model}"), "utf-8")


def make_linked_result():
    command = "diarize tapes --out linked --link --format eaf --format textgrid"
    pysnid(command)
    # These are two voices, so it takes two answers to make them one.
    act_in_browser("linked", "three", verb="answer", text="same", span=[0.5, 3.5], to=[12.5, 15.5])
    act_in_browser("linked", "three", verb="answer", text="same", span=[3.5, 6.5], to=[15.5, 18.5])
    act_in_browser("linked", "one", verb="split", on="item", to=[21.5, 21.5])

    singers = "linked/singers.csv"
    edit_row(singers, {"label": label_at("linked", "one", 3)}, name="Ana", village="Foix")
    # One name for two rows merges them.
    edit_row(singers, {"label": label_at("linked", "two", 15)}, name="Зоя")
    edit_row(singers, {"label": label_at("linked", "four", 3)}, name="Зоя")
    pysnid(command)

    edit_text("linked/one.eaf", 'TIER_ID="singer[0-9]+"', 'TIER_ID="Bo B"')
    edit_text("linked/one.eaf", "</TIME_ORDER>", ELAN_TIMES + "</TIME_ORDER>")
    edit_text("linked/one.eaf", 'TIER_ID="checked" />', ELAN_CHECKED + ELAN_LYRICS)
    pysnid(command)

    grid = Path("linked/two.TextGrid")
    edit_text(grid, r"\nsize = (\d+)", lambda found: f"\nsize = {int(found[1]) + 1}")
    edit_text(grid, 'text = "Ana"', 'text = "Guest"')
    grid.write_text(grid.read_text("utf-8") + PRAAT_NOTES, "utf-8")
    pysnid(command)

    turns, items = "linked/turns.tsv", "linked/items.csv"
    edit_row(turns, {"recording": "one", "start": 36}, end="42.000", remark="Fades out")
    pysnid(command)
    edit_row(items, {"recording": "one", "start": 0}, title="Se canta", shelf="A 12")
    edit_row(items, {"recording": "one", "start": 36}, end="44.5", title="Waltz #2")
    edit_row(items, {"recording": "two", "start": 24})
    pysnid(command)

    # These edits are saved, and no run has taken them in.
    edit_row(singers, {"label": label_at("linked", "three", 3)}, name="Лев", village="Oust")
    edit_row(items, {"recording": "three", "start": 0}, title="Lullaby", shelf="B 7")
    edit_row(turns, {"recording": "two", "start": 0}, checked="yes")
    edit_text("linked/four.eaf", ">Ana<", ">speech<")
    edit_text("linked/one.new.eaf", "Ma mie, ma douce", "Ma mie, ma douce amie")


def make_tracks():
    pysnid("tracks tapes/one.wav tapes/two.wav --out tracks --format flac --album Party")
    listed = "tracks/tracks.csv"
    edit_row(listed, {"recording": "one.wav", "start": 0}, singer="Ana", title="Jolene", key="C#m")
    edit_row(listed, {"recording": "one.wav", "start": 12})
    edit_row(listed, {"recording": "one.wav", "start": 36}, start="36.5", singer="Bo B & Зоя")
    pysnid("tracks --out tracks")
    # This edit is saved, and no run has taken it in.
    edit_row(listed, {"recording": "two.wav", "start": 24}, title="Калинка", key="Am")


def make_work_folder():
    pysnid("init kit")
    command = "kit/egs/diadems/run.sh --data tapes --work work --link true --format eaf --nj 1"
    subprocess.run(command.split(), check=True, env=environ | {"PYSNID_PYTHON": sys.executable})
    results, singers = "work/exp/default/results", "work/exp/default/linked/singers.csv"
    edit_row(singers, {"label": label_at(results, "one", 3)}, name="Ana", village="Foix")
    edit_row(f"{results}/turns.tsv", {"recording": "three", "start": 0}, name="Лев")
    edit_row(f"{results}/items.csv", {"recording": "one", "start": 0}, title="Se canta")
    subprocess.run(command.split(), check=True, env=environ | {"PYSNID_PYTHON": sys.executable})
    # These edits are saved, and no run has taken them in.
    edit_row(singers, {"label": label_at(results, "one", 15)}, name="Bo B")
    edit_row(f"{results}/items.csv", {"recording": "two", "start": 24}, title="Lullaby")
    shutil.rmtree("kit")


def archived(entry):
    path = Path(entry.name)
    is_features = path.suffix == ".ark" and "gmms" not in path.parts
    if path.suffix in LEFT_OUT or is_features:
        return None
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


chdir("/archive")
Path("audio.json").write_text(json.dumps(write_audio("."), ensure_ascii=False), "utf-8")
make_models()
make_linked_result()
make_tracks()
make_work_folder()
with tarfile.open(ARCHIVE, "w:gz") as archive:
    for path in sorted(Path().iterdir()):
        if path.name not in ("tapes", "memos", "songs", "clips"):
            archive.add(path, filter=archived)
