"""A folder of tracks, with every edit to tracks.csv taken into its decisions."""

import itertools
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import CODECS
from pysnid.formats.files import digest, read_text
from pysnid.formats.item_list import original_of
from pysnid.formats.lost_letters import Original, Originals
from pysnid.formats.track_list import TrackList, read_track_list, write_track_list
from pysnid.items.edits import accept_edits
from pysnid.items.item import Item
from pysnid.store.decisions import (
    MOST_VERSIONS,
    KnownRecording,
    item_as_json,
    pack,
    read_item,
    unpack,
)
from pysnid.store.folders import TRACKS, moved_along, note_written, written_files
from pysnid.store.locks import BOOKKEEPING
from pysnid.store.output import TRACK_LIST, Output
from pysnid.store.publishing import move
from pysnid.store.recordings import SAME_LENGTH, content_of, describe, pair_up
from pysnid.store.song_edits import as_it_stands, differences, rebase, without_guesses
from pysnid.store.work_json import Row

_RELEASED_MEMORY, _RELEASED_LIST = f"{BOOKKEEPING}/night.json", f"{BOOKKEEPING}/written.csv"
"""Where version 0.1 kept what it was given, and the list as it wrote it."""
_SAVED = "saved"
"""Marks the rows of a list that a person saved."""

logger = logging.getLogger(__name__)


class TrackFolder(Output):
    """The recordings go by their names in the list."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, TRACKS)
        self._as_read = self._list_digest()
        self._was_decided = False
        self._has_other_night = False
        """Whether the tracks in it may be from a recording that this run was not given."""
        self._saves: list[str] = []
        """The person's list, packed, if this run has read one. They may still have it open."""
        if self.is_new and (folder / _RELEASED_MEMORY).exists():
            self._adopt_memory(folder / _RELEASED_MEMORY)

    @property
    def is_decided(self) -> bool:
        """Whether a person has ever changed the list. From then on it is theirs."""
        return self.decisions.songs is not None

    def decide(self, songs: Sequence[Item], night: Night) -> None:
        """Make these the songs. The list and the tracks follow when they are next cut."""
        self.decisions.songs = _as_rows(songs, night)

    def own_paths(self) -> set[Path]:
        """The tracks may lie among the recordings, and must not be heard as more of the night."""
        names = {*written_files(self.folder), *self.decisions.files}
        return {(self.folder / name).resolve() for name in names}

    def last_recordings(self) -> list[Path]:
        """Those that the last run was given, even if moved with this folder, or renamed."""
        if not (paths := self.decisions.options.get("paths")):
            raise UserError("holds no tracks yet; give the recordings of the night", self.folder)
        home = self.decisions.options.get("folder", self.folder)
        contents = {own.path: own.content for own in self.decisions.recordings.values()}
        found = []
        for path in map(Path, paths):
            places = [path, moved_along(path, home, self.folder)]
            beside = (
                file for at in places if at.parent.is_dir() for file in sorted(at.parent.iterdir())
            )
            content = contents.get(str(path))
            namesakes = (file for file in beside if content and content_of(Audio(file)) == content)
            if not (there := next(filter(Path.exists, places), None) or next(namesakes, None)):
                raise UserError("is no longer there; give the recordings again", path)
            found.append(there)
        return found

    def take_list(self, night: Night) -> list[Item] | None:
        """The songs with all that follows from a person's edits, or None if there is no list."""
        decisions, path = self.decisions, self.folder / TRACK_LIST
        if self._as_read is None:
            if self.is_decided:
                self.set_aside(f"{path} is gone")
            self._has_other_night = not self._has_every_recording(night)
            decisions.recordings, decisions.songs, decisions.lists = {}, None, []
            decisions.columns.pop(TRACK_LIST, None)
            return None
        former = self._recognise(night)
        if self.is_new and (self.folder / _RELEASED_LIST).exists():
            written = read_track_list(self.folder / _RELEASED_LIST, night, former)
            decisions.lists = [pack(_as_rows(written.songs, night, written.files))]
            decisions.songs = _as_rows(written.songs, night) if self._was_decided else None
        rows = decisions.songs or (
            [] if self.is_decided or not decisions.lists else unpack(decisions.lists[-1])
        )
        songs = _as_songs(rows, night)
        if decisions.lists and not self.is_edited(TRACK_LIST):
            return songs
        saved = read_track_list(path, night, former, self.originals())
        if decisions.lists:
            merged = rebase(self._origin(saved, night), saved.songs, saved.columns, songs)
            edited = accept_edits(songs, merged)
            ours = (row for rows in decisions.lists for row in unpack(rows) if _SAVED not in row)
            credits = {row["file"]: " & ".join(row["singers"]) for row in ours if row["file"]}
            edited = [*without_guesses(edited, songs, saved, credits)]
        else:
            edited = as_it_stands(saved)
        if edited != songs or not decisions.lists:
            self.tell(path, [*differences(songs, edited)] if decisions.lists else ["its list"])
            decisions.songs = _as_rows(edited, night)
            self._saves = [
                pack([r | {_SAVED: True} for r in _as_rows(saved.songs, night, saved.files)])
            ]
        decisions.columns[TRACK_LIST] = saved.headings
        self.note_taken(TRACK_LIST, self._as_read)
        return edited

    def originals(self) -> Originals:
        """The rows that we wrote or a person saved, from which lost letters are put back."""
        rows: dict[str, list[Original]] = {}
        for packed in reversed(self.decisions.lists):
            for row in unpack(packed):
                original = original_of(read_item(row), file=row["file"])
                rows.setdefault(row["recording"], []).append(original)
        names: dict[str, str] = {}
        for name, known in self.decisions.recordings.items():
            names |= dict.fromkeys(known.former_ids, name)
        names |= {name: name for name in self.decisions.recordings}
        if len(self.decisions.recordings) == 1:
            names[""] = next(iter(self.decisions.recordings))
        headings = self.decisions.columns.get(TRACK_LIST, [])
        return Originals(names, lambda name: rows.get(name, []), headings)

    def make_room(self) -> None:
        """Move another night's tracks, with their playlist and page, into a folder of their own.

        Their recording may be gone, and then they are the only copy of its songs.
        """
        if not self._has_other_night:
            return
        home = self.folder.resolve()
        files = [path for path in self.own_paths() if path.is_relative_to(home) and path.is_file()]
        if not any(file.suffix[1:] in CODECS for file in files):
            return
        places = (self.folder / f"tracks.old{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        (place / BOOKKEEPING).mkdir(parents=True)  # So that nobody takes them for recordings.
        for file in files:
            move(file, place / file.relative_to(home))
        # They are the person's from now on, even if they are moved back.
        note_written(self.folder, self.command, {})
        self.decisions.files, self.decisions.earlier_files = {}, []
        logger.info("The tracks of the earlier night have been moved to %s", place)

    def last_list(self, night: Night) -> tuple[list[Item], list[str]]:
        """The songs that were last cut, and their files."""
        rows = unpack(self.decisions.lists[-1])
        return _as_songs(rows, night), [row["file"] for row in rows]

    def note_night(self, night: Night, paths: Sequence[Path], **options: str) -> None:
        """`paths` and `options` are for a next run that is given only this folder."""
        home = str(self.folder.absolute())
        self.decisions.options = {"paths": [*map(str, paths)], "folder": home, **options}
        for part in night.parts:
            known = self.decisions.recordings.setdefault(part.name, KnownRecording())
            describe(known, part.name, part.audio, is_decided=True)
            known.seconds = round(part.span.duration, 3)

    def write_list(
        self, songs: Sequence[Item], files: Sequence[str], night: Night, draft: Path
    ) -> None:
        """The last step of a draft."""
        if self._list_digest() != self._as_read:
            message = "was saved while the tracks were being cut; run again"
            raise UserError(message, self.folder / TRACK_LIST)
        decisions = self.decisions
        headings = decisions.columns.get(TRACK_LIST, [])
        write_track_list(draft / TRACK_LIST, songs, files, night, headings)
        latest = [*self._saves, pack(_as_rows(songs, night, files))]
        older = (old for old in decisions.lists if old not in latest)
        decisions.lists = [*older, *latest][-2 * MOST_VERSIONS :]
        if self.is_decided:
            decisions.songs = _as_rows(songs, night)

    def _list_digest(self) -> str | None:
        return digest(self.folder / TRACK_LIST) if (self.folder / TRACK_LIST).exists() else None

    def _has_every_recording(self, night: Night) -> bool:
        """Whether the night has the very files that the folder's tracks were cut from."""
        earlier = {known.content for known in self.decisions.recordings.values()}
        given = {content_of(part.audio) for part in night.parts} - {""}
        return bool(earlier) and earlier <= given

    def _adopt_memory(self, path: Path) -> None:
        try:
            memory = json.loads(read_text(path))
            options = {key: memory[key] for key in ("paths", "album", "audio_format")}
            parts = {
                name: KnownRecording(name, seconds=float(s))
                for name, s in memory["durations"].items()
            }
            self._was_decided = bool(memory["edited"])
        except (ValueError, TypeError, LookupError, AttributeError):
            raise UserError("is damaged; delete it, and give the recordings again", path) from None
        self.decisions.options, self.decisions.recordings = options, parts

    def _recognise(self, night: Night) -> dict[str, str]:
        """Bring the recordings' names up to date. Returns the present name for each former one."""
        decisions, parts = self.decisions, {part.name: part for part in night.parts}
        known = decisions.recordings
        pairs = pair_up(known, {name: part.audio for name, part in parts.items()}, known)
        names = {old: new for new, old in pairs.items()}
        for old, own in known.items():
            seconds = own.seconds or 0.0
            if old not in names or abs(parts[names[old]].span.duration - seconds) > SAME_LENGTH:
                raise UserError(
                    f"lists the songs of {old} ({seconds:.0f} s), which is not among those given; "
                    "choose another output folder, or delete this file to start afresh, "
                    "which moves the present tracks into a folder of their own",
                    self.folder / TRACK_LIST,
                )
        decisions.recordings = {names[old]: own for old, own in known.items()}
        former = {old: names[key] for key, own in known.items() for old in own.former_ids}
        renamed = {old: new for old, new in names.items() if old != new}
        for old, new in renamed.items():
            known[old].former_ids.append(old)
            self.news.append(f"{new}: was {old}, and keeps its songs")
        if renamed:
            decisions.lists = [pack([*_renamed(unpack(rows), names)]) for rows in decisions.lists]
            decisions.songs = decisions.songs and [*_renamed(decisions.songs, names)]
        return {old: new for old, new in former.items() if old not in parts} | renamed

    def _origin(self, saved: TrackList, night: Night) -> list[Item]:
        """The list or earlier save that this one was made from, which its file names give away."""
        lists: list[list[Row]] = [*map(unpack, reversed(self.decisions.lists))]
        files = set(saved.files) - {""}
        return _as_songs(max(lists, key=lambda rows: sum(r["file"] in files for r in rows)), night)


def _as_rows(songs: Sequence[Item], night: Night, files: Sequence[str] | None = None) -> list[Row]:
    """Times count from the start of each song's own recording, so that others may be added."""
    rows = []
    for index, song in enumerate(songs):
        part = night.part_at(song.start)
        times = {"start": song.start - part.span.start, "end": song.end - part.span.start}
        row = {"recording": part.name} | item_as_json(song)
        row |= {key: round(time, 3) for key, time in times.items()}
        rows.append(row if files is None else row | {"file": files[index]})
    return rows


def _as_songs(rows: Sequence[Row], night: Night) -> list[Item]:
    starts = {part.name: part.span.start for part in night.parts}
    songs = []
    for row in rows:
        times = {key: round(starts[row["recording"]] + row[key], 3) for key in ("start", "end")}
        songs.append(read_item(row | times))
    return sorted(songs, key=lambda song: song.span)


def _renamed(rows: Sequence[Row], names: Mapping[str, str]) -> Iterator[Row]:
    return (row | {"recording": names[row["recording"]]} for row in rows)
