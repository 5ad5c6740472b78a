"""Write mixed recordings as a data directory, with their references."""

import logging
from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.kaldi.datadir import DataDir, Utterance, write_data_dir
from pysnid.formats.rttm import write_rttm
from pysnid.formats.spreadsheet import write_spreadsheet
from pysnid.simulate.tape import Entry, Mix
from pysnid.simulate.turn_mixer import singing_regions
from pysnid.timeline import Sound, Span, Turn, sung

PHONE_BIT_RATE = 48_000

logger = logging.getLogger(__name__)


def write_mixes(
    mixes: Iterable[tuple[str, Mix]], draft: Path, folder: Path, suffixes: Sequence[str] = ("wav",)
) -> None:
    """Write the audio, rttm, uem, regions.rttm and reco2num_spk to a draft of `folder`.

    The recordings take the `suffixes` in turn: wav, mp3 or m4a. Any items go into items.csv.
    """
    utterances, turns, uem = {}, {}, {}
    items: list[tuple[object, ...]] = []
    for (id_, mix), suffix in zip(mixes, cycle(suffixes)):
        name = f"{id_}.{suffix}"
        items += [(id_, round(a, 2), round(b, 2), *rest) for a, b, *rest in mix.items]
        _write_audio(mix.samples, draft / "audio" / name)
        utterances[id_] = Utterance(id_, id_, id_, Audio(folder.absolute() / "audio" / name), name)
        turns[id_], uem[id_] = sung(mix.turns), [Span(0, mix.duration)]
        logger.info("Mixed %s: %.0f s", id_, mix.duration)
    counts, regions = {}, {}
    for id_, reference in turns.items():
        counts[id_] = len({turn.label for turn in reference})
        regions[id_] = [Turn(*span, Sound.SINGING.value) for span in singing_regions(reference)]
    write_data_dir(DataDir(utterances, turns=turns, uem=uem, singer_counts=counts), draft)
    write_rttm(draft / "regions.rttm", regions)
    if items:
        write_spreadsheet(draft / "items.csv", ("recording", *Entry._fields), items)


def _write_audio(samples: Samples, path: Path) -> None:
    unclipped = samples / max(1.0, float(np.abs(samples).max()) / 0.95)
    if path.suffix == ".wav":
        write_wav(path, unclipped)
        return
    from pysnid.formats.audio.writing import encode  # PyAV is slow to import.

    path.parent.mkdir(parents=True, exist_ok=True)
    codec, options = ("libmp3lame", {}) if path.suffix == ".mp3" else ("aac", {"aac_coder": "fast"})
    blocks = np.array_split(unclipped, len(samples) // SAMPLE_RATE + 1)
    encode(blocks, path, codec=codec, bit_rate=PHONE_BIT_RATE, options=options)
