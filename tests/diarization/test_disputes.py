import numpy as np
import pytest
from choir import timbre_of

from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.result import Diarization, Dispute
from pysnid.pipelines.diarization import Hints, label_singers
from pysnid.timeline import Turn

ORDER = [0, 1, 0, 1, 0, 2, 2]
SONGS = [Turn(25 * n, 25 * n + 20, "singing") for n in range(len(ORDER))]


def said(song, name, seconds=20):
    return Turn(25 * song, 25 * song + seconds, name, checked=True)


def outcome(*corrections):
    """Each song's label near its end, and the disputes."""
    frames = [timbre_of(voice, 25, tune) for tune, voice in enumerate(ORDER)]
    features, found = {"timbre": np.concatenate(frames)}, Diarization(175, SONGS)
    found = label_singers(DefaultDiarizer(), features, found, Hints(corrections=corrections))
    assert [turn for turn in found.turns if turn.checked] == sorted(corrections)
    labels = [t.label for song in SONGS for t in found.turns if t.start < song.end - 1 <= t.end]
    return " ".join(labels), found.disputes


def test_naming_one_song_of_each_of_two_singers_names_their_others_and_nobody_else():
    assert outcome(said(0, "Ana"), said(1, "Bob")) == ("Ana Bob Ana Bob Ana singer1 singer1", [])


@pytest.mark.parametrize(("seconds", "label"), [(5, "Ana"), (20, "Bob")])
def test_one_wrong_correction_stays_local(seconds, label):
    assert outcome(said(0, "Ana"), said(1, "Bob"), said(2, "Bob", seconds)) == (
        f"Ana Bob {label} Bob Ana singer1 singer1",
        [Dispute(50, 50 + seconds, "Bob", "Ana")],
    )


def test_a_name_put_on_a_second_voice_does_not_spread_to_it():
    assert outcome(said(0, "Ana"), said(5, "Ana", 8)) == (
        "Ana singer1 Ana singer1 Ana singer2 singer2",
        [Dispute(125, 133, "Ana", "")],
    )


def test_a_stray_name_in_a_named_singers_song_stays_local():
    labels, disputes = outcome(said(0, "Ana"), said(2, "Cy", 6))
    assert labels.split()[::2][:3] == ["Ana"] * 3
    assert disputes == [Dispute(50, 56, "Cy", "Ana")]


def test_a_person_may_part_two_songs_that_sound_alike():
    labels, disputes = outcome(said(0, "Ana"), said(2, "Twin"))
    assert (labels.split()[:3:2], disputes) == (["Ana", "Twin"], [])


def test_a_bare_mark_is_no_rival_to_a_name():
    frames = [timbre_of(voice, 25, tune) for tune, voice in enumerate(ORDER)]
    hints = Hints(corrections=[said(0, "solo"), said(2, "Ana", 6)])
    found = Diarization(175, SONGS)
    found = label_singers(DefaultDiarizer(), {"timbre": np.concatenate(frames)}, found, hints)
    assert found.disputes == []
    assert {turn.label for turn in found.turns if 100 <= turn.start < 120} == {"Ana"}
