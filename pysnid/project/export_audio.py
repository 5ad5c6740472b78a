"""The audio in an export: the recordings or a night's tracks, the report, and a file for each item.

Nothing is copied that holds any of `Exported.silent`. Such audio is encoded again without it.
"""

import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.loudness import EVEN_LOUDNESS
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import (
    CLIP_FORMAT,
    DEFAULT_FORMAT,
    check_format,
    date_of,
    name_track,
    reach_of_copy,
    write_playlist,
)
from pysnid.formats.audio.writing import encode
from pysnid.formats.ids import distinct_ids, file_stems, safe_file_name
from pysnid.formats.kaldi.datadir import DataDir
from pysnid.items.item import Item, Kind
from pysnid.project.files import is_synthetic, shown
from pysnid.project.progress import Watch
from pysnid.project.selection import Exported
from pysnid.project.sources import audio_of
from pysnid.project.tracks import PLAYLIST, Cut, rewrite_track, without_doubtful_name, write_tracks
from pysnid.report.diarization import write_diarization_report
from pysnid.report.media import media_folder, write_media
from pysnid.report.night import write_night_report
from pysnid.store.decisions import ItemId, RecordingId
from pysnid.store.folders import written_files
from pysnid.store.recognition import content_of
from pysnid.store.store import Store
from pysnid.timeline import Span, intersect

_NO_FILE = re.compile(r"(\||:[0-9]+)$")
_ISO_DATE = re.compile(r"[0-9]{4}(-[0-9]{2}){0,2}")
_ITEM_FOLDER = "tracks"
_LONGEST_FOLDER = 50
"""Characters, so that a whole path stays within what Windows allows."""


@dataclass(frozen=True)
class Cutting:
    """How to write a file for each item. See `Project.export`."""

    audio_format: str = ""
    by_singer: bool = False
    even_loudness: bool = False


def write_recordings(
    store: Store, exported: Sequence[Exported], draft: Path
) -> dict[RecordingId, str]:
    """Returns where each went. One from a command or an ark has only the page's copy."""
    files = [each for each in exported if not _NO_FILE.search(each.recording.files[0].path)]
    paths = {each.result.label: Path(each.recording.files[0].path) for each in files}
    stems = {label: safe_file_name(path.stem) for label, path in paths.items()}
    counts = Counter(stem.casefold() for stem in stems.values())
    alike = [label for label, stem in stems.items() if counts[stem.casefold()] > 1]
    stems |= distinct_ids(alike, safe_file_name, taken=(stems[i] for i in stems.keys() - alike))
    (draft / "audio").mkdir()
    places = {}
    for each in files:
        file, label = each.recording.files[0], each.result.label
        path = paths[label]
        if not path.is_file():
            message = (
                "is no longer there; put it back, add it to the project from its new place, or "
                "export without --audio"
            )
            raise UserError(message, file.path or each.recording.name)
        if file.content and content_of(Audio(path)) != file.content:
            raise UserError(
                "has changed since it was analysed; diarize it again before you export", path
            )
        place = f"audio/{stems[label]}{'.flac' if each.silent else path.suffix}"
        if each.silent:
            # It keeps its length, so that the times in the tables still hold.
            audio = _audio_of(store, each)
            whole = Span(0.0, audio.duration)
            blocks, rate = audio.source_blocks(whole), audio.parts[0].rate
            encode(blocks, draft / place, codec="flac", rate=rate, bits=audio.bits(whole))
        else:
            shutil.copyfile(path, draft / place)
        places[each.recording.id] = place
    return places


def write_report(store: Store, exported: Sequence[Exported], draft: Path) -> None:
    """The page is made anew, since the last run's may show a name that has been withdrawn."""
    copied, pages = set(), []
    for each in exported:
        page = shown(store, each.recording, each.result, DataDir({}))
        if each.silent:
            write_media(_audio_of(store, each).blocks(), media_folder(draft, page.id))
            page = replace(page, votes={})
        else:
            copied.add(media_folder(Path(), page.id))
        pages.append(page)
    names = (name for name in written_files(store.folder) if Path(name).parent in copied)
    copy_files(store.folder, draft, names)
    write_diarization_report(
        pages, draft, synthetic=is_synthetic(store), linked=store.settings.link
    )


def write_night_tracks(
    store: Store, night: Exported, tracks: Mapping[ItemId | None, str], draft: Path
) -> dict[ItemId | None, str]:
    """Copy the `tracks` that have been cut, and add a playlist and a page. Returns their names."""
    songs, album, files = _audible(night), store.settings.album, {}
    for song in songs:
        name = tracks.get(song.id, "")
        track = store.folder / name
        if name not in store.files or not track.is_file():
            raise UserError(
                "lacks one of its tracks; cut the tracks again, in the browser or with "
                "`pysnid tracks`",
                store.folder,
            )
        if silent := intersect(night.restricted, [reach_of_copy(song.span)]):
            name = str(Path(name).with_suffix(f".{_without_picture(track.suffix[1:])}"))
            rewrite_track(track, draft / name, song, album, night.numbers[song.id], silent)
        else:
            shutil.copyfile(track, draft / name)
        files[song.id] = name
    names, duration = list(files.values()), night.result.duration
    if songs:
        write_playlist(draft / PLAYLIST, list(map(without_doubtful_name, songs)), names)
    write_night_report(
        songs, names, draft, name=album, duration=duration, synthetic=is_synthetic(store)
    )
    return files


def write_items(
    store: Store, exported: Sequence[Exported], cutting: Cutting, draft: Path, watch: Watch
) -> dict[ItemId | None, str]:
    """Cut a tagged file for each item, and write a playlist. Returns where each item went."""
    audio_format = cutting.audio_format or store.settings.audio_format or "flac"
    stems = file_stems(each.result.label for each in exported)
    folders = _singer_folders(store, exported)
    cuts, names = [], {}
    for each in exported:
        if not each.result.items:
            continue
        audio, stem = _audio_of(store, each), stems[each.result.label]
        check_format(audio_format, audio)
        album = store.settings.album if store.is_night else Path(each.result.file).stem
        date = _noted_date(each.result.notes) or date_of(audio)
        for item in _audible(each):
            number = each.numbers[item.id]
            tagged = replace(without_doubtful_name(item), title=item.title or f"Item {number}")
            is_silenced = intersect(each.silent, [item.span])
            suffix = _without_picture(audio_format) if is_silenced else audio_format
            name = name_track(tagged, number, len(each.numbers), suffix)
            if cutting.by_singer:
                name = f"{folders[item.id]}/{name if store.is_night else f'{stem} {name}'}"
            elif not store.is_night:
                name = f"{stem}/{name}"
            names[item.id] = name
            cuts.append(Cut(draft / _ITEM_FOLDER / name, tagged, audio, album, number, date))
    write_tracks(cuts, watch, EVEN_LOUDNESS if cutting.even_loudness else None)
    if cuts:
        songs = [cut.song for cut in cuts]
        write_playlist(draft / _ITEM_FOLDER / PLAYLIST, songs, list(names.values()))
    return {id_: f"{_ITEM_FOLDER}/{name}" for id_, name in names.items()}


def copy_files(source: Path, draft: Path, names: Iterable[str]) -> None:
    """Copy those of a project's files that are there."""
    for name in names:
        is_inside = ".." not in Path(name).parts and not Path(name).is_absolute()
        if is_inside and (source / name).is_file():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, draft / name)


def _audible(exported: Exported) -> list[Item]:
    return [item for item in exported.result.items if item.kind is not Kind.RESTRICTED]


def _audio_of(store: Store, exported: Exported) -> Night:
    """Open a recording's files, as silence wherever the export may not hold them."""
    names = {}
    for file in exported.recording.files:
        names[audio_of(store, replace(exported.recording, files=[file]))] = file.name
    return Night.of(names).muted(exported.silent)


def _singer_folders(store: Store, exported: Sequence[Exported]) -> dict[ItemId | None, str]:
    """Name each item's folder. Two people never share one, even if they have one name."""
    owners, titles = {}, dict[str, str]()
    for each in exported:
        for item in each.result.items:
            owner, title = _folder_of(store, each, item)
            owners[item.id] = owner
            titles.setdefault(owner, safe_file_name(title[:_LONGEST_FOLDER]))
    folders = distinct_ids(titles, titles.__getitem__, taken=[PLAYLIST])
    return {id_: folders[owner] for id_, owner in owners.items()}


def _folder_of(store: Store, exported: Exported, item: Item) -> tuple[str, str]:
    """Give a key for an item's singers, and the name of their folder."""
    if item.is_in_doubt or not item.singer_ids:
        title = without_doubtful_name(item).credit or item.kind.value
        return title, title
    people = [exported.result.singers[id_] for id_ in item.singer_ids]
    title = " & ".join(sorted(person.display_name for person in people))
    if not (store.is_night or store.settings.link or all(person.name for person in people)):
        title = f"{title} in {exported.result.label}"  # `singer1` is another person on each tape.
    return str(sorted(item.singer_ids)), title


def _noted_date(notes: Mapping[str, str]) -> str:
    """The user's date is that of the performance, whereas a file's may be that of its transfer."""
    for heading, text in notes.items():
        if heading.casefold() == "date" and _ISO_DATE.fullmatch(text):
            return text
    return ""


def _without_picture(audio_format: str) -> str:
    """The picture would still show the person whose voice has been silenced."""
    return DEFAULT_FORMAT if audio_format == CLIP_FORMAT else audio_format
