"""Calibrate a user's own speaker network on their labelled singers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pysnid.batch import Progress, each, quietly
from pysnid.errors import UserError
from pysnid.formats.kaldi.tables import OnProblem, refuse
from pysnid.metrics.detection import Detection
from pysnid.pipelines.features import Clip, features_of
from pysnid.voice.calibration import CosineScale
from pysnid.voice.embedder import embeddings_of
from pysnid.voice.scorer import Scorer, clip_front_ends, rows_with_voice
from pysnid.voice.voiceprint import SHIFT, Voiceprint

PIECE = round(8 / SHIFT)
PIECES_OF_A_CLIP, CLIPS_OF_A_SINGER, MOST_SINGERS = 4, 8, 200
LEAST_SINGERS = 5
WORST_EER = 30.0
TARGET_COSINE, IMPOSTOR_COSINE = 0.66, 0.22
"""CAM++'s means over such pairs of pieces, on the corpora that its weights were fitted on."""


class Calibration(NamedTuple):
    scale: CosineScale
    detection: Detection
    """How well the network's raw cosines tell the singers apart."""
    num_singers: int


def calibrate(
    scorer: Scorer,
    people: Mapping[str, Sequence[Clip]],
    progress: Progress = quietly,
    on_problem: OnProblem = refuse,
) -> Calibration:
    """Find the line that gives the network CAM++'s mean cosines for one singer and for two."""
    clips = []
    for singer, their_clips in enumerate(list(people.values())[:MOST_SINGERS]):
        stride = -(-len(their_clips) // CLIPS_OF_A_SINGER)
        for number, clip in enumerate(their_clips[::stride]):
            clips.append((singer, number, clip))
    voices, origins = [], []
    for (singer, number, _), pieces in each(lambda job: _pieces(scorer, job[2]), clips, progress):
        if isinstance(pieces, UserError):
            on_problem(pieces)
            continue
        voices += pieces
        origins += [(singer, number, place) for place in range(len(pieces))]

    singers, numbers, places = np.reshape(origins, (-1, 3)).T
    is_same_singer = np.equal.outer(singers, singers)
    is_other_clip = is_same_singer & np.not_equal.outer(numbers, numbers)
    # Pieces of one clip are too alike, so they stand in only for someone who has no other clip.
    has_one_clip = ~is_other_clip.any(axis=1, keepdims=True)
    is_apart = is_same_singer & (np.abs(np.subtract.outer(places, places)) > 1)
    is_target = is_other_clip | (has_one_clip & is_apart)
    if (num_singers := len(set(singers[is_target.any(axis=1)]))) < LEAST_SINGERS:
        raise UserError(
            f"calibrating needs at least {LEAST_SINGERS} singers who each have two clips or half "
            f"a minute of singing, but there are {num_singers}; give a subfolder for each singer"
        )

    embeddings = embeddings_of(scorer.embedder, voices)
    cosines = embeddings @ embeddings.T
    targets, impostors = cosines[np.triu(is_target)], cosines[np.triu(~is_same_singer)]
    detection = Detection(targets, impostors)
    if detection.eer > WORST_EER:
        raise UserError(
            f"hardly tells these singers apart (EER {detection.eer:.0f} %); check that each "
            "subfolder holds one singer, or use another network",
            scorer.network,
        )
    slope = (TARGET_COSINE - IMPOSTOR_COSINE) / float(targets.mean() - impostors.mean())
    scale = CosineScale(round(slope, 4), round(TARGET_COSINE - slope * float(targets.mean()), 4))
    return Calibration(scale, detection, num_singers)


def _pieces(scorer: Scorer, clip: Clip) -> list[Voiceprint]:
    features = features_of(clip, clip_front_ends(scorer))
    rows = rows_with_voice(features)[: PIECES_OF_A_CLIP * PIECE]
    pieces = np.array_split(rows, max(1, round(len(rows) / PIECE)))
    return [voice for piece in pieces if (voice := scorer.voiceprint(features, piece))]
