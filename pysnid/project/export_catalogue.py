"""An export's catalogue: catalogue.json, recordings.csv, and the columns that end the other lists.

formats/catalogue.schema.json describes the JSON. Nothing here may hold a path of this machine.
"""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pysnid
from pysnid.formats.files import write_text
from pysnid.formats.item_list import write_list
from pysnid.formats.recording_list import RECORDING_LIST
from pysnid.items.item import Item
from pysnid.project.files import with_added
from pysnid.project.selection import Exported
from pysnid.store.checksums import checksum_of
from pysnid.store.decisions import ItemId, RecordingId
from pysnid.store.records import SourceOptions
from pysnid.store.store import Store
from pysnid.timeline import Span, intersect

FORMAT_VERSION = 1
CATALOGUE = "catalogue.json"
ITEM_EXTRAS = (
    *("pysnid_item_id", "pysnid_recording_id", "pysnid_singer_ids", "pysnid_singers"),
    *("pysnid_path", "pysnid_sha256", "pysnid_restricted", "pysnid_audio", "pysnid_version"),
)
_RECORDING_COLUMNS = ("recording", "file")
_RECORDING_EXTRAS = (
    *("pysnid_recording_id", "pysnid_duration", "pysnid_sha256", "pysnid_restricted"),
    *("pysnid_audio", "pysnid_version", "pysnid_settings"),
)
_OPTIONS = ("channel", "num_singers", "min_singers", "max_singers", "num_songs", "no_duets")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Catalogue:
    """The exported recordings, and where the export has any audio of them and their items."""

    store: Store
    exported: Sequence[Exported]
    recording_audio: Mapping[RecordingId, str]
    item_audio: Mapping[ItemId | None, str]

    def write(self, draft: Path) -> None:
        recordings = list(map(self._recording, self.exported))
        content = {
            "format_version": FORMAT_VERSION,
            "pysnid_version": pysnid.__version__,
            "settings": self._settings,
            "singers": self._singers(),
            "recordings": recordings,
        }
        write_text(draft / CATALOGUE, json.dumps(content, indent=1, ensure_ascii=False) + "\n")
        rows = []
        for recording in recordings:
            rows += self._recording_rows(recording)
        columns = with_added(_RECORDING_COLUMNS, [], [each["notes"] for each in recordings])
        write_list(draft / RECORDING_LIST, [*columns, *_RECORDING_EXTRAS], rows)

    def item_extras(self, exported: Exported, item: Item) -> dict[str, object]:
        """Make the cells that end an item's row. Times are on the clock of the item's file."""
        files = self._files[exported.recording.id]
        file = next(file for file in reversed(files) if file["start"] <= item.start)
        restricted = intersect(exported.result.restricted, [item.span])
        return {
            "pysnid_item_id": item.id,
            "pysnid_recording_id": exported.recording.id,
            "pysnid_singer_ids": _as_cell(list(item.singer_ids)),
            "pysnid_singers": _as_cell(list(item.singers)),
            "pysnid_path": file["path"],
            "pysnid_sha256": file["sha256"] or "",
            "pysnid_restricted": _times_cell(restricted, file["start"]),
            "pysnid_audio": self.item_audio.get(item.id, ""),
            "pysnid_version": pysnid.__version__,
        }

    @cached_property
    def _settings(self) -> dict[str, object]:
        settings = self.store.settings
        return {
            "night": self.store.is_night,
            "link": settings.link,
            "voice_model": _without_folders(settings.voice_model) or None,
            "enrolled_singers": bool(settings.singers),
        }

    @cached_property
    def _files(self) -> dict[RecordingId, list[dict[str, Any]]]:
        described: dict[RecordingId, list[dict[str, Any]]] = {}
        for each in self.exported:
            recording = each.recording
            spans = recording.file_spans if self.store.is_night else [Span(0, each.result.duration)]
            for file, span in zip(recording.files, spans, strict=True):
                checksum = checksum_of(file)
                if file.content and not checksum:
                    message = "%s: has no checksum, since the file that was analysed is not there"
                    logger.warning(message, file.name)
                about = {"path": file.name, "sha256": checksum or None}
                times = {"start": span.start, "duration": round(span.duration, 3)}
                described.setdefault(recording.id, []).append(about | times)
        return described

    @cached_property
    def _earlier_transfers(self) -> dict[RecordingId, list[RecordingId]]:
        earlier = defaultdict(list)
        for recording in self.store.recordings.values():
            for latest in self.store.transfers_after(recording)[-1:]:
                earlier[latest.id].append(recording.id)
        return earlier

    def _singers(self) -> list[dict[str, object]]:
        singers: dict[int, dict[str, object]] = {}
        for each in self.exported:
            for id_, person in each.result.singers.items():
                about = {"id": id_, "label": person.label, "name": person.name or None}
                notes = dict(self.store.decisions.singer(id_).notes)
                singers.setdefault(id_, about | {"voices": person.voices, "notes": notes})
        return [singers[id_] for id_ in sorted(singers)]

    def _recording(self, exported: Exported) -> dict[str, Any]:
        result = exported.result
        options = self.store.sources.get(exported.recording.source, SourceOptions())
        settings = {name: _without_folders(text) for name, text in options.method.items()}
        for name in _OPTIONS:
            if (value := getattr(options, name)) != getattr(SourceOptions(), name):
                settings[name.replace("_", "-")] = json.dumps(value)
        if exported.recording.count:
            settings["num-singers"] = str(exported.recording.count)
        return {
            "id": result.id,
            "replaces": self._earlier_transfers[result.id],
            "label": result.label,
            "checked": result.is_checked,
            "duration": result.duration,
            "files": self._files[result.id],
            "settings": settings,
            "notes": dict(result.notes),
            "warnings": list(result.doubts),
            "restricted": _segments(result.restricted),
            "excerpt": None if exported.kept is None else _segments(exported.kept),
            "audio": self.recording_audio.get(result.id),
            "items": [self._item(exported, item) for item in result.items],
        }

    def _item(self, exported: Exported, item: Item) -> dict[str, object]:
        singers = []
        for id_ in item.singer_ids:
            person = exported.result.singers[id_]
            singers.append({"id": id_, "label": person.label, "name": person.name or None})
        return {
            "id": item.id,
            "number": exported.numbers[item.id],
            "start": round(item.start, 3),
            "end": round(item.end, 3),
            "kind": item.kind,
            "title": item.title,
            "singers": singers,
            "accompanied": bool(item.accompanied) if item.kind.is_sung else None,
            "confidence": None if item.confidence is None else round(float(item.confidence), 3),
            "confirmed": bool(item.confirmed),
            "notes": dict(item.notes),
            "restricted": _segments(intersect(exported.result.restricted, [item.span])),
            "audio": self.item_audio.get(item.id),
        }

    def _recording_rows(self, recording: Mapping[str, Any]) -> list[dict[str, object]]:
        """Make a row for each file, of which only a night has several."""
        rows, restricted = [], [Span(**segment) for segment in recording["restricted"]]
        for file in recording["files"]:
            span = Span(file["start"], file["start"] + file["duration"])
            cells = {
                "recording": recording["label"],
                "file": file["path"],
                "pysnid_recording_id": recording["id"],
                "pysnid_duration": file["duration"],
                "pysnid_sha256": file["sha256"] or "",
                "pysnid_restricted": _times_cell(intersect(restricted, [span]), span.start),
                "pysnid_audio": recording["audio"] or "",
                "pysnid_version": pysnid.__version__,
                "pysnid_settings": _as_cell(self._settings | recording["settings"]),
            }
            rows.append(recording["notes"] | cells)
        return rows


def _segments(spans: Sequence[Span]) -> list[dict[str, float]]:
    return [{"start": round(start, 3), "end": round(end, 3)} for start, end in spans]


def _times_cell(spans: Sequence[Span], origin: float) -> str:
    times = [[round(start - origin, 3), round(end - origin, 3)] for start, end in spans]
    return _as_cell(times) if times else ""


def _as_cell(value: object) -> str:
    """A list is JSON, since a name may hold any separator."""
    return json.dumps(value, ensure_ascii=False)


def _without_folders(setting: str) -> str:
    return re.split(r"[/\\]", setting.rstrip("/\\"))[-1]
