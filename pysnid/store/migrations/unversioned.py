"""A folder that has no decisions.json: version 0.1's, or a copy of some of a project's files."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import own_id
from pysnid.formats.annotations.plain import latest_table
from pysnid.formats.annotations.reading import format_of, read_sheets
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.files import digest, read_text
from pysnid.formats.ids import singer_of, tidy
from pysnid.formats.item_list import SINGER_COLUMNS, ItemRow, parse_version, read_track_rows
from pysnid.formats.kaldi.datadir import is_data_dir, read_data_dir
from pysnid.formats.rttm import names_file
from pysnid.formats.spreadsheet import parse_time, read_spreadsheet
from pysnid.items.item import ANONYMOUS, Item, Kind, singers_in
from pysnid.store.folders import BOOKKEEPING, RECORDINGS
from pysnid.store.importers.baselines import own_files, own_item_lists
from pysnid.store.importers.intake import Intake
from pysnid.store.importers.lists import parse_tracks
from pysnid.store.migrations.shown import EarlierRoster, adopt_singers, adopt_songs, adopt_turns
from pysnid.store.recognition import describe, seconds_of
from pysnid.store.records import NIGHT, AudioFile, Recording, SavedFile, SourceOptions
from pysnid.store.results import night_key, remember_items, remember_turns
from pysnid.store.store import SINGERS, TRACK_LIST, Store
from pysnid.timeline import Voices, voices_of_label

_NIGHT, _WRITTEN_LIST = f"{BOOKKEEPING}/night.json", f"{BOOKKEEPING}/written.csv"
"""Where version 0.1 kept what a night was given, and the list as it wrote it."""
_LABEL_IN_FILE_NAME = re.compile(rf"[0-9]+ ({ANONYMOUS.pattern}(?: & {ANONYMOUS.pattern})?)[ .]")
_BUILTIN = "builtin"


def adopt_results(store: Store) -> None:
    """Gather a person's work from the files of a diarization, the latest round last."""
    folder = store.folder
    store.settings.voice_model = _BUILTIN
    roster = _roster_of(store)
    adopt_singers(store, roster)
    _list_recordings(store, roster)

    rttms = (path for path in folder.glob("rttm*") if path.name.replace(".new", "") == "rttm")
    files: dict[Path, list[Sheet]] = {}
    for path in sorted({*own_files(store), *rttms}):
        if format_of(path) == "rttm" and not store.is_edited(path.name):
            continue
        sheets = read_sheets(path)
        # An RTTM that no table vouches for is somebody's own, such as a reference.
        if format_of(path) != "rttm" or not sheets or any(sheet.record for sheet in sheets):
            files[path] = sheets
    superseded: set[str] = set()
    for sheets in files.values():
        superseded.update(old for sheet in sheets for old in sheet.lineage[:-1])

    def lateness(path: Path) -> tuple[bool, int, int]:
        is_fresh = store.is_edited(path.name) and any(map(_has_new_turns, files[path]))
        rounds = max((len(sheet.lineage) for sheet in files[path]), default=0)
        return is_fresh, rounds, path.name.count(".new")

    for path in sorted(files, key=lateness):
        by_id = {own_id(sheet): sheet for sheet in files[path]}
        for id_, sheet in by_id.items():
            _recording(store, id_, sheet.record.file_name if sheet.record else "")
        is_edited, content = store.is_edited(path.name), digest(path)
        # Each file has an intake of its own, since a later round may overrule an earlier one.
        Intake(store).adopt_sheets(path, by_id, is_superseded=content in superseded)
        store.files.setdefault(path.name, [])
        if not is_edited:
            del store.saved[path.name]
        elif (names := names_file(path)).is_file():
            store.saved[names.name] = SavedFile(digest(names))
    store.undoable.clear()
    for path in own_item_lists(store):  # Even as we wrote it, it may hold titles and edges.
        store.files[path.name] = []


def adopt_night_options(store: Store) -> None:
    """Read what version 0.1 remembered of a night's command, if anything."""
    if not (path := store.folder / _NIGHT).exists():
        return
    try:
        memory = json.loads(read_text(path))
        store.settings.album, store.settings.audio_format = memory["album"], memory["audio_format"]
        store.settings.voice_model = _BUILTIN
        store.sources = dict.fromkeys(memory["paths"], SourceOptions())
        files = [AudioFile(name, seconds=float(s)) for name, s in memory["durations"].items()]
        store.recordings[NIGHT] = Recording(NIGHT, NIGHT, files, memory["paths"][0])
    except (ValueError, TypeError, LookupError, AttributeError):
        raise UserError("is damaged; delete it, and give the recordings again", path) from None


def adopt_track_list(store: Store, night: Recording) -> None:
    """Begin a night from a tracks.csv that we have no memory of. Its files must be known.

    This takes the list as we wrote it, as far as that can be told. Whatever differs from that is
    then taken in as any edit is.
    """
    written = store.folder / _WRITTEN_LIST
    rows = read_track_rows(written if written.exists() else store.folder / TRACK_LIST)
    is_handmade = bool(rows) and rows[0].cells.keys().isdisjoint(
        {"file", "confidence", "confirmed"}
    )
    confidences = {row.line: parse_time(row["confidence"]) for row in rows}
    songs, listed = [], []
    for row in parse_tracks(night, rows):
        # Only a label that lives on in the track's file name shows that a name was typed over it.
        if (label := _LABEL_IN_FILE_NAME.match(row.file)) and not written.exists():
            row = replace(row, credit=label[1], confirmed=None)
        singers = singers_in(row.credit)
        song = Item(*row.span, singers, row.title, confidences.get(row.line or 0), notes=row.notes)
        song = replace(song, kind=row.kind or (Kind.DUET if singers[1:] else Kind.SOLO))
        songs.append(replace(song, confirmed=song.is_named if is_handmade else bool(row.confirmed)))
        listed.append(ItemRow.of(songs[-1]))
    adopt_songs(store, night, songs, is_decided=True)
    remember_items(store, night, listed)
    if version := next(filter(None, (parse_version(row)[0] for row in rows)), ""):
        night.list_versions[-1] = night.list_versions[-1]._replace(version=version)
    night.analysed = night_key(night, SourceOptions(), store.settings.voice_model)
    store.files.pop(TRACK_LIST, None)


def _roster_of(store: Store) -> EarlierRoster:
    """A folder that has only lost its decisions has its names in singers.csv."""
    roster = EarlierRoster.read(store.folder)
    if not roster.num_singers and (store.folder / SINGERS).is_file():
        for row in read_spreadsheet(store.folder / SINGERS, ("label", "name")):
            if (place := singer_of(row["label"])) is not None and place < _MOST_SINGERS:
                notes = {
                    heading: text for heading, text in row.added(SINGER_COLUMNS).items() if text
                }
                roster.typed[place] = tidy(row["name"]), notes
                if voices_of_label(row["label"]) is Voices.GROUP:
                    roster.groups.add(place)
        roster.num_singers = max(roster.typed, default=-1) + 1
    store.settings.link = roster.num_singers > 0
    return roster


_MOST_SINGERS = 10**6


def _list_recordings(store: Store, roster: EarlierRoster) -> None:
    if is_data_dir(listed := store.folder / RECORDINGS):
        for id_, clip in read_data_dir(listed, references=False).utterances.items():
            recording = _recording(store, id_, clip.name)
            describe(file := recording.files[0], clip.name, clip.audio)
            recording.source, file.state = file.path, ""
            with suppress(UserError):  # It may have been moved since.
                file.seconds = recording.seconds = seconds_of(clip.audio) if file.content else None
    table = latest_table(store.folder)
    for sheet in read_sheets(table) if table else ():
        recording = _recording(
            store, sheet.recording, sheet.record.file_name if sheet.record else ""
        )
        # The rows that a person has edited are taken in afterwards.
        written = sheet.record.turns if sheet.record else sheet.turns
        guesses = [replace(turn, checked=False) for turn in written]
        voices = roster.voices.get(recording.id, ())
        remember_turns(store, recording, adopt_turns(store, recording, guesses, (), voices, None))


def _recording(store: Store, id_: str, file_name: str) -> Recording:
    if id_ not in store.recordings:
        store.recordings[id_] = Recording(id_, id_, [AudioFile(file_name or id_)], file_name or id_)
    return store.recordings[id_]


def _has_new_turns(sheet: Sheet) -> bool:
    """Version 0.1 gave checked turns and guesses one kind of checksum, so marks tell nothing."""
    written = {(turn.span, turn.label) for turn in sheet.record.turns} if sheet.record else set()
    is_changed = written != {(turn.span, turn.label) for turn in sheet.turns}
    return is_changed or bool(sheet.document.tiers)
