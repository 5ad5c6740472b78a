"""The clips that a saved singer has learned from: a list in model.json, and one matrix.

The matrix has a row for each clip that can be unlearned. A row has the MAP counts and sums of each
of the singer's mixtures, and then each of their voiceprint's statistics, all in order of name.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.identification.learned import LearnedClip, Origin, Share
from pysnid.identification.method import Voice
from pysnid.paper.gmm import MapStatistics
from pysnid.timeline import Span
from pysnid.voice.voiceprint import Voiceprint

SHARES = "clip-shares"
"""The matrix's key in the singer's ark."""


def write_clips(clips: Sequence[LearnedClip], voice: Voice) -> tuple[list[dict[str, Any]], Floats]:
    """Make the entries for model.json, and the matrix."""
    entries = []
    rows: list[Floats] = []
    for clip in clips:
        entry: dict[str, Any] = {
            "id": clip.id,
            "name": clip.origin.name,
            "kind": "speech" if clip.is_speech else "singing",
            "seconds": round(clip.seconds, 2),
            "network": clip.network,
        }
        if clip.origin.span:
            entry |= {"recording": clip.origin.recording, "span": list(clip.origin.span)}
        if clip.share:
            entry["share"] = {
                "row": len(rows),
                "seconds": round(clip.share.voiceprint.seconds, 2),
                "held": round(clip.share.held_seconds, 3),
            }
            rows.append(_as_row(clip.share, voice))
        entries.append(entry)
    return entries, np.array(rows)


def read_clips(
    entries: Sequence[Mapping[str, Any]], matrix: Frames | None, voice: Voice
) -> tuple[LearnedClip, ...]:
    """Read what `write_clips` made. Damage raises ValueError, KeyError or TypeError."""
    clips = []
    for entry in entries:
        span = Span(*map(float, entry["span"])) if "span" in entry else None
        origin, share = Origin(str(entry["name"]), str(entry.get("recording", "")), span), None
        if stored := entry.get("share"):
            if matrix is None or stored["row"] not in range(len(matrix)):
                raise ValueError("a clip's statistics are missing")
            row = matrix[stored["row"]].astype(np.float64)
            share = _as_share(row, voice, float(stored["seconds"]), float(stored["held"]))
        seconds, is_speech = float(entry["seconds"]), entry["kind"] == "speech"
        network = str(entry["network"])
        clips.append(LearnedClip(str(entry["id"]), origin, seconds, is_speech, network, share))
    return tuple(clips)


def _as_row(share: Share, voice: Voice) -> Floats:
    parts: list[Floats] = []
    for name, mixture in sorted(voice.mixtures.items()):
        statistics = share.statistics.get(name)
        if statistics is None:
            parts.append(np.zeros(mixture.statistics.counts.size + mixture.statistics.sums.size))
        else:
            parts += [statistics.counts, statistics.sums.ravel()]
    for id_, total in sorted(voice.voiceprint.statistics.items()):
        parts.append(share.voiceprint.statistics.get(id_, np.zeros_like(total)).ravel())
    return np.concatenate(parts)


def _as_share(row: Floats, voice: Voice, seconds: float, held_seconds: float) -> Share:
    position = 0

    def take(like: Floats) -> Floats:
        nonlocal position
        position += like.size
        return row[position - like.size : position].reshape(like.shape)

    statistics, sums_by_embedder = {}, {}
    for name, mixture in sorted(voice.mixtures.items()):
        counts, sums = take(mixture.statistics.counts), take(mixture.statistics.sums)
        if counts.any():
            statistics[name] = MapStatistics(counts, sums)
    for id_, total in sorted(voice.voiceprint.statistics.items()):
        if (sums := take(total)).any():
            sums_by_embedder[id_] = sums
    return Share(statistics, Voiceprint(seconds, sums_by_embedder), held_seconds)
