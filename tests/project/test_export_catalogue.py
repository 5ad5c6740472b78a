"""The catalogue that goes out: its JSON, its choice of items, and its audio."""

import hashlib
import json
import shutil
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import mutagen
import numpy as np
import pympi
import pytest
import soundfile

from pysnid import Project, edits
from pysnid.formats.audio import Audio
from pysnid.project import selection
from pysnid.timeline import Span

SCHEMA = json.loads(files("pysnid.formats").joinpath("catalogue.schema.json").read_text())
RATE = 8000
FORMATS = ["eaf", "textgrid", "audacity", "csv"]


def write_tone(path):
    """A minute of 997 Hz. Each item has a level of its own."""
    times = np.arange(60 * RATE) / RATE
    level = np.select([times < 18, times < 42], [0.02, 0.4], 0.1)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, level * np.sin(2 * np.pi * 997 * times), RATE)


@pytest.fixture
def project(item_spans, pysnid):
    """Zoë sings item 2, Bo leads item 3, and they share item 4."""
    write_tone("tapes/1987/side A.wav")
    project = Project("out")
    project.configure(formats=FORMATS)
    (id_,) = project.add("tapes", method="paper")
    project.run()
    items = project.result(id_).items
    project.edit(
        [
            edits.NameSinger(items[1].singer_ids[0], "Zoë"),
            edits.NameSinger(items[2].singer_ids[0], "Bogdan"),
            edits.SetItem(id_, items[1].id, title="=AC/DC?", notes={"mode": "dorian"}),
            edits.SetItem(id_, items[2].id, title="Secret", notes={"home_street": "Mill Lane"}),
        ]
    )
    project.run()
    return project


def catalogue():
    content = json.loads(Path("handed/catalogue.json").read_text("utf-8"))
    jsonschema.validate(content, SCHEMA, cls=jsonschema.Draft202012Validator)
    return content


def add_to_results(monkeypatch, **fields):
    result_of = selection.result_of
    monkeypatch.setattr(selection, "result_of", lambda *given: replace(result_of(*given), **fields))


def level(path, start, end):
    return np.abs(Audio(Path(path), start=start, end=end).read()).max()


def test_json_and_csv_agree_even_when_the_disk_is_unplugged(project, person, monkeypatch, tmp_path):
    checksum = hashlib.sha256(Path("tapes/1987/side A.wav").read_bytes()).hexdigest()
    shutil.rmtree("tapes")
    add_to_results(monkeypatch, notes={"place": "Sète"})
    project.export("handed")
    (recording,) = catalogue()["recordings"]
    (file,) = recording["files"]
    assert (file["path"], file["sha256"]) == ("1987/side A.wav", checksum)
    assert (recording["settings"], recording["notes"]) == ({"method": "paper"}, {"place": "Sète"})
    names = [[singer["name"] for singer in item["singers"]] for item in recording["items"]]
    assert names == [[], ["Zoë"], ["Bogdan"], ["Zoë", "Bogdan"]]
    ids = [item.id for item in project.result(recording["id"]).items]
    rows = person.rows("handed/items.csv")
    assert [item["id"] for item in recording["items"]] == ids
    assert [int(row["pysnid_item_id"]) for row in rows] == ids
    assert [json.loads(row["pysnid_singers"]) for row in rows] == names
    assert [*rows[0]][9:13] == ["confirmed", "mode", "home_street", "pysnid_item_id"]
    (row,) = person.rows("handed/recordings.csv")
    assert (row["place"], row["pysnid_sha256"]) == ("Sète", checksum)
    assert str(tmp_path).encode() not in b"".join(person.contents("handed").values())


def test_one_singers_export_has_nothing_of_the_others(project, pysnid, person, caplog):
    pysnid("export", "out", "--out", "handed", "--singer", "zoë", "--audio", "--by-singer")
    everything = person.contents("handed")
    text = b"".join(content + bytes(path) for path, content in everything.items())
    assert [
        w for w in (b"Bogdan", b"Secret", b"Mill Lane", b"home_street", b"group1") if w in text
    ] == []
    assert "side_A:4" in caplog.text
    (recording,) = catalogue()["recordings"]
    assert [item["number"] for item in recording["items"]] == [2]
    assert recording["excerpt"] == [{"start": 5, "end": 15}]
    samples, _ = soundfile.read(Path("handed", recording["audio"]))
    assert len(samples) == 60 * RATE
    assert np.flatnonzero(samples)[[0, -1]] / RATE == pytest.approx([5, 15], abs=0.001)
    (copy,) = Path("handed/report").glob("*/audio.flac")
    assert level(copy, 16, 59) < 1e-4 < level(copy, 6, 14)
    track = Path("handed", recording["items"][0]["audio"])
    assert track == Path("handed/tracks/Zoë/side_A 02 Zoë - =AC_DC_.flac")
    tags = mutagen.File(track)
    assert [tags[name] for name in ("artist", "title", "album", "tracknumber")] == [
        ["Zoë"],
        ["=AC/DC?"],
        ["side A"],
        ["2"],
    ]


def test_a_group_that_answers_a_chosen_leader_is_silenced(project):
    project.export("handed", singers=["Bogdan"], tracks=True)
    (track,) = Path("handed/tracks/side_A").iterdir()
    assert level(track, 5.1, 9.9) == 0 < min(level(track, 0, 5), level(track, 10, 20))


@pytest.mark.parametrize("items", [[], ["side_A:2"], ["2", "3", "4"]])
def test_only_the_edits_count_when_it_comes_back(project, person, items):
    lyrics = pympi.Eaf("out/side_A.eaf")
    lyrics.add_tier("lyrics")
    lyrics.add_annotation("lyrics", 21_000, 22_000, "Ma mie")
    lyrics.to_file("out/side_A.eaf")
    project.run()
    project.export("handed", items=items)
    assert ("Ma mie" in Path("handed/side_A.eaf").read_text("utf-8")) == (not items)
    before = project.result("side_A")
    names = ["rttm", "turns.tsv", "items.csv", *(p.name for p in Path("handed").glob("side_A.*"))]
    for name in (*names, ""):
        project.correct(Path("handed", name))
        assert project.result("side_A") == before, name

    person.set_cell("handed/items.csv", 0 if items else 1, title="Jolene")
    project.correct("handed")
    project.run()
    assert [item.title for item in project.result("side_A").items] == ["", "Jolene", "Secret", ""]
    assert project.result("side_A").turns == before.turns
    assert "pysnid_" not in Path("out/items.csv").read_text("utf-8")
    assert "Ma mie" in Path("out/side_A.new.eaf").read_text("utf-8")


def test_a_name_typed_in_an_excerpt_changes_that_turn_alone(project, person):
    project.export("handed", items=["side_A:3"])
    turn = Path("handed/rttm").read_text().replace("Bogdan", "Cy", 1)
    Path("handed/rttm").write_text(turn)
    project.correct("handed/rttm")
    checked = [turn for turn in project.result("side_A").turns if turn.checked]
    assert [(*turn.span, turn.name) for turn in checked] == [(20, 25, "Cy")]


def test_restricted_time_is_silent_everywhere(project, person, monkeypatch):
    add_to_results(monkeypatch, restricted=[Span(22, 24)])
    project.export("handed", audio=True, tracks=True)
    (recording,) = catalogue()["recordings"]
    assert (
        recording["restricted"] == recording["items"][2]["restricted"] == [{"start": 22, "end": 24}]
    )
    assert person.rows("handed/items.csv")[2]["pysnid_restricted"] == "[[22, 24]]"
    original, _ = soundfile.read("tapes/1987/side A.wav")
    original[22 * RATE : 24 * RATE] = 0
    np.testing.assert_array_equal(soundfile.read("handed/audio/side A.flac")[0], original)
    track, _ = soundfile.read(Path("handed", recording["items"][2]["audio"]))
    np.testing.assert_array_equal(track, original[20 * RATE : 40 * RATE])
    assert level(*Path("handed/report").glob("*/audio.flac"), 22.2, 23.8) < 1e-3
    assert not [*Path("handed").rglob("*.wav")]


def test_even_loudness_is_minus_23_lufs(project):
    project.export("handed", even_loudness=True)
    tracks = [soundfile.read(path)[0] for path in Path("handed/tracks").rglob("*.flac")]
    # By BS.1770, a sine of 997 Hz has its RMS level as its loudness.
    assert [20 * np.log10(track.std()) for track in tracks] == pytest.approx([-23] * 4, abs=0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--singer", "Nobody"], "give one of Zoë, Bogdan"),
        (["--item", "side_A:9"], "is no item"),
        (["--recording", "side_B"], "none of the recordings"),
        (["--singer", "Zoë", "--item", "3"], "no item that fits"),
        (["--audio-format", "wma"], "is not one of"),
    ],
)
def test_a_bad_choice_changes_nothing(project, pysnid, person, options, message):
    before = person.contents("out")
    assert message in pysnid("export", "out", "--out", "handed", *options, status=1).err
    assert not Path("handed").exists()
    assert person.contents("out") == before


def test_elan_names_its_participants_and_a_renamed_tier_still_counts(project):
    tiers = pympi.Eaf("out/side_A.eaf").tiers
    named = {name: tier[2].get("PARTICIPANT") for name, tier in tiers.items()}
    assert (named["Zoë"], named["Bogdan"], named["group1"]) == ("Zoë", "Bogdan", None)
    text = Path("out/side_A.eaf").read_text("utf-8").replace('TIER_ID="Zoë"', 'TIER_ID="Ana"')
    text = text.replace('PARTICIPANT="Bogdan"', 'PARTICIPANT="Cy"')
    Path("out/side_A.eaf").write_text(text, "utf-8")
    project.run()
    assert project.result("side_A").items[3].singers == ("Ana", "Cy")


def test_namesakes_get_ids_that_show_their_folders(item_spans, pysnid, write_tape):
    def add(source, *folders):
        for folder in folders:
            write_tape(f"{folder}/side A.wav", turns=1, seed=len([*Path().rglob("*.wav")]))
        ids = project.add(source, method="paper")
        project.run()
        assert [project.result(id_).label for id_ in ids] == ids
        return sorted(ids)

    project = Project("out")
    assert add("tapes", "tapes/1987") == ["side_A"]
    assert add("tapes", "tapes/1988", "tapes/1989") == ["1988_side_A", "1989_side_A", "side_A"]
    assert add("more", "more/1988") == ["more_1988_side_A"]
    project.export("handed", recordings=["1989_side_A"])
    assert [each["id"] for each in catalogue()["recordings"]] == ["1989_side_A"]
    assert "1988" not in Path("handed/turns.tsv").read_text()


def test_a_night_gives_one_singers_tracks_without_restricted_time(
    night_of, pysnid, person, monkeypatch
):
    night = night_of("Ana", "Bogdan", "Ana")
    add_to_results(monkeypatch, restricted=[Span(9, 10)])
    night.export("handed", audio=True, singers=["Ana"], audio_format="mp3")
    assert b"Bogdan" not in b"".join(person.contents("handed").values())
    rows = person.rows("handed/tracks.csv")
    assert [row["file"] for row in rows] == ["01 Ana - Song 1.flac", "03 Ana - Song 3.flac"]
    items = catalogue()["recordings"][0]["items"]
    assert items[1]["audio"] == "tracks/03 Ana - Song 3.mp3"
    for name in (rows[1]["file"], items[1]["audio"]):
        assert level(f"handed/{name}", 1.2, 1.8) < 1e-3 < level(f"handed/{name}", 0, 1)
    assert mutagen.File(f"handed/{rows[1]['file']}")["tracknumber"] == ["3"]
