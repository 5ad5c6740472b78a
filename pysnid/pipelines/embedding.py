"""Compute voice embeddings, of whole clips or of windows that slide along them."""

import math
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Floats
from pysnid.batch import Progress, each, quietly
from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.formats.kaldi.tables import OnProblem, refuse
from pysnid.frontend.timbre import voiced_rows
from pysnid.pipelines.features import Clip, Clips, clips_by_person, features_of, utterances_in
from pysnid.pipelines.voice_model import VoiceModel, choose_scorer
from pysnid.timeline import Span, to_frames
from pysnid.voice.embedder import unit
from pysnid.voice.scorer import (
    LEAST_SECONDS,
    Scorer,
    clip_front_ends,
    clip_voiceprint,
    rows_with_voice,
)
from pysnid.voice.voiceprint import SHIFT, Voiceprint

SHORTEST_WINDOW = 0.5
"""Seconds. A shorter window would seldom hold the least voice that can be embedded."""


class Windows(NamedTuple):
    """The embeddings of one clip's windows.

    Attributes
    ----------
    spans
        Each window's start and end, in seconds from the start of the recording.
    vectors
        Their embeddings at unit length, shape (n_windows, n_dimensions).
    """

    spans: list[Span]
    vectors: Floats


def embed(
    clips: Clips,
    *,
    voice_model: VoiceModel | None = None,
    scorer: str | PathLike[str] | None = None,
    progress: Progress = quietly,
    on_problem: OnProblem = refuse,
) -> dict[str, Floats]:
    """Compute an embedding of the voice in each clip.

    Parameters
    ----------
    clips
        An audio file, a folder, a data directory, or a mapping from ids to clips.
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
    dict
        Each clip's embedding by its id, at unit length and in single precision.
    """
    by_id = clips_by_person(clips)
    vectors = {}
    chosen = choose_scorer(Scorer(str(scorer or "")), voice_model)
    for id_, voice in clip_voiceprints(by_id, chosen, progress, on_problem):
        vectors[id_] = _as_vector(voice.statistics[chosen.embedder.id])
    return vectors


def embed_windows(
    clips: Clips,
    window: float = 1.5,
    period: float | None = None,
    *,
    voice_model: VoiceModel | None = None,
    scorer: str | PathLike[str] | None = None,
    progress: Progress = quietly,
    on_problem: OnProblem = refuse,
) -> dict[str, Windows]:
    """Compute embeddings of windows that slide along each clip, as a diarizer needs them.

    Parameters
    ----------
    clips
        An audio file, a folder, a data directory, or a mapping from ids to clips.
    window
        The length of a window, in seconds. A clip's last window may be shorter.
    period
        The seconds from the start of one window to the next. By default it is half a window.
    voice_model, scorer, progress, on_problem
        As for `embed`.

    Returns
    -------
    dict
        Each clip's `Windows`, by its id. A window without a voice is left out.
    """
    period = window / 2 if period is None else period
    if not SHORTEST_WINDOW <= window < math.inf:
        raise UserError(f"--window takes {SHORTEST_WINDOW:g} seconds or more, not {window:g}")
    if not SHIFT <= period < math.inf:
        raise UserError(f"--period takes {SHIFT:g} seconds or more, not {period:g}")
    by_id = utterances_in(clips)
    chosen = choose_scorer(Scorer(str(scorer or "")), voice_model)

    def compute(id_: str) -> Windows:
        windows = _windows_of(by_id[id_], chosen, window, period)
        if not windows.spans:
            raise _no_voice(id_)
        return windows

    embedded = {}
    for id_, outcome in each(compute, [*by_id], progress):
        if isinstance(outcome, UserError):
            on_problem(outcome)
        else:
            embedded[id_] = outcome
    return embedded


def sliding_spans(duration: float, window: float, period: float) -> list[Span]:
    """Slide a window from 0 until it reaches the end, where it is cut short."""
    num_steps = max(0, math.ceil(round((duration - window) / period, 6)))
    starts = [step * period for step in range(num_steps + 1)]
    return [Span(start, min(start + window, duration)) for start in starts if start < duration]


def clip_voiceprints(
    clips: Mapping[str, Clip], scorer: Scorer, progress: Progress, on_problem: OnProblem
) -> Iterable[tuple[str, Voiceprint]]:
    """Yield each clip's id with its voiceprint, unless it has no voice or cannot be read."""

    def compute(id_: str) -> Voiceprint:
        voiceprint = clip_voiceprint(scorer, features_of(clips[id_], clip_front_ends(scorer)))
        if voiceprint is None:
            raise _no_voice(id_)
        return voiceprint

    for id_, outcome in each(compute, [*clips], progress):
        if isinstance(outcome, UserError):
            on_problem(outcome)
        else:
            yield id_, outcome


def _windows_of(clip: Clip, scorer: Scorer, window: float, period: float) -> Windows:
    features = features_of(clip, clip_front_ends(scorer))
    voiced = voiced_rows(features["timbre"], rows_with_voice(features))
    offset, duration = 0.0, len(features["timbre"]) * SHIFT
    if isinstance(clip, Utterance):
        offset = clip.audio.start
        if clip.audio.end is not None:  # The last frame may reach a little past it.
            duration = min(duration, clip.audio.end - offset)

    spans, vectors = [], []
    for span in sliding_spans(duration, window, period):
        frames = to_frames(span, SHIFT)
        first, stop = np.searchsorted(voiced, (frames.start, frames.stop))
        if stop - first >= round(LEAST_SECONDS / SHIFT):
            vectors.append(_as_vector(scorer.embedder.statistics(features, voiced[first:stop])))
            spans.append(Span(round(offset + span.start, 3), round(offset + span.end, 3)))
    return Windows(spans, np.array(vectors))


def _as_vector(statistics: Floats) -> Floats:
    """The embedding before any whitening, so that users can train a back end of their own."""
    return unit(statistics[1:]).astype(np.float32)


def _no_voice(id_: str) -> UserError:
    return UserError(f"{id_} is silent or has no voice in it, so it is left out")
