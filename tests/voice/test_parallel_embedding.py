import threading

import numpy as np
import pytest
from stand_ins import write_network

from pysnid.errors import UserError
from pysnid.simulate.voices import make_voices, sing
from pysnid.voice import speaker_network
from pysnid.voice.speaker_network import embed_in_parallel, noting_embedded, open_network


def test_voices_are_embedded_at_once_and_noted_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(speaker_network, "allotted_cores", lambda: 2)
    network = open_network(str(write_network(tmp_path / "network.onnx")))
    ((name, fbank),) = network.front_ends().items()
    features = {name: fbank.analyse(sing(make_voices(1)[0], 6))}
    voices = [np.arange(0, 120), np.arange(150, 270)]
    second_is_done = threading.Event()

    def embed(rows):
        assert rows[0] > 0 or second_is_done.wait(60)
        statistics = network.statistics(features, rows)
        second_is_done.set()
        return statistics

    with noting_embedded() as noted:
        results = embed_in_parallel(embed, voices)
    np.testing.assert_array_equal(results, [network.statistics(features, rows) for rows in voices])
    np.testing.assert_array_equal([segment.rows for segment in noted], voices)


def test_an_error_in_one_voice_reaches_the_caller():
    def embed(_):
        raise UserError("the network has gone")

    with pytest.raises(UserError, match="has gone"):
        embed_in_parallel(embed, [1, 2])
