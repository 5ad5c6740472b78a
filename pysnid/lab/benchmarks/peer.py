"""`pysnid diarize` against Senko, a speaker diarizer that uses CAM++ too, on one core."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pysnid.diarization.tuning import COLLAR
from pysnid.errors import UserError
from pysnid.formats.audio import write_wav
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.formats.rttm import read_rttm
from pysnid.lab.benchmarks.harness import PYSNID, Figure, run, share
from pysnid.metrics.der import compare
from pysnid.timeline import Turn, sung

VARIABLE = "PYSNID_PEER_PYTHON"
ROUNDS = 3

# Its own detector looks for speech, so Senko is told where there is singing.
_SENKO = """
import json, sys, time
import senko, torch

torch.set_num_threads(1)
regions, out = json.load(open(sys.argv[1])), open(sys.argv[2], "w")
diarizer, seconds = senko.Diarizer(device="cpu", warmup=False, quiet=True), 0.0
for path, spans in regions.items():
    diarizer._perform_vad = lambda *_: [tuple(span) for span in spans]
    started = time.process_time()
    result = diarizer.diarize(path, generate_colors=False) or {}
    seconds += time.process_time() - started
    name = path.rpartition("/")[2].removesuffix(".wav")
    for turn in result.get("raw_segments", []):
        times = f"{turn['start']:.3f} {turn['end'] - turn['start']:.3f}"
        print("SPEAKER", name, 1, times, "<NA> <NA>", turn["speaker"], "<NA> <NA>", file=out)
open(sys.argv[2] + ".seconds", "w").write(str(seconds))
"""


def measure(data: Path) -> Iterator[Figure]:
    """Our time includes start-up, the catalogue and the report. Senko's leaves out its start-up."""
    if not (python := os.environ.get(VARIABLE)):
        raise UserError(f"set {VARIABLE} to a Python that can import senko")
    tapes = read_data_dir(data / "tapes")
    with tempfile.TemporaryDirectory() as scratch:
        folder, regions, duration = Path(scratch), {}, 0.0
        for id_, tape in tapes.utterances.items():
            write_wav(path := folder / "audio" / f"{id_}.wav", tape.audio.read())
            regions[str(path)] = sorted(turn.span for turn in sung((tapes.turns or {})[id_]))
            duration += tape.audio.duration()
        (folder / "regions.json").write_text(json.dumps(regions))

        diarize: list[str | Path] = [*PYSNID, "diarize", folder / "audio", "--out"]
        rounds = [run([*diarize, folder / str(number)]) for number in range(ROUNDS)]
        ours = min(cost.cpu_seconds for cost in rounds)
        yield Figure("pysnid: seconds of tape in a second", duration / ours, "", "constructed")
        yield Figure("pysnid: memory", max(cost.megabytes for cost in rounds), "MB", "constructed")
        yield _confusion("pysnid", tapes, read_rttm(folder / "0" / "rttm"))

        run([python, "-c", _SENKO, folder / "regions.json", folder / "senko.rttm"])
        theirs = float((folder / "senko.rttm.seconds").read_text())
        yield Figure("Senko: seconds of tape in a second", duration / theirs, "", "constructed")
        yield _confusion("Senko, given the sung regions", tapes, read_rttm(folder / "senko.rttm"))
        yield Figure("pysnid is as fast as Senko", theirs / ours, "times", "constructed")


def _confusion(name: str, tapes: DataDir, found: Mapping[str, Sequence[Turn]]) -> Figure:
    parts = []
    for id_, reference in (tapes.turns or {}).items():
        errors = compare(reference, found.get(id_, []), (tapes.uem or {})[id_], COLLAR).times
        parts.append((errors.confusion, errors.scored))
    return share(f"{name}: confusion", parts, "constructed")
