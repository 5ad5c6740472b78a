import numpy as np
import pytest

from pysnid.voice.embedder import unit
from pysnid.voice.retrieval import Collection, VoiceVector, _reused_statistics
from pysnid.voice.speaker_network import Embedded


def voices_of(people, count, rng, channel=0.0):
    """Each voice has some noise, and some of four directions that say nothing of the singer."""
    vectors = np.repeat(people, count, axis=0)
    vectors = vectors + rng.normal(0, 0.03, vectors.shape)
    vectors[:, :4] += rng.normal(0, channel, (len(vectors), 4))
    return [VoiceVector(vector, 20.0, 0.0) for vector in unit(vectors)]


def ranked(voices, query):
    return Collection.of(voices, is_builtin=False).ranked(query, np.ones(len(voices), bool))


def test_the_collection_teaches_what_varies_within_a_singer():
    rng = np.random.default_rng(0)
    people = unit(rng.normal(size=(60, 96)))
    voices, queries = voices_of(people, 5, rng, 0.6), voices_of(people, 1, rng, 0.6)
    collection, everyone = Collection.of(voices, False), np.ones(len(voices), bool)
    plain = [np.argmax(collection.vectors @ query.vector) // 5 for query in queries]
    ours = [collection.ranked(query, everyone)[0][0] // 5 for query in queries]
    assert np.mean(plain == np.arange(60)) < 0.9 < 0.96 < np.mean(ours == np.arange(60))


def test_ten_times_the_candidates_need_ten_times_the_evidence():
    rng = np.random.default_rng(0)
    query, *voices = voices_of(unit(rng.normal(size=(2001, 96))), 1, rng)
    collection = Collection.of(voices, False)
    few, many = (collection.log_odds(query, np.arange(2000) < n)[0] for n in (200, 2000))
    assert few - many == pytest.approx(np.log(10), abs=0.1)


@pytest.mark.parametrize("count", [1, 300])
def test_a_collection_of_one_singer_is_no_cohort(count):
    rng = np.random.default_rng(0)
    people = unit(rng.normal(size=(2, 96)))
    voices, (singer, stranger) = voices_of(people[:1], count, rng), voices_of(people, 1, rng)
    assert ranked(voices, singer)[1].min() > 0.9
    assert ranked(voices, stranger)[1].max() < 0.05


def test_a_segment_is_reused_once_and_only_within_the_part():
    def segment(first, stop, value):
        return Embedded("campplus", np.arange(first, stop), np.array([value]))

    rows = np.arange(100, 500)
    embedded = [segment(100, 300, 1), segment(150, 250, 10), segment(300, 400, 100)]
    assert _reused_statistics([*embedded, segment(400, 600, 1000)], rows, 400) == [101]
    assert _reused_statistics(embedded[1:2], rows, 400) is None
