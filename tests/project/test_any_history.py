"""Commands, edits, copies, renames and kills in any order lose nothing, and confirm nothing."""

import os
import random
import shutil
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from pysnid.items.item import Item

SEEDS = range(int(os.environ.get("PYSNID_TEST_HISTORIES", 4)))
STEPS = 60
KILLED = 9
SONGS = [Item(3 * n, 3 * n + 3, (f"Singer {n % 3 + 1}",), f"Song {n + 1}") for n in range(6)]


@dataclass
class Folder:
    """What a person has done in one output folder."""

    command: str
    turns: set = field(default_factory=set)
    """Each as (tape, start, end, name). A song's tape is 0, and a named row's times are too."""
    linked: set = field(default_factory=set)
    unread: set = field(default_factory=set)
    """The files with edits that no run has seen through."""


class World:
    def __init__(self, seed, pysnid, person, write_tape):
        self.random, self.pysnid, self.person = random.Random(seed), pysnid, person
        self.names = (f"Name{number}" for number in range(1000))
        self.tapes = {1: Path("tapes/one.wav"), 2: Path("tapes/two.wav")}
        self.ids, self.log = {}, []
        for number, path in self.tapes.items():
            write_tape(path, turns=8, seed=number)
        write_tape("night.wav")
        write_tape("people/Ana.wav", turns=1)
        self.inputs = self.read_inputs()
        pysnid("enroll", "--out", "model", "--singing", "people", "--method", "paper")
        self.model = person.contents("model")
        self.folders = {"results": Folder("diarize"), "tracks": Folder("tracks")}
        self.backups = []
        for name in self.folders:
            self.run(name)

    def read_inputs(self):
        return [path.read_bytes() for path in (*self.tapes.values(), Path("night.wav"))]

    def pick(self, command=None):
        return self.random.choice(
            [n for n, f in self.folders.items() if command in (None, f.command)]
        )

    def words(self, name):
        if self.folders[name].command == "tracks":
            return [
                "tracks",
                *["night.wav"] * (not Path(name).exists() or self.random.random() < 0.5),
                "--out",
                name,
            ]
        formats = self.random.sample(
            ["eaf", "textgrid", "audacity", "csv"], self.random.randint(0, 3)
        )
        options = [["--link"], ["--corrections", name] * Path(name).exists()]
        chosen = (word for option in options if self.random.random() < 0.5 for word in option)
        return ["diarize", "tapes", "--out", name, "--format", ",".join(formats), *chosen]

    def run(self, name=None):
        name = name or self.pick()
        words, folder = self.words(name), self.folders[name]
        self.log.append((words,))
        self.pysnid(*words)
        folder.unread.clear()
        if folder.command == "tracks":
            rows = [row for row in self.person.rows(f"{name}/tracks.csv") if row["confirmed"]]
            found = {(0, float(r["start"]), float(r["end"]), r["singer"]) for r in rows}
        else:
            numbers = {path.relative_to("tapes").as_posix(): n for n, path in self.tapes.items()}
            rows = self.person.rows(f"{name}/turns.tsv")
            self.ids |= {row["recording"]: numbers[row["file"]] for row in rows}
            found = {
                (numbers[row["file"]], float(row["start"]), float(row["end"]), row["label"])
                for row in rows
                if row["checked"] == "yes"
            }
        if "--link" in words:
            assert folder.linked <= {row["name"] for row in self.person.rows(f"{name}/singers.csv")}
            # There a name typed for the whole voice may replace that of a turn.
            assert {turn[:3] for turn in found} == {turn[:3] for turn in folder.turns}
        else:
            assert found == folder.turns
        if self.random.random() < 0.3:
            before = self.person.contents(name)
            self.pysnid(*words)
            assert self.person.contents(name) == before

    def kill(self):
        words, left = self.words(self.pick()), self.random.randint(1, 40)
        self.log.append(
            (
                "killed",
                left,
                words,
            )
        )
        if (child := os.fork()) == 0:
            countdown = iter(range(left))

            def die_in_time(event, _):
                if event in ("os.rename", "os.remove") and next(countdown, None) is None:
                    os._exit(KILLED)

            sys.addaudithook(die_in_time)
            try:
                self.pysnid(*words)
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, KILLED)
        self.ids |= {path.stem: number for number, path in self.tapes.items()}

    def annotation_files(self, name):
        files = (path for path in sorted(Path(name).iterdir()) if path.is_file())
        return [
            p for p in files if p.name in ("rttm", "turns.tsv") or p.name.split(".")[0] in self.ids
        ]

    def edit_a_turn(self):
        name = self.pick("diarize")
        folder, path = self.folders[name], self.random.choice(self.annotation_files(name))
        stem = path.name.split(".")[0]
        id_ = stem if stem in self.ids else self.random.choice(sorted(self.ids))
        taken = [(start, end) for tape, start, end, _ in folder.turns if tape == self.ids[id_]]
        free = [
            index
            for index, (start, end, _) in enumerate(self.person.guesses(path, id_))
            if all(end <= first or last <= start for first, last in taken)
        ]
        if free:
            turn = self.person.type_name(path, self.random.choice(free), next(self.names), id_)
            self.log.append(
                (
                    path,
                    turn,
                )
            )
            folder.turns.add((self.ids[id_], *turn))
            folder.unread.add(path.name)

    def name_a_singer(self):
        name = self.pick("diarize")
        if (path := Path(name, "singers.csv")).exists():
            rows, typed = self.person.rows(path), next(self.names)
            if nameless := [index for index, row in enumerate(rows) if not row["name"]]:
                self.person.set_cell(path, self.random.choice(nameless), name=typed)
                self.folders[name].linked.add(typed)

    def name_a_song(self):
        name, index, typed = (
            self.pick("tracks"),
            self.random.randrange(len(SONGS)),
            next(self.names),
        )
        self.person.set_cell(f"{name}/tracks.csv", index, singer=typed)
        folder, song = self.folders[name], SONGS[index]
        self.log.append(
            (
                name,
                index,
                typed,
            )
        )
        folder.turns = {turn for turn in folder.turns if turn[1] != song.start} | {
            (0, *song.span, typed)
        }

    def keep_a_backup(self):
        name = self.pick("diarize")
        path = self.random.choice(self.annotation_files(name))
        if path.name in ("rttm", "turns.tsv") and path.name not in self.folders[name].unread:
            self.backups.append((path, path.read_bytes()))
        shutil.copy(path, path.with_name(f"copy of {path.name}" + ".rttm" * (not path.suffix)))

    def put_a_backup_back(self):
        if self.backups:
            path, content = self.random.choice(self.backups)
            if path.name not in self.folders[path.parent.name].unread:
                self.log.append(
                    (
                        "put back",
                        path,
                    )
                )
                path.write_bytes(content)

    def delete_a_file(self):
        name = self.pick("diarize")
        path = self.random.choice(self.annotation_files(name))
        if path.name not in {"rttm", *self.folders[name].unread}:
            self.log.append(
                (
                    "deleted",
                    path,
                )
            )
            path.unlink()

    def copy_a_folder(self):
        name, new = self.pick(), f"copy{len(self.folders)}"
        self.log.append(
            (
                "copied",
                name,
                new,
            )
        )
        shutil.copytree(name, new, ignore=shutil.ignore_patterns(".*"))
        old = self.folders[name]
        self.folders[new] = replace(
            old, turns={*old.turns}, linked={*old.linked}, unread={*old.unread}
        )

    def lose_a_hidden_folder(self):
        shutil.rmtree(Path(self.pick(), ".pysnid"), ignore_errors=True)

    def rename_a_tape(self):
        number = self.random.choice([*self.tapes])
        new = Path("tapes", self.random.choice(["", "1987"]), f"{next(self.names)}.wav")
        new.parent.mkdir(exist_ok=True)
        self.log.append(
            (
                "renamed",
                number,
                new,
            )
        )
        self.tapes[number] = self.tapes[number].rename(new)

    def give_the_wrong_folder(self):
        name = self.random.choice([*self.folders, "model"])
        commands = {
            "diarize": ["diarize", "tapes", "--out", name],
            "tracks": ["tracks", "night.wav", "--out", name],
            "enroll": ["enroll", "--singing", "people", "--out", name],
            "enroll songs": ["tracks", "night.wav", "--out", "unused", "--enroll", name],
            "import": ["data", "import", "tapes", name],
            "export": ["export", "results", "--out", name],
        }
        own = self.folders[name].command if name in self.folders else "enroll"
        words = self.random.choice([w for key, w in commands.items() if not key.startswith(own)])
        before = self.person.contents(name)
        assert "holds the output of" in self.pysnid(*words, status=1).err
        assert self.person.contents(name) == before
        assert not Path("unused").exists()


WEIGHTS = {
    World.run: 5,
    World.kill: 3,
    World.edit_a_turn: 5,
    World.name_a_singer: 1,
    World.name_a_song: 2,
    World.keep_a_backup: 2,
    World.put_a_backup_back: 1,
    World.delete_a_file: 1,
    World.copy_a_folder: 0.5,
    World.lose_a_hidden_folder: 1,
    World.rename_a_tape: 1,
    World.give_the_wrong_folder: 1,
}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked process")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_or_invented(seed, pysnid, person, write_tape, monkeypatch, request):
    monkeypatch.setattr("pysnid.pipelines.tracks.songs_in", lambda *_: SONGS)
    world = World(seed, pysnid, person, write_tape)
    request.addfinalizer(lambda: print(*world.log, sep="\n"))
    for act in world.random.choices([*WEIGHTS], [*WEIGHTS.values()], k=STEPS):
        act(world)
        assert not [p for p in Path().glob("*/.*/**/*") if p.suffix in (".mp3", ".m4a", ".npy")]
    for name in world.folders:
        world.run(name)
    assert any(folder.turns for folder in world.folders.values())
    assert world.read_inputs() == world.inputs
    assert person.contents("model") == world.model
