import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from choir import SCORER, VOICES, timbre_of

from pysnid.frontend import timbre
from pysnid.frontend.bands import describe
from pysnid.frontend.spectra import spectra_of
from pysnid.lab.training.augmentation import VoiceAugmenter
from pysnid.lab.training.back_end import Trial, fit_weights, fit_whitening, losses
from pysnid.lab.training.scenes import LENGTH, Material, Role, SceneMaker, TrainingClip
from pysnid.simulate.voices import make_voices, sing
from pysnid.sound.network import LEVEL, POOLING, SHIPPED, SoundNetwork, Voicing
from pysnid.voice.builtin import relative_levels
from pysnid.voice.scorer import Scorer

ROOT = Path(__file__).parents[3]
PITCHES = {Voicing.SOLO: 250, Voicing.SPEECH: 1000, Voicing.GROUP: 2500}


@pytest.fixture
def torch():
    pytest.importorskip("onnx", reason="the train extra is not installed")
    return pytest.importorskip("torch", reason="the train extra is not installed")


def tone(hertz):
    return np.sin(2 * np.pi * hertz / 16_000 * np.arange(100_000)).astype(np.float32)


@pytest.fixture(scope="module")
def material():
    """Each class is a tone of its own, so that a label can be checked against the sound."""
    clips = [TrainingClip(tone(hertz), voicing, False) for voicing, hertz in PITCHES.items()]
    return Material([(clips, 1.0)])


def test_a_set_is_drawn_by_its_weight_and_not_its_size():
    few, many = ([TrainingClip(tone(200), Voicing.SOLO, False) for _ in range(n)] for n in (1, 9))
    material, rng = Material([(few, 3.0), (many, 1.0)]), np.random.default_rng(0)
    draws = [material.draw(Role.SOLO, rng) is few[0] for _ in range(2000)]
    assert np.mean(draws) == pytest.approx(0.75, abs=0.03)


def test_labels_follow_the_sound_through_every_change(material):
    maker, right = SceneMaker(material, np.random.default_rng(0), rooms=3), []
    for _ in range(40):
        rows, allowed, instruments = maker.make()
        assert rows.shape[0] == LENGTH * POOLING and np.isfinite(rows).all()
        assert allowed.any(axis=1).all() and not instruments.any()
        loudest = rows[POOLING // 2 :: POOLING, :128].argmax(axis=1)
        is_speech = allowed[:, Voicing.SPEECH] & (allowed.sum(axis=1) == 1)
        right.extend(abs(loudest[is_speech] - 62) < 12)
    assert len(right) > 200 and np.mean(right) > 0.9


def test_it_learns_and_the_exported_model_agrees(torch, material, tmp_path):
    from pysnid.lab.training.sound_network import Schedule, fit, to_onnx

    module = fit(material, Schedule(steps=160, batch=3, fresh=1), seed=0)
    other = fit(material, Schedule(steps=2, batch=3, fresh=1), seed=1)
    recordings = [sing(make_voices(1)[0], 8), *map(tone, PITCHES.values())]
    examples = [describe(spectra_of(samples))[0][:300] for samples in recordings]
    (tmp_path / "sounds.onnx").write_bytes(to_onnx([module, other], examples))
    network = SoundNetwork(str(tmp_path / "sounds.onnx"))
    for voicing in (Voicing.SOLO, Voicing.SPEECH):
        logits = network.analyse(tone(PITCHES[voicing]))[:, : len(Voicing)]
        assert logits.mean(axis=0).argmax() == voicing

    rows = torch.from_numpy(describe(spectra_of(recordings[0]))[0])[None]
    mean = (module(rows) + other(rows))[0].detach().numpy() / 2
    error = network.analyse(recordings[0])[::POOLING, :LEVEL] - mean
    assert np.abs(error).mean() < 0.1 * mean.std(axis=0).mean()


def test_rounding_keeps_to_the_grid_and_errs_less_than_the_nearest_steps_do(torch):
    from pysnid.lab.training.sound_network import SoundModule, rounded

    torch.manual_seed(0)
    module = SoundModule().eval().requires_grad_(False)
    rows = torch.from_numpy(describe(spectra_of(sing(make_voices(1)[0], 8)))[0])[None]
    weight, exact = module.partials[1][0].weight, module(rows)
    careful = rounded(module, rows)
    steps = careful.partials[1][0].weight / weight.abs().amax((1, 2, 3), keepdim=True) * 64
    np.testing.assert_allclose(steps, steps.round(), atol=1e-3)
    assert (steps.round().abs().amax((1, 2, 3)) == 64).all()

    for name, weight in module.named_parameters():
        if weight.ndim == 4 and "answer" not in name:
            step = weight.abs().amax((1, 2, 3), keepdim=True) / 64
            weight[:] = (weight / step).round() * step
    assert (careful(rows) - exact).abs().mean() < (module(rows) - exact).abs().mean() / 3


def test_the_shipped_weights_cannot_overflow_without_vnni(torch):
    """Such a processor adds two products of a byte and a weight in 16 bits."""
    import onnx

    arrays = map(onnx.numpy_helper.to_array, onnx.load(SHIPPED).graph.initializer)
    largest = max(np.abs(each.astype(int)).max() for each in arrays if each.dtype == np.int8)
    assert 2 * 255 * largest < 2**15


def test_the_voice_network_learns_and_numpy_agrees_with_it(torch):
    from pysnid.lab.training.voice_network import fit_network

    augmenter = VoiceAugmenter([], np.random.default_rng(0), rooms=3)
    people = [one for voice in VOICES[:4] for one in augmenter.identities(sing(voice, 12, 1))]
    module = fit_network(people, np.ones(len(people)), steps=60, seed=0)
    network, steps = module.export(), np.arange(100)
    songs = [timbre_of(voice, 10, tune) for tune in (2, 3) for voice in range(4)]
    sums = np.array([network.embed_windows(song, steps).sum(axis=0) for song in songs])
    units = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    assert (units[:4] @ units[4:].T).argmax(axis=1).tolist() == [0, 1, 2, 3]

    frames = songs[0].copy()
    frames[:, timbre.LEVEL] = relative_levels(frames[:, timbre.LEVEL])
    np.testing.assert_allclose(
        sums[0], module(torch.from_numpy(frames)[None])[0].detach(), atol=0.02
    )


@pytest.mark.parametrize(("at_even_odds", "bias"), [(False, -np.log(3)), (True, 0)])
def test_a_calibration_finds_the_true_log_odds(at_even_odds, bias):
    """Between unit Gaussians at 1 and -1, the log-likelihood ratio is 2 x."""
    rng, answers = np.random.default_rng(0), np.arange(8000) % 4 == 0
    trials = [Trial("q", {"x": rng.normal(2 * yes - 1)}, yes) for yes in answers]
    assert fit_weights(trials, at_even_odds) == pytest.approx({"bias": bias, "x": 2}, abs=0.12)
    assert losses({"bias": 0, "x": 0}, trials)[0] == pytest.approx(1)
    assert fit_weights(trials[1:4]) is None


def test_whitening_finds_a_person_behind_what_varies_in_everyone():
    rng = np.random.default_rng(0)
    nuisance = 10 * rng.normal(size=(2, 300))
    people = [rng.normal(size=300) + rng.normal(size=(20, 2)) @ nuisance for _ in range(30)]
    whitening = fit_whitening(people[:20])
    first, second = (whitening.embeddings(np.array(people)[20:, take]) for take in (0, 1))
    assert (first @ second.T).argmax(axis=1).tolist() == [*range(10)]


@pytest.mark.slow
def test_the_recipe_runs_from_clips_to_figures(torch, tmp_path, monkeypatch):
    monkeypatch.setenv("PYSNID_PYTHON", sys.executable)
    command = [ROOT / "egs/models/run.sh", "--work", tmp_path, "--steps", "2"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    assert "generated_instruments" in (tmp_path / "exp/sounds/sets.csv").read_text()
    assert "solo and group apart" in (tmp_path / "exp/figures/figures.txt").read_text()
    scorer = Scorer(str(tmp_path / "exp/scorer/all"))
    assert scorer.builtin.id != SCORER.builtin.id
    assert scorer.calibration["passage"] != SCORER.calibration["passage"]


def test_nothing_else_needs_pytorch():
    code = (
        "import sys, numpy, pysnid.cli.main\n"
        "from pysnid.pipelines.diarization import diarize\n"
        "diarize((numpy.zeros(8000), 16000))\n"
        "assert not {'torch', 'onnx', 'sklearn', 'huggingface_hub'} & sys.modules.keys()\n"
        "assert 'pysnid.lab' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
