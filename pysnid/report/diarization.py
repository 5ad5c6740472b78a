"""The page for a diarization run.

The page itself holds one table row per recording. A recording's turns lie beside its media, as a
script that is loaded when the row is chosen: a page opened from disk may not fetch JSON.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pysnid.formats.files import write_text
from pysnid.metrics.der import ErrorKind, ErrorTimes
from pysnid.report import spectrogram
from pysnid.report.lanes import ERROR_NAMES, UNSURE, Lane, Layout, is_unsure, lay_out
from pysnid.report.media import LISTENING_COPY, media_folder
from pysnid.report.page import write_page
from pysnid.report.results import Recording
from pysnid.report.style import TICK_STEPS

FREQUENCY_TICKS = {250: "250 Hz", 1000: "1 kHz", 2000: "2 kHz", 4000: "4 kHz"}


@dataclass(frozen=True)
class _Row:
    folder: str
    name: str
    duration: float
    singers: int
    unsure: int
    errors: ErrorTimes | None


def write_diarization_report(
    recordings: Iterable[Recording], draft: Path, *, collar: float = 0.0, synthetic: bool = False
) -> None:
    """Write the page. Each recording's media must already be in its `media_folder`."""
    rows = [_write_recording(recording, draft, collar) for recording in recordings]
    scored = [row.errors for row in rows if row.errors is not None]
    total = sum(scored, ErrorTimes())
    write_page(
        "diarization",
        draft,
        ("timeline.js", "diarization.js"),
        rows=rows,
        score=_describe(total) if scored else "",
        scored=len(scored),
        collar=collar,
        unsure=UNSURE,
        frequencies={text: spectrogram.height(hertz) for hertz, text in FREQUENCY_TICKS.items()},
        synthetic=synthetic,
    )


def _write_recording(recording: Recording, draft: Path, collar: float) -> _Row:
    folder, layout = media_folder(draft, recording.id), lay_out(recording, collar)
    write_text(folder / "turns.js", f"showRecording({_as_json(recording, layout, folder)});\n")
    unsure = sum(is_unsure(turn) for lane in layout.singers for turn in lane.turns)
    errors = layout.comparison.times if layout.comparison else None
    return _Row(
        folder.name, recording.name, recording.duration, len(layout.singers), unsure, errors
    )


def _as_json(recording: Recording, layout: Layout, folder: Path) -> str:
    content = {
        "folder": folder.name,
        "name": recording.name,
        "duration": recording.duration,
        "score": _describe(layout.comparison.times) if layout.comparison else "",
        "audio": LISTENING_COPY,
        "tickSteps": TICK_STEPS,
        "tileColumns": spectrogram.COLUMNS,
        "levels": [
            {"tiles": tiles, "seconds": spectrogram.TILE_SECONDS * spectrogram.ZOOM**level}
            for level, tiles in enumerate(spectrogram.count_tiles(folder))
        ],
        "items": [
            {"start": i.start, "end": i.end, "kind": i.kind, "singer": i.credit, "title": i.title}
            for i in recording.items
        ],
        "singers": _plain(layout.singers),
        "votes": sorted((round(float(t), 3), int(n)) for t, n in recording.votes.items()),
        "sounds": _plain(layout.sounds),
        "reference": _plain(layout.reference),
        "errors": _plain(layout.errors),
    }
    return json.dumps(content, separators=(",", ":"))


def _plain(lanes: Sequence[Lane]) -> list[dict[str, object]]:
    return [
        {
            "name": lane.name,
            "colour": lane.colour,
            "seconds": round(float(lane.seconds), 3),
            "turns": [
                (
                    round(float(turn.start), 3),
                    round(float(turn.end), 3),
                    None if turn.confidence is None else round(float(turn.confidence), 3),
                    "checked" if turn.checked else "unsure" if is_unsure(turn) else "",
                )
                for turn in lane.turns
            ],
        }
        for lane in lanes
    ]


def _describe(times: ErrorTimes) -> str:
    parts = (
        f"{ERROR_NAMES[kind].lower()} {times.percent(getattr(times, kind)):.1f}"
        for kind in ErrorKind
    )
    return f"DER {times.der:.1f} % ({', '.join(parts)})"
