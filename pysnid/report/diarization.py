"""The page for a diarization run.

The page itself holds one table row per recording. A recording's turns lie beside its media, as a
script that is loaded when the row is chosen: a page opened from disk may not fetch JSON.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pysnid.formats.files import write_text
from pysnid.items.item import Item
from pysnid.metrics.der import ErrorKind, ErrorTimes
from pysnid.report import spectrogram
from pysnid.report.lanes import ERROR_NAMES, UNSURE, Lane, Layout, is_unsure, lay_out
from pysnid.report.media import listening_copy, media_folder
from pysnid.report.page import write_page
from pysnid.report.results import Recording
from pysnid.report.style import TICK_STEPS, Palette
from pysnid.timeline import Turn

FREQUENCY_TICKS = {250: "250 Hz", 1000: "1 kHz", 2000: "2 kHz", 4000: "4 kHz"}
SCRIPT = "turns.js"
RECORDING_SCRIPTS = ("timeline.js", "lanes.js", "lists.js", "recording.js", "recordings.js")


@dataclass(frozen=True)
class Row:
    """A recording in the list of them."""

    folder: str
    name: str
    duration: float
    singers: int
    unsure: int
    errors: ErrorTimes | None

    @classmethod
    def of(cls, recording: Recording, layout: Layout, folder: Path) -> Self:
        unsure = sum(is_unsure(turn) for lane in layout.singers for turn in lane.turns)
        errors = layout.comparison.times if layout.comparison else None
        singers = len(layout.singers)
        return cls(folder.name, recording.name, recording.duration, singers, unsure, errors)


def write_diarization_report(
    recordings: Iterable[Recording],
    draft: Path,
    published: Path | None = None,
    *,
    collar: float = 0.0,
    synthetic: bool = False,
    linked: bool = False,
) -> None:
    """Write the page of a diarization run.

    Parameters
    ----------
    recordings
        The results. The media of each are in its `media_folder`, in `draft` or in `published`.
    draft
        The folder to write into.
    published
        The folder of an earlier run, which holds the media that were not written again.
    collar
        The seconds on each side of every reference edge that are not scored.
    synthetic
        Whether the page should say that the audio is synthetic.
    linked
        Whether singers are linked across recordings, and so keep one colour throughout.
    """
    palette = Palette() if linked else None
    rows = []
    for recording in recordings:
        rows.append(write_recording_script(recording, draft, published, collar, palette))
    write_index(rows, draft, collar, synthetic)


def write_recording_script(
    recording: Recording,
    draft: Path,
    published: Path | None,
    collar: float,
    palette: Palette | None,
) -> Row:
    """Write what the page loads when this recording is chosen, and return its row of the list."""
    folder, layout = media_folder(draft, recording.id), lay_out(recording, collar, palette)
    is_new = listening_copy(folder).exists()
    media = media_folder(draft if is_new else published or draft, recording.id)
    content = json.dumps(page_data(recording, layout, media), separators=(",", ":"))
    write_text(folder / SCRIPT, f"showRecording({content});\n")
    return Row.of(recording, layout, folder)


def write_index(rows: Sequence[Row], draft: Path, collar: float, synthetic: bool) -> None:
    scored = [row.errors for row in rows if row.errors is not None]
    write_page(
        "diarization",
        draft,
        (*RECORDING_SCRIPTS, "diarization.js"),
        rows=rows,
        score=_describe(sum(scored, ErrorTimes())) if scored else "",
        scored=len(scored),
        collar=collar,
        unsure=UNSURE,
        synthetic=synthetic,
    )


def page_data(recording: Recording, layout: Layout, folder: Path) -> dict[str, object]:
    """Collect the data that the page's `showRecording` takes. `folder` holds the media."""
    tick_heights = {}
    for hertz, label in FREQUENCY_TICKS.items():
        tick_heights[label] = round(spectrogram.height(hertz), 3)
    levels = []
    for level, tiles in enumerate(spectrogram.count_tiles(folder)):
        seconds = spectrogram.TILE_SECONDS * spectrogram.ZOOM**level
        levels.append({"tiles": tiles, "seconds": seconds})
    votes = [(round(float(time), 3), int(count)) for time, count in recording.votes.items()]
    return {
        "folder": folder.name,
        "name": recording.name,
        "duration": recording.duration,
        "score": _describe(layout.comparison.times) if layout.comparison else "",
        "doubts": list(recording.doubts),
        "audio": listening_copy(folder).name,
        "tickSteps": TICK_STEPS,
        "frequencies": tick_heights,
        "tileColumns": spectrogram.COLUMNS,
        "levels": levels,
        "items": list(map(_plain_item, recording.items)),
        "singers": list(map(_plain_lane, layout.singers)),
        "votes": sorted(votes),
        "sounds": list(map(_plain_lane, layout.sounds)),
        "reference": list(map(_plain_lane, layout.reference)),
        "errors": list(map(_plain_lane, layout.errors)),
    }


def _plain_item(item: Item) -> dict[str, object]:
    about = {"kind": item.kind, "singer": item.credit, "title": item.title}
    is_sure = item.confirmed or item.confidence is None or item.confidence >= UNSURE
    state = {"confirmed": item.confirmed, "unsure": not is_sure}
    return {"start": item.start, "end": item.end, **about, **state}


def _plain_lane(lane: Lane) -> dict[str, object]:
    return {
        "name": lane.name,
        "singer": lane.turns[0].singer if lane.turns else None,
        "colour": lane.colour,
        "seconds": round(float(lane.seconds), 3),
        "turns": list(map(_plain_turn, lane.turns)),
    }


def _plain_turn(turn: Turn) -> tuple[float, float, float | None, str]:
    confidence = None if turn.confidence is None else round(float(turn.confidence), 3)
    if turn.checked:
        state = "checked"
    elif is_unsure(turn):
        state = "unsure"
    else:
        state = ""
    return round(float(turn.start), 3), round(float(turn.end), 3), confidence, state


def _describe(times: ErrorTimes) -> str:
    parts = (
        f"{ERROR_NAMES[kind].lower()} {times.percent(getattr(times, kind)):.1f}"
        for kind in ErrorKind
    )
    return f"DER {times.der:.1f} % ({', '.join(parts)})"
