"""CAM++ against its quantised copy: their time, their agreement and their errors."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pysnid.arrays import Floats
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.tuning import COLLAR
from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.frontend.base import extract
from pysnid.frontend.timbre import voiced_rows
from pysnid.lab.benchmarks.harness import Figure, default_scorer, error_rate
from pysnid.lab.benchmarks.verification import pieces_of, songs_by_corpus
from pysnid.metrics.der import compare
from pysnid.metrics.detection import Detection
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.pipelines.features import features_of
from pysnid.voice.embedder import unit
from pysnid.voice.scorer import Scorer
from pysnid.voice.speaker_network import MOST_SECONDS, SpeakerNetwork

ORIGINAL, COPY = "the original", "the copy"
PIECES_EACH = 2
"""The most from one song."""


def measure(data: Path) -> Iterator[Figure]:
    scorer = default_scorer()
    if not ((network := scorer.speaker_network) and network.may_quantize):
        raise UserError("only CAM++ has a quantised copy; give it as --voice-model")
    yield from _verification(data, scorer, network)
    for name in ("tapes", "turns/solo_eval", "turns/field_eval"):
        yield from _diarization(data, name, scorer, network)


def _each_form(network: SpeakerNetwork) -> Iterator[str]:
    for form in (ORIGINAL, COPY):
        network.may_quantize = form == COPY
        yield form


def _verification(data: Path, scorer: Scorer, network: SpeakerNetwork) -> Iterator[Figure]:
    """Compare every two pieces of 8 s within a corpus by their cosine, unless they share a song."""
    spent: dict[str, float] = defaultdict(float)
    cosines, rates = [], defaultdict(list)
    for _, songs in songs_by_corpus(data):
        singers, song_numbers, statistics = [], [], defaultdict(list)
        for number, (singer, _, samples) in enumerate(songs):
            for piece in pieces_of(samples)[:PIECES_EACH]:
                singers.append(singer)
                song_numbers.append(number)
                features = extract([piece], scorer.front_ends())
                rows = voiced_rows(features["timbre"], np.arange(len(features["timbre"])))
                for form in _each_form(network):
                    started = time.process_time()
                    statistics[form].append(network.statistics(features, rows, MOST_SECONDS))
                    spent[form] += time.process_time() - started
        vectors = {form: unit(network.embeddings(np.array(statistics[form]))) for form in spent}
        cosines += list(np.vecdot(vectors[ORIGINAL], vectors[COPY]))
        is_trial = np.not_equal.outer(song_numbers, song_numbers)
        is_target = np.array(singers)[:, np.newaxis] == np.array(singers)
        if (is_trial & is_target).any():
            for enrolled, test in ((ORIGINAL, ORIGINAL), (ORIGINAL, COPY), (COPY, COPY)):
                scores: Floats = vectors[enrolled] @ vectors[test].T
                trials = Detection(scores[is_trial & is_target], scores[is_trial & ~is_target])
                rates[enrolled, test].append(trials.eer)

    yield Figure("The copy is as fast by", spent[ORIGINAL] / spent[COPY], "times", "real")
    name = f"Cosine between the two embeddings of each of {len(cosines)} pieces"
    yield Figure(f"{name}: mean", 100 * float(np.mean(cosines)), "/100", "real")
    yield Figure(f"{name}: lowest", 100 * float(np.min(cosines)), "/100", "real")
    for (enrolled, test), eers in rates.items():
        name = f"Enrolled by {enrolled} and tested by {test}: mean EER of {len(eers)} corpora"
        spread = f"({min(eers):.1f} to {max(eers):.1f})"
        yield Figure(f"{name} {spread}", float(np.mean(eers)), "%", "real")


def _diarization(
    data: Path, name: str, scorer: Scorer, network: SpeakerNetwork
) -> Iterator[Figure]:
    directory, method = read_data_dir(data / name), DefaultDiarizer(scorer=scorer)
    reference, uem, errors = directory.turns or {}, directory.uem or {}, defaultdict(list)
    for id_, clip in directory.utterances.items():
        features = features_of(clip, method.front_ends())
        for form in _each_form(network):
            found = diarize_features(method, features, Hints()).singing
            errors[form].append(compare(reference[id_], found, uem[id_], COLLAR).times)
    for form, times in errors.items():
        yield error_rate(f"{name}, by {form}: DER", times)
