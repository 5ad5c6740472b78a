"""Compute the likelihood ratio that two clips are by one singer."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import add
from os import PathLike
from pathlib import Path

import numpy as np

from pysnid.arrays import Floats
from pysnid.batch import Progress, quietly
from pysnid.formats.ids import safe_id
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.formats.kaldi.tables import OnProblem, Trial, check_ids, read_trials, refuse
from pysnid.metrics.detection import Detection
from pysnid.pipelines.embedding import clip_voiceprints
from pysnid.pipelines.features import Clip, Clips, clips_by_person
from pysnid.pipelines.voice_model import VoiceModel, choose_scorer
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import Voiceprint

_AT_ONCE = 512

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Verification:
    """The scores of some trials.

    Attributes
    ----------
    trials
        The trials that could be scored, in order.
    scores
        For each trial, the natural log of the likelihood ratio of one singer to two.
    is_calibrated
        Whether the network is calibrated. If it is not, the scores are cosines.
    """

    trials: Sequence[Trial]
    scores: Floats
    is_calibrated: bool = True

    @property
    def detection(self) -> Detection | None:
        """The detection metrics, or None unless there are both target and non-target trials."""
        # A trial without a label has None, and counts as neither.
        labels = np.array([trial.is_target for trial in self.trials], dtype=object)
        targets, nontargets = self.scores[labels == 1], self.scores[labels == 0]
        return Detection(targets, nontargets) if len(targets) and len(nontargets) else None


def verify(
    clips: Clips,
    trials: str | PathLike[str] | Sequence[tuple[str, str] | tuple[str, str, bool | None]],
    *,
    voice_model: VoiceModel | None = None,
    scorer: str | PathLike[str] | None = None,
    progress: Progress = quietly,
    on_problem: OnProblem = refuse,
) -> Verification:
    """Score trials of whether two clips, or a clip and a speaker, are one singer.

    Parameters
    ----------
    clips
        An audio file, a folder, a data directory, or a mapping from ids to clips.
    trials
        A trials file, or tuples of two ids and perhaps whether they are one singer. An id is a
        clip's or else a speaker's, who stands for all their clips but the one under test.
    voice_model
        "campplus", "builtin" or the path of an ONNX file.
    scorer
        A folder from egs/models/run.sh, in place of the scorer that ships.
    progress
        Is told how much of the work is done.
    on_problem
        Is given the error of each clip that has no voice or cannot be read. By default it raises.

    Returns
    -------
    Verification
        The trials and their scores. Those of a clip that `on_problem` lets pass are left out.
    """
    by_id = clips_by_person(clips)
    # A name in a trial is a speaker's, a file's or a clip's id. Each stands for a list of clips.
    members: dict[str, list[str]] = {}
    for id_, clip in by_id.items():
        if isinstance(clip, Utterance):
            members.setdefault(clip.speaker, []).append(id_)
    short_ids = {name: id_ for name, id_ in _short_ids(by_id).items() if name not in by_id}
    members |= {name: [id_] for name, id_ in short_ids.items()}
    members |= {id_: [id_] for id_ in by_id}
    if isinstance(trials, str | PathLike):
        requested = read_trials(Path(trials), members)
    else:
        requested = [Trial(*trial) for trial in trials]
        for trial in requested:
            check_ids(trial, members)
    chosen = choose_scorer(Scorer(str(scorer or "")), voice_model)
    if not chosen.is_calibrated:
        logger.warning(
            "%s has not been calibrated, so the scores are cosines and not likelihood ratios; "
            "see `pysnid calibrate --help`",
            chosen.network,
        )
    named = {trial.enrolled for trial in requested} | {trial.test for trial in requested}
    needed = {}
    for name in sorted(named):
        for id_ in members[name]:
            needed[id_] = by_id[id_]
    voiceprints = dict(clip_voiceprints(needed, chosen, progress, on_problem))
    usable = {name: voiceprints.keys() & members[name] for name in named}

    @cache
    def pooled_voiceprint(name: str, without: str | None) -> Voiceprint:
        ids = (usable[name] - {without}) or usable[name]
        return reduce(add, (voiceprints[id_] for id_ in sorted(ids)))

    def side(name: str, other: str) -> Voiceprint:
        """Pool the clips of one side of a trial, without the clip that is on the other side."""
        other = short_ids.get(other, other)
        return pooled_voiceprint(name, other if other in usable[name] else None)

    kept = [trial for trial in requested if usable[trial.enrolled] and usable[trial.test]]
    pairs = [(side(trial.enrolled, trial.test), side(trial.test, trial.enrolled)) for trial in kept]
    return Verification(kept, _scores(chosen, pairs), chosen.is_calibrated)


def _scores(scorer: Scorer, pairs: Sequence[tuple[Voiceprint, Voiceprint]]) -> Floats:
    """Score the pairs, in batches that share their enrolled side."""
    rows_by_enrolled, scores = defaultdict(list), np.zeros(len(pairs))
    for row, (enrolled, _) in enumerate(pairs):
        rows_by_enrolled[id(enrolled)].append(row)
    for rows in rows_by_enrolled.values():
        enrolled, _ = pairs[rows[0]]
        for start in range(0, len(rows), _AT_ONCE):
            batch = rows[start : start + _AT_ONCE]
            tests = [pairs[row][1] for row in batch]
            if scorer.is_calibrated:
                scores[batch] = scorer.score([enrolled], tests, Condition.CLIPS)[0]
            else:
                scores[batch] = scorer.pair_features([enrolled], tests).cosine[0]
    return scores


def _short_ids(clips: Mapping[str, Clip]) -> dict[str, str]:
    """Map the bare name of each file in a subfolder to its id, unless that name is ambiguous."""
    ids = defaultdict(list)
    for id_, clip in clips.items():
        if isinstance(clip, Utterance) and "/" in clip.name and id_.startswith(f"{clip.speaker}-"):
            ids[safe_id(Path(clip.name).stem)].append(id_)
    return {name: matches[0] for name, matches in ids.items() if len(matches) == 1}
