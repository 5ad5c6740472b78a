import kaldi_native_fbank as kaldi
import numpy as np
import pytest

from pysnid.frontend.base import extract
from pysnid.frontend.fbank import Fbank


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
