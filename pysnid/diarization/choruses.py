"""A second opinion on where a group sings, from the recording's own soloists and groups.

The detector knows groups in general. Where both kinds take turns, a Gaussian of each knows these.
"""

from collections.abc import Sequence

import numpy as np

from pysnid.arrays import Rows
from pysnid.diarization.chunks import cut_chunks
from pysnid.diarization.trellis import PRIOR_FRAMES, SearchSettings
from pysnid.gaussian import Statistics
from pysnid.timeline import Span, frame_mask, intersect, runs
from pysnid.viterbi import best_path
from pysnid.voice.clustering import LABEL_SECONDS, NOBODY
from pysnid.voice.voiceprint import SHIFT, SYLLABLE_COLUMNS

LEAST_STEPS = 80
"""Of each kind, for a Gaussian worth asking."""
TRUST = 3.0
"""The log-likelihood by which a step must speak against the detector."""


def refine_groups(
    timbre: Rows,
    regions: Sequence[Span],
    groups: Sequence[Span],
    settings: SearchSettings,
    uncorrected: Sequence[Span] | None = None,
) -> list[Span]:
    sung, heard_together = (sum(span.duration for span in each) for each in (regions, groups))
    if heard_together < min(LABEL_SECONDS, sung / 20):
        return []  # An echo or a cough in a long solo is not worth a label.
    singing, together = (frame_mask(spans, len(timbre), SHIFT) for spans in (regions, groups))
    is_changed = False
    before = None if uncorrected is None else frame_mask(uncorrected, len(timbre), SHIFT)
    for chunk in cut_chunks(timbre, singing, singing, np.full(len(timbre), NOBODY), before):
        firsts = chunk.rows[chunk.first_frames]
        heard = together[firsts].astype(int)
        if np.bincount(heard, minlength=2).min() < LEAST_STEPS:
            continue
        frames = chunk.frames[:, SYLLABLE_COLUMNS]
        whole = Statistics.of(frames)
        steps, path = chunk.step_statistics((frames - whole.mean) @ whole.whitening()), heard
        costs = settings.switch_costs(chunk)
        for _ in range(2):
            scores = steps.pooled(path).log_likelihoods(steps, PRIOR_FRAMES)
            # An answer often comes in before the call has ended, so a change is cheap.
            path = best_path(scores + TRUST * np.eye(2)[heard], costs / 4)[0]
            if path.min() == path.max():
                break
        else:
            # A frame without a voice goes with the nearest that has one.
            rows = np.arange(chunk.rows[0], chunk.rows[-1] + 1)
            nearest = np.searchsorted((chunk.rows[1:] + chunk.rows[:-1]) / 2, rows)
            together[rows], is_changed = path[chunk.steps[nearest]], True
    if not is_changed:
        return [*groups]
    return intersect((span for span, on in runs(together, SHIFT) if on), regions)
