"""Commands, edits, stale copies, undo and kills in any order lose nothing, and confirm nothing."""

import copy
import os
import random
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from pysnid import Project
from pysnid.edits import NewSinger, Segment, SetItem, SetTurns
from pysnid.items.item import Item

SEEDS = range(int(os.environ.get("PYSNID_TEST_HISTORIES", 4)))
STEPS = 70
KILLED = 9
SONGS = [Item(3 * n, 3 * n + 3, (f"Singer {n % 3 + 1}",), f"Song {n + 1}") for n in range(6)]
LISTS = "rttm", "turns.tsv", "items.csv", "singers.csv", "tracks.csv"


@dataclass
class Folder:
    """What a person has decided in one output folder."""

    command: str
    confirmed: dict = field(default_factory=dict)
    """The name of each (tape, start, end). A song's tape is 0."""
    titles: dict = field(default_factory=dict)
    """By the tape, and the item's number or the song's start."""
    linked_names: dict = field(default_factory=dict)
    """What was typed in singers.csv, by label."""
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

    def note(self, *what):
        self.log.append(what)

    def read_inputs(self):
        return [path.read_bytes() for path in (*self.tapes.values(), Path("night.wav"))]

    def pick(self, command=None):
        names = [name for name, each in self.folders.items() if command in (None, each.command)]
        return self.random.choice(names)

    def words(self, name):
        gives_audio = not Path(name).exists() or self.random.random() < 0.5
        if self.folders[name].command == "tracks":
            return ["tracks", *["night.wav"] * gives_audio, "--out", name]
        words = ["diarize", *["tapes"] * gives_audio, "--out", name]
        formats = self.random.sample(["eaf", "textgrid", "audacity", "csv"], 2)
        words += self.random.choice([[], ["--format", "none"], ["--format", ",".join(formats)]])
        words += self.random.choice([[], ["--link"], ["--link"], ["--no-link"]])
        if Path(name).exists() and self.random.random() < 0.3:
            words += ["--corrections", name]
        return words

    def run(self, name=None):
        name = name or self.pick()
        words = self.words(name)
        self.note(words)
        self.pysnid(*words)
        self.check(name)
        if self.random.random() < 0.3:
            before = self.person.contents(name)
            self.pysnid(*words)
            assert self.person.contents(name) == before

    def check(self, name):
        """Exactly what a person confirmed is confirmed, and all else that they typed is there."""
        folder, confirmed = self.folders[name], {}
        folder.unread.clear()
        if folder.command == "tracks":
            items = self.person.rows(f"{name}/tracks.csv")
            for row in items:
                if row["confirmed"]:
                    confirmed[0, float(row["start"]), float(row["end"])] = row["singer"]
        else:
            items = self.person.rows(f"{name}/items.csv")
            numbers = {path.relative_to("tapes").as_posix(): n for n, path in self.tapes.items()}
            for row in self.person.rows(f"{name}/turns.tsv"):
                tape = self.ids[row["recording"]] = numbers[row["file"]]
                if row["checked"] == "yes":
                    confirmed[tape, float(row["start"]), float(row["end"])] = row["label"]
            if Project(name).settings.link:
                rows = self.person.rows(f"{name}/singers.csv")
                assert folder.linked_names.items() <= {r["label"]: r["name"] for r in rows}.items()
        assert confirmed == folder.confirmed
        titles = [row["title"] for row in items if row["title"].startswith("Name")]
        assert sorted(titles) == sorted(folder.titles.values())

    def kill(self):
        words, left = self.words(self.pick()), self.random.randint(1, 40)
        self.note("killed", left, words)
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

    # Edits

    def annotation_files(self, name):
        files = (path for path in sorted(Path(name).iterdir()) if path.is_file())
        return [p for p in files if p.name in LISTS[:2] or p.name.split(".")[0] in self.ids]

    def is_free(self, folder, tape, start, end):
        taken = [span for own_tape, *span in folder.confirmed if own_tape == tape]
        return all(end <= first or last <= start for first, last in taken)

    def edit_a_turn(self, path=None):
        path = path or self.random.choice(self.annotation_files(self.pick("diarize")))
        folder, stem = self.folders[path.parent.name], path.name.split(".")[0]
        id_ = stem if stem in self.ids else self.random.choice(sorted(self.ids))
        guesses = enumerate(self.person.guesses(path, id_))
        if free := [n for n, (*span, _) in guesses if self.is_free(folder, self.ids[id_], *span)]:
            *span, typed = self.person.type_name(
                path, self.random.choice(free), next(self.names), id_
            )
            self.note(path, id_, span, typed)
            folder.confirmed[self.ids[id_], *span] = typed
            folder.unread.add(path.name)

    def name_a_singer(self, path=None):
        path = path or Path(self.pick("diarize"), "singers.csv")
        folder = self.folders[path.parent.name]
        for index, row in enumerate(self.person.rows(path) if path.exists() else ()):
            if not (row["name"] or row["label"] in folder.linked_names):
                typed = folder.linked_names[row["label"]] = next(self.names)
                self.note(path, row["label"], typed)
                self.person.set_cell(path, index, name=typed)
                folder.unread.add(path.name)
                return

    def name_a_song(self, path=None):
        path = path or Path(self.pick("tracks"), "tracks.csv")
        index, typed = self.random.randrange(len(SONGS)), next(self.names)
        self.note(path, index, typed)
        self.person.set_cell(path, index, singer=typed)
        self.folders[path.parent.name].confirmed[0, *SONGS[index].span] = typed
        self.folders[path.parent.name].unread.add(path.name)

    def title_an_item(self, path=None):
        if path is None:
            name = self.pick()
            path = Path(name, "tracks.csv" if self.folders[name].command == "tracks" else LISTS[2])
        rows, typed = self.person.rows(path), next(self.names)
        row = rows[index := self.random.randrange(len(rows))]
        self.note(path, index, "titled", typed)
        self.person.set_cell(path, index, title=typed)
        folder = self.folders[path.parent.name]
        folder.titles[self.ids.get(row["recording"], 0), row.get("number", row["start"])] = typed
        folder.unread.add(path.name)

    def edit_in_the_browser(self, name=None):
        """The files are left as they are, so each becomes a stale copy."""
        self.run(name := name or self.pick())
        project, folder, typed = Project(name), self.folders[name], next(self.names)
        if project.is_night:
            song = self.random.choice(project.result("night").items)
            project.edit([SetItem("night", song.id, singers=[NewSinger(typed)])])
            folder.confirmed[0, *song.span] = typed
        else:
            result = project.result(self.random.choice(project.recordings()))
            tape = self.ids[result.label]
            if free := [t.span for t in result.singing if self.is_free(folder, tape, *t.span)]:
                span = self.random.choice(free)
                project.edit([SetTurns(result.id, [Segment(*span, NewSinger(typed))])])
                folder.confirmed[tape, *span] = typed
        self.note("in the browser", name, typed)

    def edit_and_undo(self):
        self.run(name := self.pick())
        before, steps = copy.deepcopy(self.folders[name]), len(Project(name).history()[0])
        if self.random.random() < 0.5:
            self.edit_in_the_browser(name)
        else:
            self.title_an_item(Path(name, "tracks.csv" if before.command == "tracks" else LISTS[2]))
            self.run(name)
        if len(Project(name).history()[0]) == steps:
            return
        after, self.folders[name] = self.folders[name], before
        self.note("undo", name)
        self.pysnid("undo", name)
        self.check(name)
        if self.random.random() < 0.5:
            self.note("redo", name)
            self.pysnid("redo", name)
            self.folders[name] = after
            self.check(name)

    # Copies

    def keep_a_backup(self):
        name = self.pick()
        for path in (Path(name, listed) for listed in LISTS):
            if path.exists() and path.name not in self.folders[name].unread:
                self.backups.append((path, path.read_bytes()))

    def put_a_backup_back(self):
        """It may have been opened and changed first."""
        if not self.backups:
            return
        path, content = self.backups.pop(self.random.randrange(len(self.backups)))
        if path.name in self.folders[path.parent.name].unread:
            return
        self.note("put back", path)
        path.write_bytes(content)
        edits = {"items.csv": self.title_an_item, "singers.csv": self.name_a_singer}
        edits["tracks.csv"] = self.random.choice([self.name_a_song, self.title_an_item])
        if self.random.random() < 0.7:
            edits.get(path.name, self.edit_a_turn)(path)

    def copy_a_file(self):
        path = self.random.choice(self.annotation_files(self.pick("diarize")))
        self.note("copied", path)
        shutil.copy(path, path.with_name(f"copy of {path.name}" + ".rttm" * (not path.suffix)))

    def delete_a_file(self):
        name = self.pick("diarize")
        path = self.random.choice(self.annotation_files(name))
        if path.name not in {"rttm", *self.folders[name].unread}:
            self.note("deleted", path)
            path.unlink()

    def copy_a_folder(self):
        name, new = self.pick(), f"copy{len(self.folders)}"
        self.note("copied", name, new)
        shutil.copytree(name, new, ignore=shutil.ignore_patterns(".*"))
        self.folders[new] = copy.deepcopy(self.folders[name])

    def lose_a_folder(self):
        path = Path(self.pick(), self.random.choice([".pysnid", "cache"]))
        self.note("lost", path)
        shutil.rmtree(path, ignore_errors=True)

    def rename_a_tape(self):
        number = self.random.choice([*self.tapes])
        new = Path("tapes", self.random.choice(["", "1987"]), f"{next(self.names)}.wav")
        new.parent.mkdir(exist_ok=True)
        self.note("renamed", number, new)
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
    World.run: 4,
    World.kill: 3,
    World.edit_a_turn: 4,
    World.name_a_singer: 1,
    World.name_a_song: 2,
    World.title_an_item: 2,
    World.edit_in_the_browser: 1.5,
    World.edit_and_undo: 1,
    World.keep_a_backup: 2,
    World.put_a_backup_back: 4,
    World.copy_a_file: 1,
    World.delete_a_file: 1,
    World.copy_a_folder: 0.5,
    World.lose_a_folder: 1,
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
    for step in world.random.choices([*WEIGHTS], [*WEIGHTS.values()], k=STEPS):
        step(world)
        assert not [p for p in Path().glob("*/.*/**/*") if p.suffix in (".flac", ".m4a", ".npy")]
    for name in world.folders:
        world.run(name)
    assert any(folder.confirmed for folder in world.folders.values())
    assert world.read_inputs() == world.inputs
    assert person.contents("model") == world.model
