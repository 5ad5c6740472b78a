"""What commit f534322 wrote (released/make_f534322.py) opens whole, here in another place.

These tests use only the commands and the files that people read, so that they outlast a change
to the design. Never make the archive again to get one of them to pass.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import mutagen
import numpy as np
import pytest
import soundfile
from praatio.textgrid import openTextgrid
from safetensors import safe_open
from safetensors.numpy import save
from store.released.synthetic_audio import write_audio

from pysnid.formats.files import digest

ARCHIVE = Path(__file__).parent / "released/f534322.tar.gz"
RECIPE = Path(__file__).parents[2] / "egs/diadems/run.sh"
WHISPER, REVISION = "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
ENCODER_DIGEST = "97af13cc05c9613a648e50187b521a9a36ddc8664626da4edf42a4044b92ace7"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The archive's folders, beside the audio that they were made from."""
    folder = tmp_path_factory.mktemp("f534322")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    excerpts = write_audio(folder)
    for name, samples in json.loads((folder / "audio.json").read_text("utf-8")).items():
        assert excerpts[name] == pytest.approx(samples, abs=0.001), (
            f"pysnid.simulate no longer generates the {name} that the archive was made from; "
            "copy voices.py of commit f534322 beside synthetic_audio.py, and import that there"
        )
    return folder


@pytest.fixture(autouse=True)
def released(original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)


@pytest.fixture(params=["whole", "without hidden folders"])
def copied(request, released, tmp_path):
    if request.param != "whole":
        for hidden in [*tmp_path.glob("*/.pysnid")]:
            shutil.rmtree(hidden)


def restore_encoder(model):
    """Write the weights that the archive leaves out, exactly as the model held them."""
    from huggingface_hub import hf_hub_download

    try:
        whole = hf_hub_download(WHISPER, "model.safetensors", revision=REVISION, token=False)
    except OSError:
        pytest.skip(f"{WHISPER} cannot be fetched")
    with safe_open(whole, "numpy") as file:
        names = [name for name in file.keys() if name.startswith("model.encoder.conv")]  # noqa: SIM118
        weights = save({name: file.get_tensor(name).astype(np.float16) for name in names})
    assert hashlib.sha256(weights).hexdigest() == ENCODER_DIGEST
    Path(model, "encoder/model.safetensors").write_bytes(weights)


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def singers_of_songs(person, folder, recording):
    """The name at the middle of each song, or None for a singer who has no name."""
    names = {}
    for row in person.sung(folder):
        for middle in (3.5, 15.5, 27.5, 39.5):
            if row["recording"] == recording and float(row["start"]) < middle < float(row["end"]):
                names[middle] = row["name"] or None
    return [names[middle] for middle in sorted(names)]


def checked_turns(person, folder):
    turns = []
    for row in person.rows(Path(folder, "turns.tsv")):
        if row["checked"] == "yes":
            who = row["name"] or row["sound"]
            turns.append((row["recording"], float(row["start"]), float(row["end"]), who))
    return turns


def elan_texts(path, tier):
    values = ElementTree.parse(path).findall(f"TIER[@TIER_ID='{tier}']//ANNOTATION_VALUE")
    return [value.text for value in values]


@pytest.mark.parametrize("model", ["plain", "whisper"])
def test_a_model_gives_the_same_answers_and_scores_and_can_be_changed(pysnid, person, model):
    if model == "whisper":
        restore_encoder(model)

    def identify():
        Path("now.tsv").write_text(pysnid("identify", model, "clips", "--scores").out, "utf-8")
        return person.rows("now.tsv")

    Path("singers.tsv").write_text(pysnid("model", "list", model).out, "utf-8")
    columns = "singer", "speech_seconds", "singing_seconds"
    enrolled = cells(person.rows(f"{model}.singers.tsv"), *columns)
    assert cells(person.rows("singers.tsv"), *columns) == enrolled
    for now, then in zip(identify(), person.rows(f"{model}.tsv"), strict=True):
        assert (now["file"], now["singer"]) == (then["file"], then["singer"])
        assert float(now["confidence"]) == pytest.approx(float(then["confidence"]), abs=0.01)
        for column in ("score_Ana", "score_Bo B", "score_Зоя"):
            assert float(now[column]) == pytest.approx(float(then[column]), abs=0.05)

    Path("more").mkdir()
    shutil.copy("clips/stranger.wav", "more/Cy.wav")
    pysnid("enroll", "--out", model, "--singing", "more")
    pysnid("model", "remove", model, "Bo B")
    assert dict(cells(identify(), "file", "singer")) == {
        "Ana.wav": "Ana",
        "Bo B.wav": "unknown",
        "stranger.wav": "Cy",
        "Зоя.wav": "Зоя",
    }


def test_a_linked_result_keeps_every_edit_and_takes_in_the_last_ones(pysnid, person, copied):
    their_files = ["one.eaf", "one.new.eaf", "two.TextGrid", "four.eaf"]
    saved = [Path("linked", name).read_bytes() for name in their_files]
    for _ in range(2):
        pysnid("diarize", "tapes", "--out", "linked", "--link")

        assert singers_of_songs(person, "linked", "one") == ["Ana", "Bo B", "Ana", "Bo B"]
        assert singers_of_songs(person, "linked", "two") == ["Bo B", "Зоя", "Guest"]
        # Only the answers to questions make these two voices one singer.
        assert singers_of_songs(person, "linked", "three") == ["Лев", "Лев"]
        # Only the merge in singers.csv makes this voice the singer of tape two.
        assert singers_of_songs(person, "linked", "four") == ["Зоя"]
        assert checked_turns(person, "linked") == [
            ("four", 11.98, 19.02, "speech"),
            ("one", 0, 7.02, "Ana"),
            ("one", 7.02, 8, "silence"),
            ("one", 35.98, 42, "Bo B"),
            ("one", 42, 43.02, "silence"),
            ("two", 0, 7.02, "Bo B"),
            ("two", 23.98, 31.02, "Guest"),
        ]
        remarks = [row for row in person.sung("linked") if row["remark"]]
        assert cells(remarks, "recording", "start", "remark") == [("one", "35.980", "Fades out")]

        items = [row for row in person.rows("linked/items.csv") if row["recording"] != "four"]
        assert cells(items, "recording", "start", "end", "singer", "title", "shelf") == [
            ("one", "0.0", "7.4", "Ana", "Se canta", "A 12"),
            ("one", "11.6", "21.5", "Bo B", "", ""),
            ("one", "21.5", "31.4", "Ana", "", ""),
            ("one", "35.6", "44.5", "Bo B", "Waltz #2", ""),
            ("three", "0.0", "7.4", "Лев", "Lullaby", "B 7"),
            ("three", "11.6", "19.4", "Лев", "", ""),
            ("two", "0.0", "19.4", "Bo B & Зоя", "", ""),
        ]
        assert set(cells(person.rows("linked/singers.csv"), "name", "village")) == {
            ("Ana", "Foix"),
            ("Bo B", ""),
            ("Guest", ""),
            ("Зоя", ""),
            ("Лев", "Oust"),
        }
    assert [Path("linked", name).read_bytes() for name in their_files] == saved

    pysnid("export", "linked", "--out", "deposit", "--format", "eaf", "--format", "textgrid")
    assert elan_texts("deposit/one.eaf", "lyrics") == ["Ma mie, ma douce amie"]
    assert "heard twice" in elan_texts("deposit/one.eaf", "checked")
    notes = openTextgrid("deposit/two.TextGrid", includeEmptyIntervals=False).getTier("notes")
    assert [tuple(entry) for entry in notes.entries] == [(0, 5, "A dog barks")]


def test_a_folder_of_tracks_keeps_its_edits_and_takes_in_the_last_one(pysnid, person, copied):
    for recordings in ((), ("tapes/one.wav", "tapes/two.wav")):
        pysnid("tracks", *recordings, "--out", "tracks")
        rows = person.rows("tracks/tracks.csv")
        assert cells(rows, "recording", "start", "end", "singer", "title", "confirmed", "key") == [
            ("one.wav", "0.0", "7.4", "Ana", "Jolene", "yes", "C#m"),
            ("one.wav", "36.5", "67.4", "Bo B & Зоя", "Song 2", "yes", ""),
            ("two.wav", "23.6", "31.4", "Singer 3", "Калинка", "", "Am"),
        ]
        for row in rows:
            track = mutagen.File(Path("tracks", row["file"]))
            assert row["file"].endswith(".flac")
            assert (track["title"], track["album"]) == ([row["title"]], ["Party"])
            seconds = float(row["end"]) - float(row["start"])
            assert track.info.length == pytest.approx(seconds, abs=0.01)


def test_a_recipes_work_folder_keeps_its_edits_and_takes_in_the_last_ones(person, tmp_path):
    command = [RECIPE, "--data", "tapes", "--work", "work", "--link", "true", "--nj", "1"]
    environment = os.environ | {"PYSNID_PYTHON": sys.executable}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)

    results = tmp_path / "work/exp/default/results"
    assert singers_of_songs(person, results, "one") == ["Ana", "Bo B", "Ana", "Bo B"]
    assert singers_of_songs(person, results, "two") == ["Bo B", None, "Ana"]
    assert checked_turns(person, results) == [("three", 0, 7.02, "Лев")]
    titled = [row for row in person.rows(results / "items.csv") if row["title"]]
    assert cells(titled, "recording", "start", "title") == [
        ("one", "0.0", "Se canta"),
        ("two", "23.6", "Lullaby"),
    ]
    singers = person.rows(tmp_path / "work/exp/default/linked/singers.csv")
    named = [row for row in singers if row["name"]]
    assert cells(named, "name", "village") == [("Ana", "Foix"), ("Bo B", ""), ("Лев", "")]


def test_converted_recordings_keep_their_work_and_another_gets_none(pysnid, person):
    for old, new in (("one.wav", "first.mp3"), ("two.wav", "two.flac")):
        samples, rate = soundfile.read(f"tapes/{old}")
        soundfile.write(f"tapes/{new}", 0.5 * samples, rate)
        Path("tapes", old).unlink()
    # Tape four has the length and the pauses of tape three.
    shutil.copy("tapes/four.wav", "tapes/three.wav")
    pysnid("diarize", "tapes", "--out", "linked", "--link")
    titled = [row for row in person.rows("linked/items.csv") if row["title"]]
    assert cells(titled, "recording", "title") == [("first", "Se canta"), ("first", "Waltz #2")]
    assert singers_of_songs(person, "linked", "two") == ["Bo B", "Зоя", "Guest"]

    samples, rate = soundfile.read("tapes/first.mp3")
    soundfile.write("one.wav", np.roll(samples, 12 * rate), rate)  # Its songs in another order.
    refusal = pysnid("tracks", "one.wav", "tapes/two.flac", "--out", "tracks", status=1)
    assert "one.wav" in refusal.err
    pysnid("tracks", "tapes/first.mp3", "tapes/two.flac", "--out", "tracks")
    assert cells(person.rows("tracks/tracks.csv"), "recording", "title") == [
        ("first.mp3", "Jolene"),
        ("first.mp3", "Song 2"),
        ("two.flac", "Калинка"),
    ]


def test_the_latest_list_of_tracks_is_not_called_an_older_copy(pysnid, caplog):
    caplog.set_level("INFO", "pysnid")
    pysnid("tracks", "--out", "tracks")
    assert "tracks.csv: took in" in caplog.text
    assert "older copy" not in caplog.text


def test_an_mp3_to_listen_to_stays_until_the_audio_is_back(pysnid, copied):
    def sounds():
        """The folder's files of sound, and the one that the page plays."""
        script = (media / "turns.js").read_text("utf-8")
        played = json.loads(script.removeprefix("showRecording(").removesuffix(");\n"))["audio"]
        return [path.name for path in media.glob("audio.*")], played

    media = Path("linked/report/one")
    soundfile.write(media / "audio.mp3", *soundfile.read("tapes/one.wav", frames=16000))
    # The archive leaves out the release's own MP3 files, and this one has to pass for one.
    if (ledger := Path("linked/.pysnid/written.json")).exists():
        ours = {"report/one/audio.mp3": [digest(media / "audio.mp3")]}
        ledger.write_text(json.dumps(json.loads(ledger.read_bytes()) | ours))
    Path("tapes").rename("unplugged")
    pysnid("diarize", "--out", "linked")
    assert sounds() == (["audio.mp3"], "audio.mp3")

    Path("unplugged").rename("tapes")
    pysnid("diarize", "tapes", "--out", "linked")
    assert sounds() == (["audio.flac"], "audio.flac")
