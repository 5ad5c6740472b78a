"""Write a night's results: the tagged tracks, their list, a playlist and a page."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pysnid.batch import each
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import (
    date_of,
    name_track,
    name_tracks,
    write_playlist,
    write_track,
)
from pysnid.formats.files import digest_of, write_text
from pysnid.formats.item_list import TRACK_COLUMNS, ItemRow, track_cells, write_list
from pysnid.items.item import Item, Kind
from pysnid.project.files import WARNINGS, is_synthetic, with_added
from pysnid.project.progress import Watch
from pysnid.report.night import write_night_report
from pysnid.store import schema
from pysnid.store.folders import written_files
from pysnid.store.importers.lists import file_clocks
from pysnid.store.records import NIGHT
from pysnid.store.results import remember_items, result_of
from pysnid.store.store import TRACK_LIST, Store
from pysnid.timeline import Span

PLAYLIST = "playlist.m3u8"

logger = logging.getLogger(__name__)


class Cut(NamedTuple):
    """One track to write. Its fields are the arguments of `write_track`."""

    path: Path
    song: Item
    audio: Night
    album: str
    number: int
    date: str


def write_tracks(cuts: Sequence[Cut], watch: Watch, loudness: float | None = None) -> None:
    """Write several tracks at once. `loudness` is in LUFS."""

    def write(cut: Cut) -> None:
        cut.path.parent.mkdir(parents=True, exist_ok=True)
        write_track(*cut, loudness)

    for _, error in list(each(write, cuts, watch.stage("Cutting"))):
        if error:
            raise error


def cut_tracks(store: Store, audio: Night, watch: Watch) -> None:
    """Cut the tracks again, unless they are as the songs are now."""
    night, settings = store.recordings[NIGHT], store.settings
    key, list_as_read = _key(store), store.digest_of_file(TRACK_LIST)
    ledger = written_files(store.folder)
    is_in_place = all(digests == [store.digest_of_file(n)] for n, digests in ledger.items())
    if night.published == key and TRACK_LIST in ledger and is_in_place:
        return
    if store.is_edited(TRACK_LIST):
        raise _saved_meanwhile(store)

    songs, date = result_of(store, night).items, date_of(audio)
    tagged = [without_doubtful_name(song) for song in songs if song.kind is not Kind.SPEECH]
    # A track that a person has retagged stays, and ours goes beside it.
    names = store.free_names(name_tracks(tagged, settings.audio_format))
    with store.publishing() as draft:
        cuts, files = [], {}
        for number, (song, name) in enumerate(zip(tagged, names, strict=True), 1):
            if song.kind is not Kind.RESTRICTED:
                files[song.id] = name
                cuts.append(Cut(draft / name, song, audio, settings.album, number, date))
        write_tracks(cuts, watch)
        if store.digest_of_file(TRACK_LIST) != list_as_read:
            raise _saved_meanwhile(store)
        _write_lists(store, songs, [files.get(song.id, "") for song in songs], draft)
    night.published = key
    store.save()
    store.drop_unused_blobs()
    listed = store.folder / TRACK_LIST
    if songs:
        logger.info("%s: %d written; to correct them, edit %s", store.folder, len(cuts), listed)
    else:
        logger.info("pysnid found no song, so it cut no track. To cut one, add a row to %s", listed)
    _list_doubts(store, [song for song in songs if song.kind is not Kind.SPEECH])


def drop_restricted_tracks(
    store: Store, files: Mapping[int | None, str], retagged: Collection[int | None]
) -> None:
    """Take restricted songs out of the folder and its lists. This needs none of the recordings.

    `files` are from `files_by_song`. The songs in `retagged` get the names and tags that they
    have now, and the other tracks stay as they are.
    """
    songs, listed, kept = result_of(store, store.recordings[NIGHT]).items, [], set[str]()
    with store.publishing(kept.__contains__) as draft:
        for number, song in enumerate(songs, 1):
            file = "" if song.kind is Kind.RESTRICTED else files.get(song.id, "")
            if file and song.id in retagged:
                track = store.folder / file
                file = name_track(without_doubtful_name(song), number, len(songs), track.suffix[1:])
                rewrite_track(track, draft / file, song, store.settings.album, number)
            else:
                kept.add(file)
            listed.append(file)
        _write_lists(store, songs, listed, draft)


def rewrite_track(
    track: Path, path: Path, song: Item, album: str, number: int, silent: Sequence[Span] = ()
) -> None:
    """Write a song again from its track, which is at hand even if the night's recording is not.

    `silent` is on the night's clock.
    """
    shifted = [Span(start - song.start, end - song.start) for start, end in silent]
    audio = Night.of({Audio(track): track.name}).muted(shifted)
    end = min(song.span.duration, audio.parts[0].seconds)
    whole = replace(without_doubtful_name(song), start=0.0, end=end)
    write_track(path, whole, audio, album, number, date_of(audio))


def files_by_song(store: Store) -> dict[int | None, str]:
    """Get the file of each track that was cut last, by the id of its song."""
    return {row.id: row.file for row in _rows_as_cut(store)}


def track_files(store: Store) -> list[str]:
    """List the files of the tracks that were cut last."""
    return [row.file for row in _rows_as_cut(store)]


def check_has_list(store: Store) -> None:
    """Refuse to go on with a night whose list has been deleted, since it would start afresh."""
    if store.is_night and store.listed() and not (store.folder / TRACK_LIST).exists():
        raise UserError(
            f"has no {TRACK_LIST}; put it back, or run pysnid tracks again", store.folder
        )


def is_uncut(store: Store) -> bool:
    """Whether the songs have been changed since the tracks were cut."""
    night = store.recordings.get(NIGHT)
    if night is None or not night.list_versions or not store.has_blob(night.hypothesis):
        return False
    cut = [replace(row, file="", id=None, singer_ids=()) for row in _rows_as_cut(store)]
    songs = map(ItemRow.of, result_of(store, night).items)
    return cut != [replace(row, id=None, singer_ids=()) for row in songs]


def _rows_as_cut(store: Store) -> Sequence[ItemRow]:
    versions = store.recordings[NIGHT].list_versions
    return (store.get(schema.ITEM_ROWS, versions[-1].blob) or ()) if versions else ()


def _key(store: Store) -> str:
    night, settings = store.recordings[NIGHT], store.settings
    files = [(file.name, file.state) for file in night.files]
    columns, songs = store.columns.get(TRACK_LIST), result_of(store, night).items
    return digest_of(
        songs, files, settings.album, settings.audio_format, columns or [], night.doubts
    )


def _write_lists(store: Store, songs: Sequence[Item], files: Sequence[str], draft: Path) -> None:
    """Write tracks.csv, the playlist and the page. A song without a file is only in the first."""
    night = store.recordings[NIGHT]
    played = [song for song, file in zip(songs, files, strict=True) if file]
    tracks, album = list(filter(None, files)), store.settings.album
    if played:
        write_playlist(draft / PLAYLIST, list(map(without_doubtful_name, played)), tracks)
    duration, synthetic = night.seconds or 0.0, is_synthetic(store)
    write_night_report(played, tracks, draft, name=album, duration=duration, synthetic=synthetic)
    if night.doubts:
        write_text(draft / WARNINGS, "".join(f"{doubt}\n" for doubt in night.doubts))

    version = remember_items(store, night, list(map(ItemRow.of, songs, files)))
    store.forget_save(TRACK_LIST, NIGHT, version)
    clocks, rows = file_clocks(night), []
    for song, file in zip(songs, files, strict=True):
        clock = next(clock for clock in reversed(clocks) if clock.span.start <= song.start)
        rows.append(track_cells(song, file, clock) | {"version": version})
    columns = with_added(TRACK_COLUMNS, store.columns.get(TRACK_LIST, []), rows)
    write_list(draft / TRACK_LIST, columns, rows)


def _saved_meanwhile(store: Store) -> UserError:
    return UserError(
        "was saved while the tracks were being made, so they lack its latest edits; make the "
        "tracks again",
        store.folder / TRACK_LIST,
    )


def without_doubtful_name(song: Item) -> Item:
    """A track gets passed on without the list, which alone says how sure a name is."""
    return replace(song, singers=("Unknown",)) if song.is_in_doubt else song


def _list_doubts(store: Store, songs: Sequence[Item]) -> None:
    doubts = []
    for number, song in enumerate(songs, 1):
        if song.is_in_doubt:
            doubts.append(f"track {number} may be by {song.credit}")
    if doubts:
        logger.warning(
            "pysnid is unsure of these names, so the tracks say Unknown: %s. Listen to each "
            "song, and correct or confirm its singer. You can do that in the browser, or in %s, "
            "where you type yes under confirmed",
            "; ".join(doubts),
            store.folder / TRACK_LIST,
        )
