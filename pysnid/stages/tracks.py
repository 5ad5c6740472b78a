"""`pysnid tracks`: a night's recordings in; tracks, their list and a page that plays them out."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.diarization.default import DefaultDiarizer
from pysnid.errors import UserError
from pysnid.formats.audio.night import Night, Part
from pysnid.formats.audio.tracks import (
    DEFAULT_FORMAT,
    check_format,
    date_of,
    name_tracks,
    write_playlist,
    write_track,
)
from pysnid.formats.files import digest
from pysnid.formats.ids import one_line
from pysnid.formats.model import is_model, load_model, model_digest
from pysnid.frontend.base import FrontEnd, extract
from pysnid.identification.model import Model
from pysnid.items.item import Item, Kind
from pysnid.items.naming import NightHints
from pysnid.pipelines import tracks
from pysnid.pipelines.batch import Progress, Rising, each, quietly
from pysnid.pipelines.methods import choose_identifier
from pysnid.pipelines.tracks import Album
from pysnid.pipelines.voice_model import VoiceModel, choose_scorer, ready
from pysnid.report.night import write_night_report
from pysnid.stages.demo import SYNTHETIC
from pysnid.stages.runner import Step, run_here
from pysnid.store.analysis import audio_state, prune
from pysnid.store.folders import DECISIONS, ENROLL, TRACKS, claimed
from pysnid.store.models import save_model
from pysnid.store.night_analysis import Section, joined, sections_of
from pysnid.store.output import TRACK_LIST
from pysnid.store.songs import TrackFolder
from pysnid.store.sources import open_night
from pysnid.voice.scorer import BUILTIN

LISTENING = 0.8
"""Its share of the progress bar."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CutTracks(Step):
    """Recordings, format, album and voice model default to those of the last run."""

    recordings: tuple[Path, ...] = ()
    singers: Path | None = None
    method: DefaultDiarizer = tracks.DEFAULT
    """Its network is ignored, in favour of `voice_model`."""
    voice_model: VoiceModel | None = None
    hints: NightHints = tracks.NO_HINTS
    audio_format: str | None = None
    album: str | None = None
    progress: Progress = quietly
    """One count, over listening and then cutting."""
    _heard: dict[str, float] = field(default_factory=dict)
    """Seconds, of each section that this run has listened to."""

    @property
    def command(self) -> str:
        return TRACKS

    @cached_property
    def folder(self) -> TrackFolder:
        return TrackFolder(self.out)

    @cached_property
    def paths(self) -> list[Path]:
        return [path.absolute() for path in self.recordings] or self.folder.last_recordings()

    @cached_property
    def night(self) -> Night:
        return open_night(self.paths, leave_out=self.folder.own_paths())

    @cached_property
    def model(self) -> Model | None:
        return load_model(self.singers) if self.singers else None

    @cached_property
    def front_ends(self) -> dict[str, FrontEnd]:
        return tracks.night_front_ends(self.model, self.listener)

    @cached_property
    def last_network(self) -> str | None:
        """Earlier releases did not say that they used the built-in one."""
        options = self.folder.decisions.options
        return options.get("voice_model", BUILTIN) if options else None

    @cached_property
    def listener(self) -> DefaultDiarizer:
        """The method with its network. A run that only applies edits need not load that."""
        scorer = choose_scorer(self.method.scorer, self.voice_model, self.last_network, self.model)
        return replace(self.method, scorer=ready(scorer))

    @cached_property
    def network(self) -> str:
        if self.last_network and not self.voice_model:
            return self.last_network
        return self.listener.scorer.network if self.voice_model or self.listens else BUILTIN

    @property
    def is_switched(self) -> bool:
        """Whether another network is asked for than the last run had."""
        return bool(self.voice_model) and self.listener.scorer.network != self.last_network

    @property
    def listens(self) -> bool:
        """Applying a person's edits needs no analysis."""
        return bool(self.listed is None or self.added or self.is_told or self.is_switched)

    @cached_property
    def options(self) -> dict[str, str]:
        last, source = self.folder.decisions.options, self._given[0]
        audio_format = self.audio_format or last.get("audio_format", DEFAULT_FORMAT)
        check_format(audio_format, self.night)
        own_name = source.resolve().name if source.is_dir() else source.stem
        album = one_line(self.album or last.get("album") or own_name)
        return {"album": album, "audio_format": audio_format, "voice_model": self.network}

    @cached_property
    def listed(self) -> list[Item] | None:
        """The list to go on from, or None to find the songs afresh."""
        songs = self.folder.take_list(self.night)
        # Starting afresh without the model would lose the names that it gave.
        is_nameless = not any(song.is_named for song in songs or ())
        if not self.folder.is_decided:
            is_heard_anew = bool(self.recordings) or self.is_switched
            return None if self.is_told or (is_heard_anew and is_nameless) else songs
        if self.hints.order or self.hints.num_songs or self.hints.no_duets:
            message = "%s holds your edits, so the options fill in only missing names and titles"
            logger.warning(message, self.out / TRACK_LIST)
        return songs

    @property
    def is_told(self) -> bool:
        """Whether this run has anything to go on that the last one may have lacked."""
        settings = replace(self.method, scorer=self.method.scorer.with_builtin)
        return bool(self.model) or (self.hints, settings) != (tracks.NO_HINTS, tracks.DEFAULT)

    @cached_property
    def added(self) -> list[Part]:
        known = self.listed is not None and self.folder.decisions.recordings
        return [part for part in self.night.parts if known and part.name not in known]

    @cached_property
    def sections(self) -> dict[str, Section]:
        return {each.analysis.id: each for each in sections_of(self.night, self.analyses)}

    def items(self) -> Mapping[str, object]:
        if not self.listens:
            return {}
        front_ends = self.front_ends.values()
        return {name: [*map(s.analysis.place, front_ends)] for name, s in self.sections.items()}

    def has_lapsed(self, item: str) -> bool:
        return self.sections[item].analysis.lacks(self.front_ends)

    def compute(self, item: str, folder: Path) -> None:
        section, tell = self.sections[item], self._bar.phase(0, LISTENING)
        total = math.ceil(sum(each.heard.duration for each in self.sections.values()))

        def blocks() -> Iterator[Samples]:
            for block in section.analysis.blocks():
                yield block
                self._heard[item] = self._heard.get(item, 0) + len(block) / SAMPLE_RATE
                tell(int(sum([*self._heard.values()])), total)

        replace(section.analysis, blocks=blocks).features(self.front_ends)

    def inputs(self) -> object:
        files = [
            digest(path) for name in (DECISIONS, TRACK_LIST) if (path := self.out / name).exists()
        ]
        parts = [(part.name, audio_state(part.audio)) for part in self.night.parts]
        told = self.singers and model_digest(self.singers), self.method, self.hints
        return self.options, self.paths, parts, told, files

    def publishing(self) -> AbstractContextManager[Path]:
        return self.folder.publishing()

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        if missing := [name for name in self.items() if name not in results]:
            self.compute(missing[0], draft)  # A night needs every part, so its error ends the run.
        songs, night, name = self._songs(), self.night, self.options["album"]
        date, tell = date_of(night), self._bar.phase(LISTENING if self._heard else 0, 1)
        self.folder.make_room()
        tagged = [_without_doubtful_name(song) for song in songs]
        # A track that a person has retagged stays, and ours goes beside it.
        files = [*map(self.folder.free_name, name_tracks(tagged, self.options["audio_format"]))]

        def cut(index: int) -> None:
            write_track(draft / files[index], tagged[index], night, name, index + 1, date)

        for _, error in [*each(cut, range(len(songs)), tell)]:
            if error:
                raise error
        if songs:
            write_playlist(draft / "playlist.m3u8", tagged, files)
        source = night.parts[0].audio.location
        synthetic = isinstance(source, Path) and (source.parent / SYNTHETIC).exists()
        write_night_report(
            songs, files, draft, name=name, duration=night.duration, synthetic=synthetic
        )
        self._list_doubts(songs)
        self.folder.note_night(night, self._given, **self.options)
        self.folder.write_list(songs, files, night, draft)

    def tidy(self) -> None:
        prune(self.analyses, self.sections)

    def summary(self) -> str:
        songs, listed = self.folder.last_list(self.night)[0], self.out / TRACK_LIST
        if not songs:
            return f"No song found, so no track written; rows added to {listed} get cut"
        return f"{self.out}: {len(songs)} written; to correct them, edit {listed}"

    def run(self, with_summary: bool = True) -> Album:
        if failures := run_here(self, with_summary=with_summary):
            raise UserError(failures[0])
        return Album(self.options["album"], self.night, *self.folder.last_list(self.night))

    @cached_property
    def _given(self) -> list[Path]:
        ours = self.folder.own_paths()
        return [path for path in self.paths if path.resolve() not in ours] or self.paths

    @cached_property
    def _bar(self) -> Rising:
        return Rising(self.progress)

    def _songs(self) -> list[Item]:
        if self.listed is not None and not self.listens:
            return self.listed
        joins, added = self.night.joins, [part.span for part in self.added]
        with joined([*self.sections.values()], self.front_ends, self.analyses) as features:
            heard = features, joins, self.model, self.listener, self.hints
            if self.listed is None:
                songs = tracks.songs_in(*heard)
            else:
                songs = tracks.hear_again(self.listed, added, *heard)
        if self.hints.num_singers:
            self._check_singer_count(songs, self.hints.num_singers)
        return songs

    def _list_doubts(self, songs: Sequence[Item]) -> None:
        doubts = [
            f"track {number} may be by {song.credit}"
            for number, song in enumerate(songs, 1)
            if song.is_in_doubt
        ]
        if doubts:
            logger.warning(
                "These names are too unsure to go into the tracks: %s. Listen to each, and in %s "
                "correct its singer or type yes under confirmed",
                "; ".join(doubts),
                self.out / TRACK_LIST,
            )

    def _check_singer_count(self, songs: Sequence[Item], expected: int) -> None:
        soloists = {name for song in songs if song.kind is not Kind.GROUP for name in song.singers}
        if len(soloists) != expected:
            logger.warning(
                "You gave %d as the number of singers, but the tracks have %d; "
                "listen to them, and correct the songs and singers in %s",
                expected,
                len(soloists),
                self.out / TRACK_LIST,
            )


def _without_doubtful_name(song: Item) -> Item:
    """A track gets passed on without the list, which alone says how sure a name is."""
    return replace(song, singers=("Unknown",)) if song.is_in_doubt else song


def enroll_night(
    album: Album,
    folder: Path,
    method: DefaultDiarizer = tracks.DEFAULT,
    encoder: str | None = None,
    network: str | None = None,
) -> None:
    """Add a night's confirmed solos to the model in a folder, or start one with that `network`."""
    with claimed(folder, ENROLL):
        if is_model(folder):
            model = load_model(folder)
        else:
            model = Model(choose_identifier(encoder=encoder, voice_model=network))
        model = tracks.enroll_confirmed(
            album,
            lambda span, front_ends: extract(album.night.blocks(span), front_ends),
            model,
            method,
        )
        save_model(model, folder)
    logger.info("%s: knows %s", folder, ", ".join(model.singers))
