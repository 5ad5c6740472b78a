"""Score a recipe's result, and set DCAP beside the best single penalty."""

import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pysnid.diarization.tuning import COLLAR, compare_segments
from pysnid.formats.files import digest_of, read_text, write_text
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.metrics.boundaries import BoundaryCounts
from pysnid.paper.dcap import segment
from pysnid.pipelines.scoring import score
from pysnid.stages.comparison import Tallies, Tally, write_tallies
from pysnid.stages.demo import NOTICE, SYNTHETIC
from pysnid.stages.diarization.answers import OnDemand
from pysnid.stages.diarization.hints import LaterStep
from pysnid.stages.diarization.steps import FeatureStep


@dataclass(frozen=True, kw_only=True)
class ScoreTurns(FeatureStep, LaterStep):
    @cached_property
    def truth(self) -> DataDir:
        return read_data_dir(self.data)

    def items(self) -> Mapping[str, object]:
        turns, uem, own = self.truth.turns or {}, self.truth.uem or {}, super().items()
        return {id_: (own[id_], turns[id_], uem.get(id_)) for id_ in own if id_ in turns}

    def compute(self, item: str, folder: Path) -> None:
        """Boundary counts for DCAP, and then for each of its penalties alone."""
        found, dcap = self.earlier[item], self.method.dcap
        reference, scored = (self.truth.turns or {})[item], (self.truth.uem or {}).get(item)
        singles = segment(self.stored[item]["mfcc"], found.regions, dcap.penalties)
        counts = [
            astuple(compare_segments(reference, found.regions, boundaries, scored))
            for boundaries in (dcap.kept(found.votes), *singles)
        ]
        write_text(folder / "counts.json", json.dumps(counts))

    def inputs(self) -> object:
        return self.truth, [*map(self.earlier.state, self.earlier)]

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        found = OnDemand(self.earlier, lambda id_: self.earlier[id_].turns)
        scores = score(self.truth.turns or {}, found, self.truth.uem, COLLAR)
        lines = [scores.table(), *self._comparison(results)]
        notice = NOTICE if (self.data / SYNTHETIC).exists() else ""
        write_text(draft / "scores.txt", "\n".join(lines) + "\n" + notice)
        write_text(draft / "scores.json", scores.as_json() + "\n")
        tallies: Tallies = {"DER": {}, "confusion": {}}
        for id_, each in scores.recordings.items():
            turns = sorted(
                (*turn.span, turn.label) for turn in (self.truth.turns or {}).get(id_, [])
            )
            reference = digest_of(turns, (self.truth.uem or {}).get(id_))
            tallies["DER"][id_] = Tally(each.errors.wrong, each.errors.scored, reference)
            tallies["confusion"][id_] = Tally(each.errors.confusion, each.errors.scored, reference)
        write_tallies(tallies, draft)

    def _comparison(self, results: Mapping[str, Path]) -> list[str]:
        if not results:
            return []
        each = [json.loads(read_text(folder / "counts.json")) for folder in results.values()]
        voted, *singles = (BoundaryCounts(*counts) for counts in np.sum(each, axis=0).tolist())
        dcap = self.method.dcap
        best, penalty = max(zip(singles, dcap.penalties, strict=True), key=lambda pair: pair[0].f)
        rows = {
            f"DCAP, {dcap.min_penalty:g} to {dcap.max_penalty:g}, S0 = {dcap.min_votes}": voted,
            f"best single penalty in hindsight, {penalty:g}": best,
        }
        return [
            f"\n{'Boundaries before clustering':<40}{'prec.':>8}{'recall':>8}{'F':>8}",
            *(f"{name:<40}{c.precision:8.2f}{c.recall:8.2f}{c.f:8.2f}" for name, c in rows.items()),
        ]
