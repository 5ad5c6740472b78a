"""A voice as a vector, and the evidence that two clips are one singer."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import add
from os import PathLike
from pathlib import Path

import numpy as np

from pysnid.arrays import Floats
from pysnid.errors import UserError
from pysnid.formats.ids import safe_id
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.formats.kaldi.tables import OnProblem, refuse
from pysnid.formats.kaldi.trials import Trial, check_ids, read_trials
from pysnid.metrics.detection import Detection
from pysnid.pipelines.batch import Progress, each, quietly
from pysnid.pipelines.features import Clip, Clips, clips_by_person, features_of
from pysnid.pipelines.voice_model import VoiceModel, choose_scorer
from pysnid.voice.embedder import unit
from pysnid.voice.scorer import Condition, Scorer, clip_front_ends, clip_voiceprint
from pysnid.voice.voiceprint import Voiceprint

_AT_ONCE = 512

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Verification:
    trials: Sequence[Trial]
    scores: Floats
    """For each trial, the natural log of the likelihood ratio of one singer to two."""
    is_calibrated: bool = True
    """If the network is not, the scores are cosines."""

    @property
    def detection(self) -> Detection | None:
        """The measures, if there are trials with each of the two labels."""
        targets, nontargets = (
            self.scores[np.array([trial.is_target == label for trial in self.trials], dtype=bool)]
            for label in (True, False)
        )
        return Detection(targets, nontargets) if len(targets) and len(nontargets) else None


def embed(
    clips: Clips,
    *,
    voice_model: VoiceModel | None = None,
    scorer: str | PathLike[str] | None = None,
    progress: Progress = quietly,
    on_problem: OnProblem = refuse,
) -> dict[str, Floats]:
    """Each clip's embedding from the `voice_model`, at unit length.

    `on_problem` is told of each clip that has no voice or cannot be read, and by default raises.
    """
    every, vectors = clips_by_person(clips), {}
    chosen = choose_scorer(Scorer(str(scorer or "")), voice_model)
    for id_, voice in _voiceprints(every, chosen, progress, on_problem):
        vectors[id_] = unit(voice.statistics[chosen.embedder.id][1:]).astype(np.float32)
    return vectors


def verify(
    clips: Clips,
    trials: str | PathLike[str] | Sequence[tuple[str, str] | tuple[str, str, bool | None]],
    *,
    voice_model: VoiceModel | None = None,
    scorer: str | PathLike[str] | None = None,
    progress: Progress = quietly,
    on_problem: OnProblem = refuse,
) -> Verification:
    """Score trials, each of two ids and perhaps whether they are one singer.

    An id is a clip's or else a speaker's, who stands for all their clips but the one under test.
    The trials of a clip that `on_problem` lets pass are left out.
    """
    every = clips_by_person(clips)
    members: dict[str, list[str]] = {}
    for id_, clip in every.items():
        if isinstance(clip, Utterance):
            members.setdefault(clip.speaker, []).append(id_)
    short_ids = {name: id_ for name, id_ in _short_ids(every).items() if name not in every}
    members |= {name: [id_] for name, id_ in short_ids.items()}
    members |= {id_: [id_] for id_ in every}
    if isinstance(trials, str | PathLike):
        asked = read_trials(Path(trials), members)
    else:
        asked = [Trial(*trial) for trial in trials]
        for trial in asked:
            check_ids(trial, members)
    chosen = choose_scorer(Scorer(str(scorer or "")), voice_model)
    if not chosen.is_calibrated:
        logger.warning(
            "%s has not been calibrated, so the scores are cosines and not likelihood ratios; "
            "see `pysnid calibrate --help`",
            chosen.network,
        )
    named = {id_ for trial in asked for id_ in (trial.enrolled, trial.test)}
    needed = {id_: every[id_] for name in sorted(named) for id_ in members[name]}
    voiceprints = dict(_voiceprints(needed, chosen, progress, on_problem))
    heard = {name: {id_ for id_ in members[name] if id_ in voiceprints} for name in named}

    @cache
    def voice(name: str, without: str | None) -> Voiceprint:
        return reduce(
            add, (voiceprints[id_] for id_ in sorted(heard[name] - {without} or heard[name]))
        )

    def side(name: str, other: str) -> Voiceprint:
        other = short_ids.get(other, other)
        return voice(name, other if other in heard[name] else None)

    kept = [trial for trial in asked if heard[trial.enrolled] and heard[trial.test]]
    pairs = [(side(t.enrolled, t.test), side(t.test, t.enrolled)) for t in kept]
    return Verification(kept, _scores(chosen, pairs), chosen.is_calibrated)


def _scores(scorer: Scorer, pairs: Sequence[tuple[Voiceprint, Voiceprint]]) -> Floats:
    rows, scores = defaultdict(list), np.zeros(len(pairs))
    for row, (one, _) in enumerate(pairs):
        rows[id(one)].append(row)
    for own in rows.values():
        for some in (own[at : at + _AT_ONCE] for at in range(0, len(own), _AT_ONCE)):
            one_side, others = [pairs[some[0]][0]], [pairs[row][1] for row in some]
            if scorer.is_calibrated:
                scores[some] = scorer.score(one_side, others, Condition.CLIPS)[0]
            else:
                scores[some] = scorer.pair_features(one_side, others).cosine[0]
    return scores


def _short_ids(clips: Mapping[str, Clip]) -> dict[str, str]:
    """The id of each file in a subfolder, by its bare name if no other file has that name."""
    ids = defaultdict(list)
    for id_, clip in clips.items():
        if isinstance(clip, Utterance) and "/" in clip.name and id_.startswith(f"{clip.speaker}-"):
            ids[safe_id(Path(clip.name).stem)].append(id_)
    return {name: found[0] for name, found in ids.items() if len(found) == 1}


def _voiceprints(
    clips: Mapping[str, Clip], scorer: Scorer, progress: Progress, on_problem: OnProblem
) -> Iterable[tuple[str, Voiceprint]]:
    def hear(id_: str) -> Voiceprint:
        voiceprint = clip_voiceprint(scorer, features_of(clips[id_], clip_front_ends(scorer)))
        if voiceprint is None:
            raise UserError(f"{id_} is silent or has no voice in it, so it is left out")
        return voiceprint

    for id_, found in each(hear, [*clips], progress):
        if isinstance(found, UserError):
            on_problem(found)
        else:
            yield id_, found
