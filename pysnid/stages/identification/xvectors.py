"""Decide a fold's trials from someone's embeddings, alone or together with our scores."""

import csv
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from scipy import special

from pysnid.arrays import Floats
from pysnid.errors import UserError
from pysnid.formats.files import digest, read_text, write_text
from pysnid.formats.identifications import decision_line, header_line
from pysnid.formats.kaldi.ark import Scp
from pysnid.formats.kaldi.datadir import DataDir, Utterance, read_data_dir
from pysnid.formats.kaldi.xvectors import read_xvectors
from pysnid.formats.spreadsheet import protect
from pysnid.identification.method import UNKNOWN
from pysnid.identification.model import Identification
from pysnid.pipelines.identification import by_person
from pysnid.stages.origins import read_origins
from pysnid.stages.runner import Step
from pysnid.voice.calibration import BIAS, Trial, refit, weighed
from pysnid.voice.scorer import Condition

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ScoreXvectors(Step):
    """For each table of our decisions it writes one of its own, of the same clips."""

    xvectors: Path
    fold: Path
    decisions: Path
    dev_decisions: Path | None = None
    """Ours on the fold's dev/, on which the scores are calibrated."""
    fuse: bool = False

    @cached_property
    def clips(self) -> DataDir:
        return read_data_dir(self.fold.parent / "clips", references=False)

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each clip's id in the scp: the recipe's or, if more of those are there, the user's."""
        ours, scp = {id_: id_ for id_ in self.clips.utterances}, Scp(self.xvectors)
        theirs = {
            i: origin.id for i, origin in read_origins(self.fold.parent / "clips", ours).items()
        }
        choices = [ours, theirs] if len({*theirs.values()}) == len(theirs) else [ours]
        keys = max(choices, key=lambda keys: len(scp.keys() & keys.values()))
        if not scp.keys() & keys.values():
            remedy = f"compute them for the data directory {self.fold.parent / 'clips'}"
            raise UserError(f"has the id of none of these clips; {remedy}", self.xvectors)
        return keys

    @cached_property
    def vectors(self) -> dict[str, Floats]:
        found = read_xvectors(self.xvectors, [*self.keys.values()])
        if lacking := [key for key in self.keys.values() if key not in found]:
            logger.warning(
                "%s: lacks %d clips, such as %s", self.xvectors, len(lacking), lacking[0]
            )
        return {id_: found[key] for id_, key in self.keys.items() if key in found}

    def inputs(self) -> object:
        if self.fuse and not self.dev_decisions:
            raise UserError("fusing needs --dev-decisions, to learn the weights from")
        scp, folders = Scp(self.xvectors), filter(None, (self.decisions, self.dev_decisions))
        tables = [(path.name, digest(path)) for at in folders for path in sorted(at.glob("*.tsv"))]
        return [*map(scp.state, self.keys.values())], self.clips, tables, self.fuse

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        for table in sorted(self.decisions.glob("*.tsv")):
            start = {BIAS: 0.0, "ours": 1.0} if self.fuse else {BIAS: 0.0}
            weights = {BIAS: 0.0, "cosine": 1.0}
            if self.dev_decisions:
                weights = refit(start, [*self._trials(self.dev_decisions / table.name)])
            names = _names(table)
            lines = [header_line(names)]
            for clip, evidence in self._evidence(table):
                scores = weighed(weights, evidence) + np.zeros(len(names))
                lines.append(decision_line(clip, self._answer(names, scores), names))
            write_text(draft / table.name, "\n".join(lines) + "\n")

    def _evidence(self, table: Path) -> Iterator[tuple[Utterance, dict[str, Floats]]]:
        """For each clip, a value for each person. Without a vector, its cosines are all 0."""
        kind, _, part = table.stem.partition("_")
        parts, names = ["speech", part] if kind == "map" else [part], _names(table)
        people = _unit(sum(self._centres(self.fold / each, names) for each in parts))
        clips = {protect(id_): clip for id_, clip in self.clips.utterances.items()}
        for id_, *cells in _rows(table)[1:]:
            cosines = people @ self.vectors.get(clips[id_].id, np.zeros(people.shape[1]))
            ours = {"ours": np.array(cells[-len(names) :], dtype=float)} if self.fuse else {}
            yield clips[id_], ours | {"cosine": cosines}

    def _centres(self, folder: Path, names: Sequence[str]) -> Floats:
        people = by_person(read_data_dir(folder, references=False))
        for name, clips in people.items():
            if not any(clip.id in self.vectors for clip in clips):
                problem = f"has no vector to enrol {name} from, such as {self.keys[clips[0].id]}"
                raise UserError(f"{problem}; join all your sets' scp files into one", self.xvectors)
        none = 0 * next(iter(self.vectors.values()))
        sums = [sum((self.vectors.get(c.id, none) for c in people.get(n, ())), none) for n in names]
        return _unit(np.array(sums))

    def _trials(self, table: Path) -> Iterator[Trial]:
        """The singer against each other person, both ways round. A clip counts once in all."""
        names = _names(table)
        for clip, evidence in self._evidence(table):
            if (name := self.clips.speaker_name(clip.speaker)) in names and clip.id in self.vectors:
                own = names.index(name)
                for other, sign in product(set(range(len(names))) - {own}, (1, -1)):
                    leads = {view: sign * (at[own] - at[other]) for view, at in evidence.items()}
                    yield Trial(Condition.WHO, leads, sign > 0, 0.5 / (len(names) - 1))

    def _answer(self, names: Sequence[str], scores: Floats) -> Identification:
        ranking = [names[at] for at in np.argsort(-scores)] if np.ptp(scores) else [UNKNOWN]
        sure = special.softmax(scores).max() if self.dev_decisions else max(scores.max(), 0)
        by_name = dict(zip(names, scores.tolist(), strict=True))
        return Identification(ranking[0], float(sure), "".join(ranking[1:2]), by_name)


def _rows(table: Path) -> list[list[str]]:
    return [*csv.reader(read_text(table).splitlines(), delimiter="\t")]


def _names(table: Path) -> list[str]:
    return [cell.removeprefix("score_") for cell in _rows(table)[0] if cell.startswith("score_")]


def _unit(rows: Floats | int) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-9))
