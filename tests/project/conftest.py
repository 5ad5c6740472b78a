"""Projects whose analysis is given, so that nothing depends on finding singers or songs."""

from dataclasses import replace
from pathlib import Path

import pytest

from pysnid import Project
from pysnid.diarization.result import Diarization
from pysnid.items.item import Item, Kind, singers_in
from pysnid.timeline import Sound, Span, Turn, Voices, outside, voices_of_label


def guess(start, end, label):
    if label in ("speech", "instrument"):
        return Turn(start, end, label, Sound(label))
    return Turn(start, end, label, confidence=0.8, voices=voices_of_label(label))


@pytest.fixture
def guesses():
    """The turns that every tape is heard to have. A test may change them."""
    return [
        guess(0, 4, "speech"),
        *(guess(5, 10, "singer1"), guess(11, 15, "singer1")),
        *(guess(20, 25, "singer2"), guess(25, 30, "group1"), guess(30, 40, "singer2")),
        *(guess(45, 50, "singer1"), guess(50, 58, "singer2")),
    ]


@pytest.fixture
def item_spans(guesses, monkeypatch):
    """Every tape is heard as a minute with four items. A test may change where those are found."""
    spans = [Span(0, 4), Span(5, 15), Span(20, 40), Span(45, 58)]

    def diarized(method, features, hints, model):
        told = []
        for turn in hints.corrections:
            if turn.sound is Sound.SINGING:
                marked = Voices(turn.label) if turn.is_bare_mark else Voices.SOLO
                turn = replace(turn, voices=turn.voices or marked)
            told.append(turn)
        # A voice that a correction holds takes that correction's label throughout.
        held = {f"singer{turn.singer}": turn.label for turn in told}
        left = [replace(t, label=held.get(t.label, t.label)) for t in outside(guesses, told)]
        every = sorted([*left, *told], key=lambda turn: turn.span)
        return Diarization(60.0, every, item_spans=[*spans])

    monkeypatch.setattr("pysnid.project.tapes.diarize_features", diarized)
    monkeypatch.setattr("pysnid.project.sources.seconds_of", lambda audio: 60.0)
    return spans


@pytest.fixture
def tape(item_spans, write_tape, tmp_path):
    """A project of one such tape, whose id is `tape`."""
    write_tape(tmp_path / "tape.wav", turns=1)
    project = Project(tmp_path / "out")
    project.add(tmp_path / "tape.wav", method="paper")
    project.run()
    return project


@pytest.fixture
def night_of(write_tape, tmp_path, monkeypatch):
    """Makes a night with a song of three seconds for each credit, such as `Singer 1 & Ana`."""

    def make(*credits):
        songs = []
        for place, credit in enumerate(credits):
            singers = singers_in(credit)
            kind = Kind.GROUP if "Group" in credit else Kind.DUET if singers[1:] else Kind.SOLO
            confidence = None if "Singer" in credit or "Group" in credit else 0.9
            title = f"Song {place + 1}"
            songs.append(Item(4 * place, 4 * place + 3, singers, title, confidence, kind=kind))
        monkeypatch.setattr("pysnid.pipelines.tracks.songs_in", lambda *_: songs)
        write_tape(Path(tmp_path, "night.wav"), turns=3)
        project = Project(tmp_path / "tracks", night=True)
        project.configure(audio_format="flac")
        project.add(tmp_path / "night.wav")
        project.run()
        return project

    return make
