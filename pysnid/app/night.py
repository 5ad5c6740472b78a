"""A folder of tracks under review. The page plays the night itself, so that cuts can move."""

import logging
import shutil
import threading
from pathlib import Path

from pysnid.app.desk import OVERTAKEN, Act, Desk, History, StaleError, View
from pysnid.app.songs import songs_after
from pysnid.errors import UserError
from pysnid.formats.audio.night import Night
from pysnid.formats.files import digest_of
from pysnid.formats.ids import safe_file_name
from pysnid.items.item import Item
from pysnid.pipelines.tracks import Album
from pysnid.report.diarization import Row, page_data
from pysnid.report.lanes import lay_out
from pysnid.report.media import write_media
from pysnid.report.results import Recording
from pysnid.stages.demo import SYNTHETIC
from pysnid.stages.tracks import CutTracks, enroll_night
from pysnid.store.analysis import audio_state
from pysnid.store.folders import CACHE, ENROLL, TRACKS, check_owner, claimed, remove
from pysnid.store.songs import TrackFolder
from pysnid.timeline import Turn

_MEDIA = "night"

logger = logging.getLogger(__name__)


class NightDesk(Desk):
    is_night = True

    def __init__(self, folder: Path, model: Path | None, encoder: str | None) -> None:
        super().__init__(folder)
        if model:
            check_owner(model, ENROLL)
        self._model, self._encoder = model, encoder
        self._history = History[list[Item]]()
        self._turn, self._opening = threading.Lock(), threading.Lock()
        with claimed(folder, TRACKS):
            self._open()
            self._songs(tracks := TrackFolder(folder))
            tracks.save()

    def rows(self) -> list[Row]:
        shown = self._shown(self._songs(TrackFolder(self.folder)))
        return [Row.of(shown, lay_out(shown, 0.0), self._media)]

    def page_values(self) -> dict[str, object]:
        source = self._night.parts[0].audio.location
        synthetic = isinstance(source, Path) and (source.parent / SYNTHETIC).exists()
        return {"name": self._name, "synthetic": synthetic, "model": self._model}

    def media(self, key: str) -> Path:
        return self._media

    def view(self, key: str) -> View:
        tracks = TrackFolder(self.folder)
        songs = self._songs(tracks)
        shown = self._shown(songs)
        return page_data(shown, lay_out(shown, 0.0), self._media) | {
            "version": digest_of(songs),
            "canUndo": bool(self._history),
            "isUncut": tracks.decisions.is_uncut,
            "names": [],
            "note": "",
        }

    def act(self, key: str, act: Act) -> View:
        with self._turn, claimed(self.folder, TRACKS):
            tracks = TrackFolder(self.folder)
            before = self._songs(tracks)
            if act.version != digest_of(before):
                raise StaleError
            if act.verb in ("cut", "enroll"):
                note = self._cut() if act.verb == "cut" else self._enroll(before, act.text)
                return self.view(key) | {"note": note}
            is_undo = act.verb == "undo"
            if is_undo:
                after = self._undone(before, act.tab)
            else:
                after = songs_after(act, before, self._night.duration)
            tracks.decide(after, self._night)
            tracks.save()
            if not is_undo and after != before:
                self._history.add(act.tab, before, self._songs(tracks))
            return self.view(key)

    def question(self, key: str) -> None:
        return None

    def close(self) -> None:
        if TrackFolder(self.folder).decisions.is_uncut:
            logger.info("Saved. To cut the tracks again, run: pysnid tracks --out %s", self.folder)

    def _open(self) -> None:
        step = CutTracks(out=self.folder)
        self._night, self._name, self._paths = step.night, step.options["album"], step.paths
        self._media = _listening_copy(self._night, self.folder / CACHE)

    def _songs(self, tracks: TrackFolder) -> list[Item]:
        with self._opening:
            if tracks.last_recordings() != self._paths:  # A command has added to the night.
                self._open()
        if (songs := tracks.take_list(self._night)) is None:
            raise UserError("has no tracks.csv; run pysnid tracks again", self.folder)
        return songs

    def _undone(self, songs: list[Item], tab: str) -> list[Item]:
        before, after = self._history.pop(tab)
        if songs != after:
            raise UserError(OVERTAKEN)
        return before

    def _cut(self) -> str:
        album = CutTracks(out=self.folder).run(with_summary=False)
        return f"Cut the tracks: {len(album.files)} written"

    def _enroll(self, songs: list[Item], name: str) -> str:
        """The page names only a folder beside this one."""
        if not (self._model or (name and name == safe_file_name(name))):
            raise UserError("give the model a plain name, such as friends")
        model = self._model or self.folder.resolve().with_name(name)
        if not any(song.confirmed and song.is_named and song.is_solo for song in songs):
            raise UserError("no solo is confirmed; name its singer, or confirm it")
        titles = [song.title or f"the song at {song.start:.0f} s" for song in songs]
        album = Album(self._name, self._night, songs, titles)
        network = CutTracks(out=self.folder).network
        enroll_night(album, model, encoder=self._encoder, network=network)
        return f"Enrolled the confirmed solos in {model}"

    def _shown(self, songs: list[Item]) -> Recording:
        turns = [
            Turn(*song.span, singer, confidence=song.confidence, checked=song.confirmed)
            for song in songs
            for singer in song.singers
        ]
        return Recording(_MEDIA, self._name, self._night.duration, turns, items=songs)


def _listening_copy(night: Night, cache: Path) -> Path:
    """The folder that has it, and the spectrogram."""
    # So named, it is neither pruned with the analyses nor taken for one of the night's recordings.
    place = cache / f"{digest_of([audio_state(part.audio) for part in night.parts])}.{_MEDIA}"
    if not place.is_dir():
        logger.info("Making a copy of the night to listen to")
        for old in cache.glob(f"*.{_MEDIA}*"):
            remove(old)
        draft = place.with_suffix(f".{_MEDIA}-draft")
        try:
            write_media(night.blocks(), draft / _MEDIA)
            draft.rename(place)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return place / _MEDIA
