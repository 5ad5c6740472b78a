import kaldi_native_fbank as kaldi
import kaldi_native_fbank as knf
import numpy as np
import pytest
import soundfile

from pysnid.frontend.base import extract
from pysnid.frontend.mfcc import Fbank, Mfcc, loud_frames


def ours(samples, mfcc=None):
    return extract([samples], {"mfcc": mfcc or Mfcc()})["mfcc"]


def kaldis(samples, bins=23, ceps=13):
    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.mel_opts.num_bins, options.num_ceps = bins, ceps
    online = knf.OnlineMfcc(options)
    online.accept_waveform(16000, (samples * 32768).tolist())
    online.input_finished()
    return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, length).astype(np.float32)


@pytest.mark.parametrize("length", [80, 399, 16_079, 16_080, 480_000, 480_100, 500_000])
def test_matches_kaldi_at_any_length(length):
    samples = noise(length) + np.float32(0.1)
    np.testing.assert_allclose(ours(samples), kaldis(samples), atol=1e-3)


def test_matches_kaldi_with_other_settings():
    samples = noise(8000)
    np.testing.assert_allclose(ours(samples, Mfcc(40, 20)), kaldis(samples, 40, 20), atol=1e-3)


def test_matches_kaldi_on_real_audio(real_data):
    samples, _ = soundfile.read(real_data / "field_excerpts/1.opus", dtype="float32")
    np.testing.assert_allclose(ours(samples), kaldis(samples), atol=1e-3)


def test_the_decoders_block_size_does_not_matter():
    samples = noise(1_000_000)
    blocks = np.split(samples, [0, 7, 480_000, 480_320, 999_999])
    assert np.array_equal(extract(blocks, {"mfcc": Mfcc()})["mfcc"], ours(samples))


def test_no_audio_gives_no_frames():
    assert extract([], {"mfcc": Mfcc()})["mfcc"].shape == (0, 13)


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_only_the_loud_second_has_a_voice_at_any_level(gain):
    samples = np.concatenate([noise(16000) / 100, noise(16000), np.zeros(640_000, np.float32)])
    loud = np.flatnonzero(loud_frames(ours(samples * np.float32(gain))[:, 0], 30))
    assert (loud[0], loud[-1], len(loud)) == (99, 200, 102)


@pytest.mark.parametrize("window", ["povey", "hamming"])
def test_it_is_kaldis_filter_bank_across_chunks(window):
    samples = np.random.default_rng(0).normal(0.05, 0.1, 31 * 16000).astype(np.float32)
    options = kaldi.FbankOptions()
    options.mel_opts.num_bins = 80
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.frame_opts.window_type = window
    oracle = kaldi.OnlineFbank(options)
    oracle.accept_waveform(16000, (32768 * samples).tolist())
    oracle.input_finished()
    expected = np.array([oracle.get_frame(n) for n in range(oracle.num_frames_ready)])
    found = extract([samples], {"fbank": Fbank(window)})["fbank"]
    np.testing.assert_allclose(found, expected, atol=0.01)
