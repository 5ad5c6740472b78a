import csv
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from pysnid.cli.corpus import app
from pysnid.corpora.demo import write_demo_corpus, write_demo_night, write_demo_turns
from pysnid.corpora.layouts import read_corpus
from pysnid.errors import UserError
from pysnid.formats.audio import write_wav
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.formats.rttm import read_rttm
from pysnid.store.publishing import publishing
from pysnid.timeline import Span, crop, subtract

SINGERS = {"low": 500, "middle": 1000, "high": 1500}
ENROLMENT, BACKING = 2500, 3500


def tone(hertz):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(32000) / 16000)


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """Laid out as MIR-1K. Each singer is one tone, and every enrolment song is another."""
    folder = tmp_path_factory.mktemp("tones")
    for singer, song, clip in product(SINGERS, [1, 4], [1, 2]):
        voice = tone(SINGERS[singer] if song == 4 else ENROLMENT)
        write_wav(folder / f"Wavfile/{singer}_{song}_{clip}.wav", np.c_[tone(BACKING), voice])
    return folder


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def tones_in(samples, span):
    stretch = samples[round(span.start * 16000) : round(span.end * 16000)]
    frames = stretch[: len(stretch) // 160 * 160].reshape(-1, 160)
    power = np.mean(np.abs(np.fft.rfft(frames)) ** 2, axis=0)
    return set(100 * np.flatnonzero(power > 0.05 * power.max()))


@pytest.mark.parametrize("style", ["solo", "field"])
def test_turns_are_a_repeatable_data_directory_with_its_reference(tones, tmp_path, style):
    options = ["--style", style, "--recordings", 2, "--seconds", 15]
    for name in "ab":
        run("mix-turns", tones, tmp_path / name, *options, "--singer", "low", "--singer", "high")
    data, regions = read_data_dir(tmp_path / "a"), read_rttm(tmp_path / "a/regions.rttm")
    assert len(data.utterances) == 2
    for id_, recording in data.utterances.items():
        turns = data.turns[id_]
        assert {turn.label for turn in turns} <= {"low", "high", "choir"}
        assert data.singer_counts[id_] == 2
        assert data.uem[id_][0].end == pytest.approx(recording.audio.duration())
        assert not subtract([turn.span for turn in turns], [each.span for each in regions[id_]])
        twin = tmp_path / "b/audio" / recording.name
        assert recording.audio.location.read_bytes() == twin.read_bytes()


def test_a_night_holds_the_test_songs_over_their_own_backing(tones, tmp_path):
    run("mix-night", tones, tmp_path, "--songs", 4, "--duets", 1, "--seconds", 10)
    data = read_data_dir(tmp_path)
    samples = data.utterances["night"].audio.read()
    *solos, one, other = data.turns["night"]
    assert solos[0].label == solos[1].label != solos[2].label
    for song in solos:
        assert tones_in(samples, song) == {SINGERS[song.label], BACKING}
    assert one.span == other.span
    assert tones_in(samples, one) >= {SINGERS[one.label], SINGERS[other.label]}


def test_a_phone_recording_is_aac_and_still_in_time(tones, tmp_path):
    run("mix-night", tones, tmp_path, "--songs", 1, "--backing", "none", "--phone")
    data = read_data_dir(tmp_path)
    audio = data.utterances["night"].audio
    assert audio.location.suffix == ".m4a"
    level = np.abs(audio.read())
    onset = np.argmax(level > 0.3 * level.max()) / 16000
    assert onset == pytest.approx(data.turns["night"][0].start, abs=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--singer", "nobody"], "has no singer nobody"),
        (["--singer", "low"], "two singers or more"),
        (["--songs", 1, "--duets", 2], "cannot hold 2 duets"),
        (["--host"], "a host needs"),
    ],
)
def test_an_impossible_night_is_refused(tones, tmp_path, options, cause):
    with pytest.raises(UserError, match=cause):
        run("mix-night", tones, tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_prepare_writes_each_part_that_the_corpus_has(tones, tmp_path):
    assert "0 speech, 6 adaptation, 6 test" in run("prepare", tones, tmp_path).output
    parts = {path.parent.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("wav.scp")}
    assert parts == {"singing", "mixed", "fold1/adaptation", "fold1/test"}
    assert read_data_dir(tmp_path / "fold1/test").utterances["low_4_1"].audio.channel == 1


def test_the_demos_share_their_voices(tmp_path):
    write_demo_corpus(tmp_path / "corpus")
    corpus = read_corpus(tmp_path / "corpus")
    assert [len(fold.test) for fold in corpus.folds] == [25, 25]
    for write in (write_demo_turns, write_demo_night):
        folder = tmp_path / write.__name__
        with publishing(folder, "demo") as draft:
            write(draft, folder)
        data = read_data_dir(folder)
        for id_, turns in data.turns.items():
            assert {turn.label for turn in turns} <= {*corpus.speech.by_speaker(), "choir"}
            assert turns[-1].end <= data.utterances[id_].audio.duration()


def test_a_whole_tape_has_its_singers_where_the_reference_says(tones, tmp_path):
    write_wav(tmp_path / "rooms/closet.wav", np.r_[0.9, np.zeros(50), 0.2])
    run("mix-tapes", tones, tmp_path / "out", "--recordings", 4, "--rooms", tmp_path / "rooms")
    data = read_data_dir(tmp_path / "out")
    assert [Path(clip.name).suffix for clip in data.utterances.values()] == [
        ".wav",
        ".mp3",
        ".wav",
        ".m4a",
    ]
    items = list(csv.DictReader((tmp_path / "out/items.csv").read_text("utf-8-sig").splitlines()))
    for id_, clip in data.utterances.items():
        samples, own = clip.audio.read(), [item for item in items if item["recording"] == id_]
        solos = [item for item in own if item["kind"] == "solo"]
        assert "instrumental" in {item["kind"] for item in own}
        assert len({(item["singer"], item["take"]) for item in solos}) == len(solos) > 0
        for item in solos:
            span = Span(float(item["start"]), float(item["end"]))
            (turn,) = crop(data.turns[id_], [span])
            assert (turn.label, turn.span) == (item["singer"], pytest.approx(span, abs=0.02))
            sung = SINGERS[turn.label] if item["take"].endswith("4-1") else ENROLMENT
            assert sung in tones_in(samples, span)
