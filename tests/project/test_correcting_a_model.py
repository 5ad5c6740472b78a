"""Renaming, merging and unlearning give the model that the right clips would have given."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pysnid import UserError, edits, enroll, identify, load_model, save_model
from pysnid.formats.audio import write_wav
from pysnid.project.album import enroll_night
from pysnid.simulate.voices import make_voices, sing

LOW, HIGH = make_voices(2)
TEST = sing(LOW, 2, seed=9), 16000


@pytest.fixture(params=["paper", "builtin", "campplus"])
def kind(request):
    if request.param == "paper":
        return {"method": "paper"}
    is_builtin = request.param == "builtin"
    return {"voice_model": "builtin" if is_builtin else str(request.getfixturevalue("campplus"))}


@pytest.fixture(autouse=True)
def clips(pysnid):
    for seed, (name, voice) in enumerate({"a1": LOW, "a2": LOW, "b1": HIGH, "b2": HIGH}.items()):
        write_wav(Path(f"{name}.wav"), sing(voice, 3, seed))


def learn(model=None, kind=None, **people):
    files = {name: [f"{clip}.wav" for clip in clips.split()] for name, clips in people.items()}
    return enroll(singing=files, model=model, **(kind or {}))


def assert_same(model, expected):
    answer, right = identify(model, TEST), identify(expected, TEST)
    assert answer.scores == pytest.approx(right.scores, abs=0.01)
    assert listed(model) == listed(expected)


def listed(model):
    return {n: sorted(clip.origin.name for clip in s.clips) for n, s in model.singers.items()}


def as_released(model):
    singers = {name: replace(singer, clips=()) for name, singer in model.singers.items()}
    return replace(model, singers=singers)


def test_a_clip_is_unlearned_or_moves_and_people_are_merged(kind, pysnid):
    start = learn(kind=kind, Ana="a1", Bo="b1")
    save_model(learn(start, Ana="b2"), "model")
    wrong = load_model("model")
    assert_same(learn(wrong, Bo="b2"), learn(start, Bo="b2"))
    assert "\tyes\tb2.wav" in pysnid("model", "list", "model", "--clips").out
    pysnid("model", "unlearn", "model", "b2.wav")
    assert_same(load_model("model"), start)

    save_model(learn(learn(start, Anna="a2"), Anna="b2"), "model")
    pysnid("model", "merge", "model", "anna", "Ana")
    pysnid("model", "unlearn", "model", "b2.wav")
    pysnid("model", "rename", "model", "Ana", "Zoë")
    merged = load_model("model")
    assert listed(merged) == {"Bo": ["b1.wav"], "Zoë": ["a1.wav", "a2.wav"]}
    assert identify(merged, TEST, closed_set=True).singer == "Zoë"
    assert_same(merged, learn(start, Anna="a2").merged("Anna", "Ana").renamed("Ana", "Zoë"))


@pytest.mark.parametrize("is_released", [False, True])
def test_a_clip_that_trained_the_mixtures_moves_if_all_clips_are_given(is_released, caplog):
    paper = {"method": "paper"}
    wrong = learn(kind=paper, Ana="a1 b2", Bo="b1")
    wrong = as_released(wrong) if is_released else wrong
    with pytest.raises(UserError, match="earlier release" if is_released else "were trained on"):
        wrong.unlearned("b2.wav")
    learn(wrong, Bo="b2")
    assert "b2.wav: is now enrolled for Bo, but also stays with Ana" in caplog.text
    right = learn(learn(kind=paper, Ana="a1", Bo="b1"), Bo="b2")
    assert identify(learn(wrong, Ana="a1", Bo="b2"), TEST).scores == identify(right, TEST).scores


def test_a_name_that_is_taken_or_names_nobody_is_refused():
    model = learn(kind={"method": "paper"}, Ana="a1", Bo="b1")
    assert [*model.renamed("ana", "ANA").singers] == ["ANA", "Bo"]
    for name, message in (("bo", "model merge"), ("?", "not known")):
        with pytest.raises(UserError, match=message):
            model.renamed("Ana", name)
    with pytest.raises(UserError, match="themselves"):
        model.merged("Ana", "ana")


@pytest.mark.parametrize("ledger", ["whole", "lost", "outdated"])
def test_nothing_stays_of_a_person_who_is_removed(ledger, person):
    save_model(learn(kind={"method": "paper"}, Ana="a1", Bogdan="b1"), "model")
    if ledger == "lost":
        shutil.rmtree("model/.pysnid")
    elif ledger == "outdated":
        written = Path("model/.pysnid/written.json")
        written.write_text(
            json.dumps({"model.json": json.loads(written.read_text())["model.json"]})
        )
    save_model(load_model("model").without("bogdan"), "model")
    save_model(learn(kind={"method": "paper"}, Ana="a1"), "alone")
    save_model(load_model("alone"), "alone")
    assert sorted(person.contents("model").values()) == sorted(person.contents("alone").values())


@pytest.mark.parametrize("is_released", [False, True])
def test_a_nights_song_moves_to_its_corrected_name(night_of, is_released):
    night = night_of("Singer 1", "Singer 2", "Singer 3")
    first, second, third = night.result("night").items
    save_model(learn(kind={"method": "paper"}, Cy="a1"), "model")
    night.edit([edits.SetItem("night", first.id, singers=[edits.NewSinger("Ana")])])
    ana = night.result("night").items[0].singer_ids
    night.edit([edits.SetItem("night", song.id, singers=ana) for song in (second, third)])
    enroll_night(night, Path("model"))
    if is_released:
        save_model(as_released(load_model("model")), "model")
    night.edit([edits.SetItem("night", second.id, start=4.3, singers=[edits.NewSinger("Bo")])])
    enroll_night(night, Path("model"))
    singers = load_model("model").singers
    assert [[clip.origin.span for clip in singers[name].clips] for name in ("Ana", "Bo")] == [
        [(0, 3), (8, 11)],
        [(4.3, 7)],
    ]


def test_turns_move_even_if_their_edges_change(pysnid, write_tape):
    write_tape("tape.wav", turns=2)
    for labels in ("0\t5\tAna\n6\t12\tAna\n", "0\t5\tAna\n6.5\t11\tBo\n"):
        Path("tape.txt").write_text(labels)
        options = "--singing", "tape.wav", "--turns", "tape.txt", "--method", "paper"
        pysnid("enroll", "--out", "model", *options)
    assert listed(load_model("model")) == {
        "Ana": ["tape.wav at 0.0 s"],
        "Bo": ["tape.wav at 6.5 s"],
    }


@pytest.mark.parametrize("confidence", [0.9, 0.4])
def test_a_singer_who_was_only_named_is_enrolled_or_explained(
    item_spans, guesses, write_tape, pysnid, person, confidence
):
    guesses[:] = [replace(turn, confidence=confidence) for turn in guesses[1:3]]
    write_tape("tape.wav", turns=3)
    pysnid("diarize", "tape.wav", "--out", "out", "--link", "--method", "paper")
    person.set_cell("out/singers.csv", 0, name="Ana")
    options = "--singing", "tape.wav", "--turns", "out", "--method", "paper"
    shown = pysnid("enroll", "--out", "model", *options, status=int(confidence < 0.5))
    if confidence < 0.5:
        assert "Listen to tape at 5 s, type yes under confirmed" in shown.err
    else:
        assert listed(load_model("model")) == {"Ana": ["tape.wav at 11.0 s", "tape.wav at 5.0 s"]}
