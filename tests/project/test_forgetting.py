"""Forgetting a person, through the command."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pysnid import Item, Project, UserError, enroll, load_model, save_model
from pysnid.edits import NameSinger, NewSinger, SetItem
from pysnid.formats.audio import Audio, write_wav
from pysnid.project.album import enroll_night
from pysnid.project.night import remove_file
from pysnid.simulate.voices import make_voices, sing
from pysnid.store.roster import read_roster

SECRETS = "Yifen", "Mill Lane"


def files_with_secrets(folder="out"):
    found = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        content = (str(path).encode() + path.read_bytes()).lower()
        if any(word.lower().encode() in content for word in SECRETS):
            found.append(path.as_posix())
    return found


def loudness(path, start, end):
    return np.abs(Audio(Path(path)).read()[start * 16_000 : end * 16_000]).max()


@pytest.fixture
def diarize(pysnid, person):
    """Tape a has Leon until 8 s and Yifen from 13 s. Tape b has only Leon."""
    leon, yifen = make_voices(2)
    gap = np.zeros(5 * 16_000)
    write_wav(Path("tapes/a.wav"), np.concatenate([sing(leon, 8, 1), gap, sing(yifen, 8, 2)]))
    write_wav(Path("tapes/b.wav"), sing(leon, 8, 3))

    def run(*options):
        pysnid("diarize", *options, "--out", "out")
        return [(r["kind"], r["singer"], r["title"]) for r in person.rows("out/items.csv")]

    run("tapes", "--link", "--format", "eaf,csv")
    person.set_cell("out/singers.csv", 0, name="Leon", address="Sète")
    person.set_cell("out/singers.csv", 1, name="Yifen", address="Mill Lane")
    person.set_cell("out/items.csv", 1, title="Lullaby", place="Mill Lane")
    person.set_cell("out/items.csv", 2, title="For YIFEN")
    person.set_cell("out/recordings.csv", 1, source="Yifen's niece")
    run()
    return run


AFTER = [("solo", "Leon", ""), ("restricted", "", "Lullaby"), ("solo", "Leon", "For (restricted)")]


def test_nothing_of_them_is_left_and_nothing_of_the_others_is_lost(diarize, pysnid, person):
    text = Path("out/a.eaf").read_text("utf-8")
    Path("out/a.eaf").write_text(text.replace('TIER_ID="Leon"', 'TIER_ID="Leon" '), "utf-8")
    person.set_cell("out/turns.tsv", 0, checked="yes", remark="with Yifen")
    shutil.copy("out/decisions.json", "out/decisions.old1.json")
    Path("out/my notes.md").write_text("Ask Yifen")
    original = Path("tapes/a.wav").read_bytes()

    said = pysnid("forget", "out", "yifen", "--yes").out
    assert files_with_secrets() == ["out/my notes.md"]
    assert [Path(line).name for line in said.split("export:\n")[1].splitlines()] == [
        "a.wav",
        "my notes.md",
    ]
    assert Path("tapes/a.wav").read_bytes() == original
    assert diarize() == AFTER
    assert [name for *_, name in person.checked("out")] == ["Leon"]
    assert [(r["name"], r["address"]) for r in person.rows("out/singers.csv")] == [("Leon", "Sète")]
    assert "restricted" in [row["label"] for row in person.rows("out/turns.tsv")]
    assert (
        loudness("out/report/a/audio.flac", 13, 21)
        < 1e-3
        < loudness("out/report/a/audio.flac", 0, 8)
    )
    assert "nothing to undo" in pysnid("undo", "out", status=1).err


def test_no_later_run_or_older_list_brings_them_back(diarize, pysnid, person):
    lists = "singers.csv", "items.csv", "recordings.csv", "rttm"
    older = {name: Path("out", name).read_bytes() for name in lists}
    pysnid("forget", "out", "Yifen", "--yes")
    shutil.rmtree("out/cache")
    for name, content in older.items():
        Path("out", name).write_bytes(content)
    assert diarize("tapes", "--max-singers", 3) == AFTER
    assert [len(voices) for voices in read_roster(Path("out")).values()] == [1, 1]
    assert files_with_secrets() == []
    with pytest.raises(UserError, match="is restricted"):
        Project("out").edit([SetItem("a", 2, singers=[NewSinger("Yifen")])])


def test_every_export_is_silent_there(diarize, pysnid):
    pysnid("forget", "out", "Yifen", "--yes")
    pysnid("export", "out", "--out", "handed", "--audio", "--tracks")
    assert files_with_secrets("handed") == []
    for path in ("handed/audio/a.flac", "handed/report/a/audio.flac"):
        assert loudness(path, 13, 21) < 1e-3 < loudness(path, 0, 8)
    assert len([*Path("handed/tracks").rglob("*.flac")]) == 2


def test_it_needs_no_audio(diarize, pysnid):
    shutil.move("tapes", "unplugged")
    pysnid("forget", "out", "Yifen", "--yes")
    assert files_with_secrets() == []
    assert not Path("out/report/a/audio.flac").exists()
    assert [len(voices) for voices in read_roster(Path("out")).values()] == [1, 1]
    shutil.move("unplugged", "tapes")
    assert diarize() == AFTER
    assert loudness("out/report/a/audio.flac", 13, 21) < 1e-3


@pytest.mark.parametrize("has_audio", [True, False])
def test_a_search_never_finds_them(diarize, pysnid, has_audio):
    write_wav(Path("clip.wav"), sing(make_voices(2)[1], 8, 5))
    assert Project("out").search("clip.wav", top=1)[0].singer == "Yifen"
    if not has_audio:
        shutil.move("tapes", "unplugged")
    pysnid("forget", "out", "Yifen", "--yes")
    assert [hit.singer for hit in Project("out").search("clip.wav", top=9)] == ["Leon", "Leon"]


@pytest.mark.parametrize(("answer", "status"), [("", 1), ("no\n", 1), ("yes\n", 0)])
def test_it_asks_first(diarize, pysnid, person, monkeypatch, answer, status):
    before = person.contents("out")
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert "a.wav: 8 s will be restricted" in pysnid("forget", "out", "Yifen", status=status).out
    assert (person.contents("out") == before) == bool(status)


def test_a_model_forgets_them_if_it_is_given_and_is_named_if_it_is_not(diarize, pysnid):
    for name, voice in zip(("Leon", "Yifen"), make_voices(2), strict=True):
        write_wav(Path(f"people/{name}/1.wav"), sing(voice, 8, 7))
    pysnid("enroll", "--singing", "people", "--out", "model")
    diarize("--singers", "model")
    assert Path("model").absolute() in Project("out").forget("Yifen", dry_run=True).remaining
    pysnid("forget", "out", "Yifen", "--singers", "model", "--yes")
    assert [*load_model("model").singers] == ["Leon"]
    assert files_with_secrets() == files_with_secrets("model") == []


def test_a_model_forgets_the_turns_that_it_learned_under_an_earlier_name(diarize, pysnid):
    pysnid("enroll", "--singing", "tapes", "--turns", "out", "--out", "model")
    assert sorted(load_model("model").singers) == ["Leon", "Yifen"]
    project = Project("out")
    (id_,) = (id_ for id_, person in project.singers().items() if person.name == "Yifen")
    project.edit([NameSinger(id_, "Yvonne")])
    project.forget("Yvonne", "model")
    assert [*load_model("model").singers] == ["Leon"]
    assert files_with_secrets("model") == []


@pytest.mark.parametrize("has_a_memo", [False, True])
def test_a_model_unlearns_their_song_and_keeps_the_rest_of_a_namesake(night_of, has_a_memo):
    night = night_of("Singer 1", "Singer 2")
    model = night.folder.with_name("friends")
    memos = {"Leon": [(sing(make_voices(3)[2], 8, 7), 16000)]}
    if has_a_memo:
        memos["Bo"] = [(sing(make_voices(2)[1], 8, 7), 16000)]
    save_model(enroll(singing=memos), model)
    before = {name: singer.seconds for name, singer in load_model(model).singers.items()}
    song = night.result("night").items[0]
    night.edit([NameSinger(song.singer_ids[0], "Bo"), SetItem("night", song.id, confirmed=True)])
    enroll_night(night, model)
    assert load_model(model).singers["Bo"].seconds > before.get("Bo", 0)

    night.edit([NameSinger(song.singer_ids[0], "Robert")])
    night.forget("Robert", model)
    after = {name: singer.seconds for name, singer in load_model(model).singers.items()}
    assert after == pytest.approx(before)


def test_the_name_that_a_running_order_has_for_them_goes_too(night_of, monkeypatch):
    night = night_of("Singer 1", "Singer 2")
    (singer,) = night.result("night").items[0].singer_ids
    night.edit([NameSinger(singer, "Yifen")])

    def songs_in(features, joins, model, method, hints, as_corrected):
        names = [request.singers or ("Singer 1",) for request in hints.order]
        return [Item(0, 3, names[0], "One", 0.9), Item(4, 7, names[1], "Two", 0.9)]

    monkeypatch.setattr("pysnid.pipelines.tracks.songs_in", songs_in)
    (order := night.folder / "queue.txt").write_text("Yifen - One\nLeon - Two\n")
    night.add(order=order)
    night.run()
    night.edit([NameSinger(singer, "Yvonne")])
    assert order in night.forget("Yvonne").remaining
    order.unlink()
    assert files_with_secrets(night.folder) == []


def test_a_name_that_fits_two_people_or_nobody_is_refused(tape):
    tape.edit([NameSinger(1, "Ana"), NameSinger(2, "Ana")])
    for name, message in (("Ana", "id:1 in tape, id:2 in tape"), ("Bo", "no singer called 'Bo'")):
        with pytest.raises(UserError, match=message):
            tape.forget(name)


def test_a_label_means_whoever_shows_it_now(diarize, pysnid):
    write_wav(Path("tapes/c.wav"), sing(make_voices(3)[2], 8, 4))
    diarize("--link")
    diarize("--no-link")  # The stranger was singer3 across the project, and is now c's singer1.
    assert "no singer called" in pysnid("forget", "out", "singer3", "--yes", status=1).err
    *_, stranger = pysnid("people", "out").out.splitlines()
    for name in ("singer1", stranger.split("\t")[-1]):
        assert [*Project("out").forget(name, dry_run=True).segments] == ["c"]


def test_the_other_voice_of_a_duet_stays_whose_it_is(tape, guesses):
    guesses[-1] = replace(guesses[-1], label="singer3")  # Alone, it is heard as a stranger's.
    tape.forget("singer1")
    assert tape.result("tape").items[-1].singer_ids == (2,)


def test_any_spelling_goes_and_a_part_of_the_name_is_reported(tape):
    tape.edit([NameSinger(1, "Zoë Kovač")])
    notes = {"typed": "Zoe\u0308  Kovac\u030c", "remark": "Zoë leads"}
    tape.edit([SetItem("tape", 3, notes=notes)])
    assert tape.folder / "items.csv" in tape.forget("Zoë Kovač").remaining
    assert tape.result("tape").item(3).notes == {"typed": "(restricted)", "remark": "Zoë leads"}


def test_an_archives_list_does_not_bring_the_name_back(tape, tmp_path, caplog):
    box, facts = tmp_path / "box.csv", tmp_path / "facts.csv"
    box.write_text("start,singer,title,home\n5,Yifen,One,Mill Lane\n20,Bo,Two,Sète\n", "utf-8")
    facts.write_text("recording,place\ntape,Yifen's kitchen\n")
    for path in (box, facts):
        tape.correct(path)
    assert {box, facts} <= set(tape.forget("Yifen").remaining)
    tape.correct(facts)
    assert "facts.csv: names a person who has been forgotten" in caplog.text
    box.write_text(box.read_text("utf-8").replace("Two", "Second"), "utf-8")
    tape.correct(box)
    tape.run()
    assert tape.result("tape").items[2].title == "Second"
    assert files_with_secrets(tape.folder) == []


def test_a_longer_name_of_someone_elses_stays(tape):
    tape.edit([NameSinger(1, "Ana"), NameSinger(2, "Ana Maria")])
    tape.edit([SetItem("tape", 3, title="Banana, by Ana Maria for Ana")])
    tape.forget("Ana")
    item = tape.result("tape").item(3)
    assert (item.credit, item.title) == ("Ana Maria", "Banana, by Ana Maria for (restricted)")


@pytest.mark.parametrize("has_audio", [True, False])
def test_a_night_loses_their_tracks_and_keeps_the_others(night_of, person, has_audio):
    night = night_of("Yifen", "Singer 1", "Singer 1 & Yifen")
    night.configure(album="Yifen's party")
    night.edit([SetItem("night", night.result("night").items[1].id, title="For Yifen")])
    night.run()
    if not has_audio:
        night.folder.with_name("night.wav").unlink()
    night.forget("Yifen")
    assert files_with_secrets(night.folder) == []
    assert [path.name for path in night.folder.glob("*.flac")] == [
        "02 Singer 1 - For (restricted).flac"
    ]
    kinds = [row["kind"] for row in person.rows(night.folder / "tracks.csv")]
    assert kinds == ["restricted", "solo", "restricted"]
    night.export(handed := night.folder.with_name("handed"), audio=True)
    assert (files_with_secrets(handed), len([*handed.glob("*.flac")])) == ([], 1)


def test_a_night_that_starts_afresh_or_is_cut_anew_stays_silent_there(night_of):
    night = night_of("Yifen", "Singer 1")
    night.forget("Yifen")
    (night.folder / "tracks.csv").unlink()
    night.add()
    night.run()
    night.edit([SetItem("night", night.result("night").items[1].id, start=1)])
    night.run()
    (track,) = night.folder.glob("*.flac")
    assert loudness(track, 0, 2) < 1e-3 < loudness(track, 3, 5)


@pytest.mark.parametrize("is_the_only_file", [True, False])
def test_a_file_that_leaves_a_night_and_comes_back_stays_silent_there(
    night_of, write_tape, is_the_only_file
):
    night = night_of("Yifen", "Singer 1")
    file, other = (night.folder.with_name(name) for name in ("night.wav", "other.wav"))
    write_tape(other, turns=1, seed=1)
    night.forget("Yifen")
    (restricted,) = Project(night.folder).result("night").restricted
    if not is_the_only_file:
        night.add([file, other])
        night.run()
    with night.holding() as workspace:
        remove_file(workspace.store, str(file))

    night = Project(night.folder)
    night.add([other, file])
    night.run()
    assert night.result("night").restricted == ((restricted.start + 6, restricted.end + 6),)
