import csv
import re
import shutil
import subprocess
import sys

import pytest

from pysnid import enroll, identify, load_model
from pysnid.errors import UserError
from pysnid.formats.audio import write_wav
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.simulate.voices import make_voices, sing, speak
from pysnid.stages.features import make_features
from pysnid.stages.identification.experiment import prepare_experiment
from pysnid.stages.identification.models import adapt_map, train_gmm
from pysnid.stages.runner import Run


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Every folder numbers its files from 0, as people's folders do."""
    folder = tmp_path_factory.mktemp("corpus")
    for name, voice in zip(("Zoë & 李", "low voice"), make_voices(2), strict=True):
        write_wav(folder / "speech" / name / "0.wav", speak(voice, 6))
        for seed in range(10):
            write_wav(folder / "singing" / name / f"{seed}.wav", sing(voice, 2, seed))
        write_wav(folder / "test" / name / "0.wav", sing(voice, 2, seed=99))
    return folder


def test_own_directories_give_the_scores_of_the_python_api(recipe, corpus, tmp_path):
    sources = (
        "--enroll",
        corpus / "speech",
        "--adapt",
        corpus / "singing",
        "--test",
        corpus / "test",
    )
    done = recipe(
        "snid_karaoke", *sources, "--method", "paper", "--work", tmp_path, "--stop-stage", 4
    )
    assert "MAP beats singing-only models at J = 1 and 5" in done.stdout
    for name in ("accuracy.png", "confusion.png", "decisions.csv", "report.html"):
        assert (tmp_path / "exp/paper/results" / name).exists()

    model = enroll(corpus / "speech", corpus / "singing", method="paper")
    table = (tmp_path / "exp/paper/fold1/results/map_singing_all.tsv").read_text(encoding="utf-8")
    rows = [*csv.DictReader(table.splitlines(), delimiter="\t")]
    assert len(rows) == 2
    for row in rows:
        expected = identify(model, corpus / "test" / row["file"])
        assert row["singer"] == expected.singer == row["file"].split("/")[0]
        found = {name: float(row[f"score_{name}"]) for name in model.singers}
        assert found == pytest.approx(expected.scores, abs=1e-2)


def test_singing_alone_runs_the_systems_that_it_can(recipe, corpus, tmp_path):
    sources = "--adapt", corpus / "singing", "--test", corpus / "test", "--draws", 1
    done = recipe(
        "snid_karaoke", *sources, "--method", "paper", "--work", tmp_path, "--stop-stage", 4
    )
    assert "singing only" in done.stdout
    assert done.stdout.count("not tested") == 3
    assert "Skipped, because there is no speech to train on." in done.stderr
    assert "Stages 5 to 8 are skipped, because you gave --stop-stage 4." in done.stderr

    embedding = sys.executable, "-m", "pysnid", "embed", tmp_path / "data/prepared/clips"
    subprocess.run([*embedding, "--out", tmp_path / "own"], check=True)
    scp = tmp_path / "own/xvector.scp"
    # Stages 5 and 6 have never run, and stages 7 and 8 do without them.
    ids = read_data_dir(tmp_path / "data/prepared/fold1/test").utterances
    (answers := tmp_path / "mine.txt").write_text("".join(f"{id_} LOW voice\n" for id_ in ids))
    options = "--method", "paper", "--work", tmp_path, "--stage", 7, "--hypothesis", answers
    done = recipe("snid_karaoke", *options, "--xvectors", scp)
    assert "Stages 0 to 6 are skipped, because you gave --stage 7." in done.stderr
    assert re.search(r"\n +other_mine +50.0 ", done.stdout)
    assert re.search(r"\n +xvectors_own +100.0 ", done.stdout.partition("difference")[2])


def test_draws_are_seeded_and_never_hold_test_material(corpus, tmp_path):
    def audio(seed):
        out, sets = tmp_path / f"seed{seed}", {}
        shutil.rmtree(out, ignore_errors=True)
        prepare_experiment(Run("prepare_experiment", out), corpus=corpus, seed=seed)
        for table in out.rglob("wav.scp"):
            clips = read_data_dir(table.parent).utterances.values()
            sets[table.parent.relative_to(out).as_posix()] = {clip.audio for clip in clips}
        return sets

    sets = audio(seed=0)
    assert sets == audio(seed=0) != audio(seed=1)
    assert len(sets["clips"]) == 22
    assert [len(sets[f"fold1/singing_j{count}_draw3"]) for count in (1, 5)] == [2, 10]
    assert "fold1/singing_j10_draw1" not in sets
    for name in sets.keys() - {"clips", "fold1/test", "fold2/test"}:
        assert not sets[name] & sets[f"{name[:5]}/test"]


def test_prepared_folds_pass_the_check_of_a_skipped_stage(recipe, corpus, tmp_path):
    options = "snid_karaoke", "--corpus", corpus, "--work", tmp_path, "--stop-stage", 0
    recipe(*options)
    for seed in "0123":
        recipe(*options, "--stage", 1, environment={"PYTHONHASHSEED": seed})


def test_testing_on_the_training_clips_is_refused(corpus, tmp_path):
    copies = shutil.copytree(corpus / "singing", tmp_path / "copies")
    run = Run("prepare_experiment", tmp_path / "out")
    with pytest.raises(UserError, match="both tested and learned from"):
        prepare_experiment(run, adapt=corpus / "singing", test=copies)


def test_two_spellings_of_a_name_are_one_person(corpus, tmp_path):
    for part, name in {"speech": "Zoë", "singing": "zoe\u0308", "test": "ZOË"}.items():
        shutil.copytree(corpus / part / "low voice", tmp_path / part / name)
    sources = {"enroll": tmp_path / "speech", "adapt": tmp_path / "singing"}
    ready, features = tmp_path / "ready", tmp_path / "features"
    prepare_experiment(Run("prepare_experiment", ready), **sources, test=tmp_path / "test")
    assert list(read_data_dir(ready / "clips").speaker_names.values()) == ["Zoë"]

    make_features(Run("make_features", features), "identification", ready / "clips", "paper")
    train_gmm(Run("train_gmm", tmp_path / "gmm"), features, (ready / "fold1/speech",))
    sung = ready / "fold1/singing_all"
    names = sung / "spk2name"
    names.write_text(names.read_text("utf-8").replace(" Zoë", " ZOË"), "utf-8")
    adapt_map(Run("adapt_map", tmp_path / "map"), features, tmp_path / "gmm/speech", (sung,))
    ((name, singer),) = load_model(tmp_path / "map/singing_all").singers.items()
    assert name == "Zoë"
    assert singer.speech_seconds > 0 and singer.singing_seconds > 0


@pytest.mark.slow
def test_the_demo_runs_with_a_speaker_network(recipe, tmp_path, campplus):
    recipe("snid_karaoke", "--work", tmp_path, "--voice-model", campplus)
    tracks = (tmp_path / "exp/default/tracks/tracks.csv").read_text("utf-8-sig")
    assert ",voice1," in tracks
    assert "Unknown" not in tracks
    assert not [*tmp_path.rglob("*.onnx")]
