"""Two soloists at once. The synthetic tests fix the detector's and the scorer's verdicts."""

from dataclasses import replace

import numpy as np
import pytest

from pysnid import Project, enroll, link
from pysnid.arrays import SAMPLE_RATE
from pysnid.diarization import duets
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.questions import Solos
from pysnid.diarization.recall import using_cache
from pysnid.edits import NameSinger, Segment, SetTurns
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.diarization import read_diarization, write_diarization
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.frontend.base import extract
from pysnid.items.catalogue import catalogue
from pysnid.items.item import Item, Kind
from pysnid.items.naming import NightHints, name_songs
from pysnid.metrics.der import ErrorTimes, compare
from pysnid.pipelines.diarization import Hints, diarize, diarize_features
from pysnid.pipelines.linking import voiceprints
from pysnid.pipelines.tracks import night_front_ends
from pysnid.simulate.voices import make_voices, sing
from pysnid.sound.network import Voicing
from pysnid.timeline import Span, Turn, Voices, crop, overlap_of, to_frames, total_seconds
from pysnid.voice.clustering import SingerCount
from pysnid.voice.voiceprint import SHIFT

METHOD = DefaultDiarizer()
TOGETHER = Span(24.0, 36.0)


@pytest.fixture(scope="module")
def features():
    """Two voices sing for 12 s each, and then for 12 s at once."""
    first, second = make_voices(2)
    both = sing(first, 12, seed=2) + sing(second, 12, seed=3)
    samples = np.concatenate([sing(first, 12, seed=0), sing(second, 12, seed=1), both])
    features = extract([samples], METHOD.front_ends() | night_front_ends(None))
    sounds = features["sounds"]
    sounds[:, : len(Voicing)] = -5
    sounds[:, Voicing.SOLO] = 0
    sounds[to_frames(TOGETHER, SHIFT), Voicing.GROUP] = 3
    return features


@pytest.fixture(autouse=True)
def verdict(request, monkeypatch):
    """Every pair of synthetic voices passes, unless a test lowers the bias."""
    weights = {"bias": 5.0, "sum": 1.0}
    if "features" in request.fixturenames:
        monkeypatch.setattr(duets, "WEIGHTS", {"builtin": weights})
        monkeypatch.setattr(duets, "LEAST_COSINE", {"builtin": -1.0})
    return weights


def singers_at(turns, time):
    return sorted(turn.label for turn in turns if turn.start <= time < turn.end)


def test_both_get_a_turn_and_the_item_is_their_duet(features, tmp_path):
    found = diarize_features(METHOD, features, Hints())
    assert singers_at(found.singing, 30) == ["singer1", "singer2"]
    assert {turn.voices for turn in found.singing} == {Voices.SOLO}
    assert total_seconds(overlap_of(found.turns)) == pytest.approx(12, abs=1)
    (item,) = catalogue([Span(0, 36)], found.turns)
    assert (item.kind, item.singers) == (Kind.DUET, ("singer1", "singer2"))
    write_diarization(tmp_path / "found.json", found)
    assert read_diarization(tmp_path / "found.json") == found


def test_what_no_pair_explains_stays_a_group(features, verdict):
    verdict["bias"] = -5.0
    assert singers_at(diarize_features(METHOD, features, Hints()).singing, 30) == ["group1"]


@pytest.mark.parametrize(("count", "expected"), [(1, 1), (2, 2)])
def test_a_duet_takes_no_place_in_a_count(features, count, expected):
    singing = diarize_features(METHOD, features, Hints(count=SingerCount(count, count))).singing
    assert len({turn.label for turn in singing}) == count
    assert len(singers_at(singing, 30)) == expected


@pytest.mark.parametrize(
    ("corrections", "at_25", "at_33"),
    [
        ([(24, 28, "group")], ["group1"], ["group1"]),
        ([(24, 28, "Choir", Voices.GROUP)], ["Choir"], ["Choir"]),
        ([(1, 8, "Ana"), (24, 28, "Ana")], ["Ana"], ["Ana", "singer1"]),
        ([(1, 8, "A"), (14, 20, "B"), (24, 28, "A"), (24, 28, "B")], ["A", "B"], ["A", "B"]),
    ],
)
def test_corrections_stand(features, corrections, at_25, at_33):
    told = []
    for start, end, label, *kind in corrections:
        told.append(Turn(start, end, label, checked=True, voices=kind[0] if kind else Voices.SOLO))
    singing = diarize_features(METHOD, features, Hints(corrections=told)).singing
    assert (singers_at(singing, 25), singers_at(singing, 33)) == (at_25, at_33)


def test_a_second_run_embeds_nothing(features, monkeypatch):
    with using_cache({}):
        first = diarize_features(METHOD, features, Hints())
        monkeypatch.setattr("pysnid.voice.builtin.BuiltinNetwork.statistics", None)
        assert diarize_features(METHOD, features, Hints()) == first


def test_overlap_teaches_no_voiceprint_and_is_never_asked_about(features):
    turns = [Turn(0, 12, "A"), Turn(12, 36, "B"), Turn(*TOGETHER, "A"), Turn(*TOGETHER, "C")]
    voices = voiceprints(features, turns, METHOD.scorer)
    solos = voiceprints(features, crop(turns, [Span(0, 24)]), METHOD.scorer)
    assert [voices[label].seconds for label in "ABC"] == [solos["A"].seconds, solos["B"].seconds, 0]
    assert Solos(features, turns, [], METHOD.scorer).least_like(Span(0, 12), turns[2:]) == []


@pytest.mark.parametrize(
    ("hints", "kind"),
    [
        (NightHints(), Kind.DUET),
        (NightHints(no_duets=True), Kind.GROUP),
        (NightHints(solos_and_groups=(TOGETHER,)), Kind.GROUP),
    ],
)
def test_a_track_sung_together_goes_to_two_of_the_nights_singers(features, hints, kind):
    songs = []
    for start, voices in ((0, Voices.SOLO), (12, Voices.SOLO), (24, Voices.GROUP)):
        turn = Turn(start, start + 12, voices.value, voices=voices)
        songs.append(Item(*turn.span, ("Group 1",), kind=Kind(voices.value), turns=(turn,)))
    *_, last = name_songs(songs, features, METHOD.scorer, None, replace(hints, num_singers=2))
    assert last.kind is kind
    assert last.credit == ("Singer 1 & Singer 2" if kind is Kind.DUET else "Group 1")


@pytest.fixture(scope="module")
def real_duets(real_data):
    return read_data_dir(real_data / "duets")


def test_real_duets_are_found_and_the_choir_stays_a_group(real_duets, network):
    errors = ErrorTimes()
    for id_ in ("duet03", "duet08"):
        clip = real_duets.utterances[id_].audio.read(), SAMPLE_RATE
        singing = diarize(clip, voice_model=network).singing
        errors += compare(real_duets.turns[id_], singing, real_duets.uem[id_], 0.25).times
    assert errors.der < 18  # It is 30 with one label to each moment.


def test_confirming_a_duet_changes_nobodys_solos(real_duets, tmp_path):
    write_wav(tmp_path / "tape.wav", real_duets.utterances["duet03"].audio.read())
    project = Project(tmp_path / "out")
    project.add(tmp_path / "tape.wav")
    project.run()
    before = project.result("tape").singing
    both = crop(before, [Span(40, 45)])
    project.edit([SetTurns("tape", [Segment(*turn.span, turn.singer) for turn in both])])
    after = project.result("tape").singing
    assert len(singers_at(after, 50)) == 2
    for time in range(6, 54, 4):
        assert singers_at(after, time) == singers_at(before, time)


@pytest.fixture(scope="module")
def clips(real_data, real_duets):
    """A duet with no solo verse, and a solo by each of its singers and by a third."""
    overlap = overlap_of(real_duets.turns["duet02"])
    audio = replace(
        real_duets.utterances["duet02"].audio, start=overlap[0].start, end=overlap[-1].end
    )
    clips = {"duet": (audio.read(), SAMPLE_RATE)}
    for name in ("amy", "geniusturtle", "leon"):
        files = sorted(real_data.glob(f"mir1k/Wavfile/{name}_1_*"))[:6]
        voice = np.concatenate([Audio(file, channel=1).read() for file in files])
        clips[name] = voice, SAMPLE_RATE
    return clips


def test_enrolled_people_are_found_in_a_duet_without_verses(clips, campplus):
    people = {name: [clip] for name, clip in clips.items() if name != "duet"}
    model = enroll(singing=people, voice_model=campplus)
    assert singers_at(diarize(clips["duet"], singers=model).singing, 6) == ["amy", "geniusturtle"]


def test_so_are_the_singers_of_other_recordings(clips, campplus):
    found = link(clips, voice_model=campplus)
    soloists = [found[name].singing[0].label for name in ("amy", "geniusturtle")]
    assert singers_at(found["duet"].singing, 6) == sorted(soloists)


def test_a_linked_project_keeps_such_a_duet_through_an_edit(clips, campplus, tmp_path):
    for name, (samples, _) in clips.items():
        write_wav(tmp_path / "tapes" / f"{name}.wav", samples)
    project = Project(tmp_path / "out")
    project.configure(link=True, voice_model=str(campplus))
    project.add(tmp_path / "tapes")
    project.run()
    soloists = {project.result(name).singing[0].singer for name in ("amy", "geniusturtle")}
    project.edit([NameSinger(project.result("amy").singing[0].singer, "Amy", "duet")])
    project.run()
    (item,) = project.result("duet").items
    assert (item.kind, set(item.singer_ids)) == (Kind.DUET, soloists)
    assert "Amy" in item.singers
