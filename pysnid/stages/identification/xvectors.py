"""Decide a fold's trials from someone's embeddings, alone or together with our scores."""

import csv
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import scipy

from pysnid.arrays import Floats
from pysnid.errors import UserError
from pysnid.formats.files import digest, read_text, write_text
from pysnid.formats.identifications import decision_line, header_line
from pysnid.formats.kaldi.ark import Scp
from pysnid.formats.kaldi.datadir import Utterance, read_data_dir
from pysnid.formats.kaldi.xvectors import read_xvectors
from pysnid.formats.spreadsheet import protect
from pysnid.identification.method import UNKNOWN
from pysnid.identification.model import Identification
from pysnid.pipelines.identification import by_person
from pysnid.stages.own_features import find_users_keys
from pysnid.stages.runner import Run
from pysnid.voice.calibration import BIAS, Trial, refit, weighed
from pysnid.voice.scorer import Condition

logger = logging.getLogger(__name__)


def score_xvectors(
    run: Run,
    xvectors: Path,
    fold: Path,
    decisions: Path,
    dev_decisions: Path | None = None,
    fuse: bool = False,
) -> None:
    """For each table of our decisions, write one of the same clips from the embeddings.

    Parameters
    ----------
    decisions
        What `identify` wrote for the fold's test/.
    dev_decisions
        The same for its dev/, on which the scores are calibrated.
    fuse
        Whether to weigh our scores in with the cosines.
    """
    if fuse and not dev_decisions:
        raise UserError("--fuse true needs --dev-decisions, to learn the weights from")
    embeddings = _Embeddings(xvectors, fold)
    tables = sorted(decisions.glob("*.tsv"))
    dev_tables = sorted(dev_decisions.glob("*.tsv")) if dev_decisions else []

    def write(draft: Path) -> None:
        for table in tables:
            weights = {BIAS: 0.0, "cosine": 1.0}
            if dev_decisions:
                start = {BIAS: 0.0, "ours": 1.0} if fuse else {BIAS: 0.0}
                weights = refit(start, list(_trials(embeddings, dev_decisions / table.name, fuse)))
            names = _names(table)
            lines = [header_line(names)]
            for clip, features in _calibration_features(embeddings, table, fuse):
                scores = weighed(weights, features) + np.zeros(len(names))
                answer = _decide(names, scores, is_calibrated=bool(dev_decisions))
                lines.append(decision_line(clip, answer, names))
            write_text(draft / table.name, "\n".join(lines) + "\n")

    table_states = [(path.name, digest(path)) for path in tables + dev_tables]
    run.publish(write, (embeddings.state(), embeddings.clips, table_states, fuse))


class _Embeddings:
    """The user's vectors for the clips of an experiment."""

    def __init__(self, path: Path, fold: Path) -> None:
        self._path, self._fold, self._scp = path, fold, Scp(path)
        self.clips = read_data_dir(fold.parent / "clips", references=False)
        self._keys = find_users_keys(fold.parent / "clips", self.clips.utterances, self._scp, path)

    def state(self) -> object:
        """Changes when any of the vectors does."""
        return list(map(self._scp.state, self._keys.values()))

    @cached_property
    def vectors(self) -> dict[str, Floats]:
        """By the recipe's id of each clip that has one."""
        found = read_xvectors(self._path, list(self._keys.values()))
        if lacking := [key for key in self._keys.values() if key not in found]:
            logger.warning(
                "%s: lacks %d clips, such as %s, so they go without an embedding",
                self._path,
                len(lacking),
                lacking[0],
            )
        return {id_: found[key] for id_, key in self._keys.items() if key in found}

    def centres(self, part: str, names: Sequence[str]) -> Floats:
        """Compute each person's mean direction in one set of the fold, shape (n_names, width)."""
        people = by_person(read_data_dir(self._fold / part, references=False))
        sums = {}
        for name, clips in people.items():
            vectors = [self.vectors[clip.id] for clip in clips if clip.id in self.vectors]
            if not vectors:
                problem = f"has no vector to enrol {name} from, such as {self._keys[clips[0].id]}"
                raise UserError(f"{problem}; join all your sets' scp files into one", self._path)
            sums[name] = np.sum(vectors, axis=0)
        absent = np.zeros_like(next(iter(self.vectors.values())))
        return _unit(np.array([sums.get(name, absent) for name in names]))


def _calibration_features(
    embeddings: _Embeddings, table: Path, fuse: bool
) -> Iterator[tuple[Utterance, dict[str, Floats]]]:
    """Give each clip of a table a value for each person. Without a vector, its cosines are 0."""
    kind, _, part = table.stem.partition("_")
    parts, names = ["speech", part] if kind == "map" else [part], _names(table)
    enrolled = _unit(np.sum([embeddings.centres(each, names) for each in parts], axis=0))
    clips = {protect(id_): clip for id_, clip in embeddings.clips.utterances.items()}
    for id_, *cells in _rows(table)[1:]:
        vector = embeddings.vectors.get(clips[id_].id, np.zeros(enrolled.shape[1]))
        features = {"ours": np.array(cells[-len(names) :], dtype=float)} if fuse else {}
        yield clips[id_], features | {"cosine": enrolled @ vector}


def _trials(embeddings: _Embeddings, table: Path, fuse: bool) -> Iterator[Trial]:
    """Set the singer against each other person, both ways round. A clip counts once in all."""
    names = _names(table)
    for clip, features in _calibration_features(embeddings, table, fuse):
        name = embeddings.clips.speaker_name(clip.speaker)
        if name not in names or clip.id not in embeddings.vectors:
            continue
        singer = names.index(name)
        for other, sign in product(set(range(len(names))) - {singer}, (1, -1)):
            leads = {}
            for feature, values in features.items():
                leads[feature] = sign * (values[singer] - values[other])
            yield Trial(Condition.WHO, leads, sign > 0, 0.5 / (len(names) - 1))


def _decide(names: Sequence[str], scores: Floats, is_calibrated: bool) -> Identification:
    ranking = [names[index] for index in np.argsort(-scores)] if np.ptp(scores) else [UNKNOWN]
    confidence = scipy.special.softmax(scores).max() if is_calibrated else max(scores.max(), 0)
    by_name = dict(zip(names, scores.tolist(), strict=True))
    return Identification(ranking[0], float(confidence), "".join(ranking[1:2]), by_name)


def _rows(table: Path) -> list[list[str]]:
    return [*csv.reader(read_text(table).splitlines(), delimiter="\t")]


def _names(table: Path) -> list[str]:
    return [cell.removeprefix("score_") for cell in _rows(table)[0] if cell.startswith("score_")]


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-9))
