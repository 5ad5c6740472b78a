"""A night: several files on one clock, one singer or two to a song, and tracks as the result."""

import itertools
import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pysnid.arrays import SAMPLE_RATE, Frames, Samples
from pysnid.batch import each
from pysnid.diarization.default import DefaultDiarizer
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.tracks import CODECS, DEFAULT_FORMAT, check_format
from pysnid.formats.files import digest_of
from pysnid.formats.ids import one_line
from pysnid.formats.kaldi.datadir import Utterance, is_data_dir
from pysnid.items.item import Item, Kind
from pysnid.items.naming import NightHints
from pysnid.pipelines import tracks
from pysnid.project.methods import Methods
from pysnid.project.night_clock import move_files
from pysnid.project.progress import Watch
from pysnid.store import history
from pysnid.store.cast import Cast
from pysnid.store.decisions import Corrections, Decisions
from pysnid.store.fingerprints import FRAME_SECONDS, BandEnergies
from pysnid.store.folders import BOOKKEEPING, note_written, written_files
from pysnid.store.identities import accept_songs
from pysnid.store.index import INDEX
from pysnid.store.night_analysis import Section, joined, sections_of
from pysnid.store.placement import place_items
from pysnid.store.publishing import move
from pysnid.store.recognition import (
    SAME_LENGTH,
    content_of,
    describe,
    fingerprint_of,
    packed_fingerprint,
    pair_files,
)
from pysnid.store.records import NIGHT, AudioFile, Recording, SourceOptions
from pysnid.store.results import night_key, refresh, result_of
from pysnid.store.sources import open_night
from pysnid.store.store import TRACK_LIST, Store
from pysnid.timeline import Span, intersect, to_frames, union

logger = logging.getLogger(__name__)


def scan_night(
    store: Store, given: Sequence[str], last: SourceOptions, changes: Mapping[str, Any]
) -> Night:
    """Open the files that are given, or else those of the last run, as the night's recording.

    Files may be added to a night. Another night is refused, unless tracks.csv has been deleted.
    Its options are the `last` ones with these `changes`.
    """
    ours = _own_paths(store)
    paths = list(map(Path, given)) or _last_sources(store)
    audio = open_night(paths, leave_out=ours)
    paths = [path for path in paths if path.resolve() not in ours] or paths
    has_list = (store.folder / TRACK_LIST).exists()
    is_restored = not store.has_any_output() and _is_same_night(store, audio)
    if not (has_list or is_restored) and (TRACK_LIST in store.files or not store.recordings):
        _start_afresh(store, _is_same_night(store, audio))
    night = store.recordings.setdefault(NIGHT, Recording(NIGHT, NIGHT))
    _recognise_files(store, night, audio, must_have_all=has_list)
    _restrict_again(store, night)
    if any(file.is_added for file in night.files):  # The counts were of a shorter night.
        last = replace(last, num_songs=None, num_singers=None)
    options = replace(last, **changes)
    if any(earlier.order for earlier in store.sources.values()) and not options.order:
        night.recognised = {}
    store.sources = dict.fromkeys(map(str, paths), options)
    night.source, night.seconds = str(paths[0]), audio.duration

    settings = store.settings
    settings.audio_format = settings.audio_format or DEFAULT_FORMAT
    check_format(settings.audio_format, audio)
    own_name = paths[0].resolve().name if paths[0].is_dir() else paths[0].stem
    settings.album = one_line(settings.album or own_name)
    return audio.muted(store.corrections(night).restricted)


def listen(store: Store, audio: Night, methods: Methods, watch: Watch) -> None:
    """Find and name the songs, unless that has been done with these files and options."""
    night = store.recordings[NIGHT]
    options = methods.options(night)
    if methods.is_current(night, night_key(night, options, store.settings.voice_model)):
        return
    method = methods.diarizer(options)
    if not isinstance(method, DefaultDiarizer):
        raise UserError(
            "only the default method finds songs; remove --method from the configuration"
        )
    front_ends = tracks.night_front_ends(methods.model, method) | {"bands": BandEnergies()}
    sections = sections_of(audio, methods.cache)
    _analyse_sections(sections, lambda section: section.analysis.features(front_ends), watch)

    found: list[Span] = []

    def as_corrected(songs: Sequence[Item]) -> list[Item]:
        found.extend(song.span for song in songs)
        return _as_corrected(store, night, songs)

    no_duets = [
        item.span for item in store.corrections(night).items if item.kind not in (None, Kind.DUET)
    ]
    hints = NightHints(
        options.no_duets, options.num_songs, options.num_singers, options.order, tuple(no_duets)
    )
    with joined(sections, front_ends, methods.cache.folder) as features:
        songs = tracks.songs_in(features, audio.joins, methods.model, method, hints, as_corrected)
        _note_fingerprints(night, audio, features["bands"])
    spans = found or [song.span for song in songs]
    # Adding a file is no reason to regroup the songs of a list that a person has worked on.
    is_extended = store.decisions != Decisions() and any(file.is_added for file in night.files)
    settled = store.hypothesis(night).songs if is_extended else ()
    accept_songs(store, night, spans, songs, bool(methods.model or options.order), settled)
    for file in night.files:
        file.is_added = False
    methods.note_analysed(night, night_key(night, options, store.settings.voice_model))
    night.applied = _digest_of_cuts(store)
    doubts = (doubt for section in sections for doubt in section.analysis.doubts() or ())
    night.doubts = list(dict.fromkeys(_without_folders(doubt, night) for doubt in doubts))
    refresh(store, night)
    methods.cache.prune([NIGHT, *(section.analysis.id for section in sections)])
    if options.num_singers:
        _check_singer_count(store, night, options.num_singers)


def undo(store: Store) -> str:
    """Take back the last step. If the songs were named with its cuts, the next run does it anew."""
    before = _digest_of_cuts(store)
    description = history.undo(store)
    night = store.recordings[NIGHT]
    if night.applied == before != _digest_of_cuts(store):
        night.analysed = "-"
    return description


def _digest_of_cuts(store: Store) -> str:
    """Of the corrections that change which songs there are to name."""
    corrections, cuts = store.decisions.corrections(NIGHT), []
    for item in corrections.items:
        if item.fixed_start or item.fixed_end or item.is_joined or item.kind:
            cuts.append((item.span, item.kind))
    return digest_of(json.dumps([cuts, corrections.dropped]))


def _analyse_sections(
    sections: Sequence[Section], analyse: Callable[[Section], object], watch: Watch
) -> None:
    tell, seconds = watch.stage("Listening"), dict[str, float]()
    total = math.ceil(sum(section.heard.duration for section in sections))

    def analyse_watched(section: Section) -> None:
        def blocks() -> Iterator[Samples]:
            for block in section.analysis.blocks():
                yield block
                id_ = section.analysis.id
                seconds[id_] = seconds.get(id_, 0) + len(block) / SAMPLE_RATE
                tell(min(total, int(sum(list(seconds.values())))), total)

        analyse(replace(section, analysis=replace(section.analysis, blocks=blocks)))

    for _, error in each(analyse_watched, sections):
        if error:
            raise error  # A night needs every part.


def _as_corrected(store: Store, night: Recording, found: Sequence[Item]) -> list[Item]:
    """Put the songs where people have left them, with the kinds and the singers that they gave."""
    cast, songs = Cast(store), []
    by_span = {song.span: song for song in found}
    for span, correction in place_items(list(by_span), store.corrections(night)):
        song = by_span.get(span) or Item(*span, kind=Kind.SPEECH)
        if correction and correction.kind:
            song = replace(song, kind=correction.kind, confirmed=False)
        if correction and correction.confirmed:  # A running order is aligned with these names.
            people = (cast.person(night, cast.head(id_)) for id_ in correction.singers or ())
            song = replace(song, singers=tuple(p.display_name for p in people), confirmed=True)
        songs.append(song)
    return songs


def _check_singer_count(store: Store, night: Recording, expected: int) -> None:
    soloists: set[int] = set()
    for song in result_of(store, night).items:
        soloists.update(() if song.kind is Kind.GROUP else song.singer_ids)
    if len(soloists) != expected:
        logger.warning(
            "You gave %d as the number of singers, but the tracks have %d; listen to them, and "
            "correct the songs and singers in the browser or in %s",
            expected,
            len(soloists),
            store.folder / TRACK_LIST,
        )


def _without_folders(doubt: str, night: Recording) -> str:
    for file in night.files:
        if doubt.startswith(f"{file.path}: "):
            return f"{file.name}: {doubt.removeprefix(f'{file.path}: ')}"
    return doubt


# The night's files


def _own_paths(store: Store) -> set[Path]:
    """The tracks may lie among the recordings, and must not be heard as more of the night."""
    return {
        (store.folder / name).resolve() for name in {*written_files(store.folder), *store.files}
    }


def _last_sources(store: Store) -> list[Path]:
    """Find those that the last run was given. A file may have been renamed in its folder."""
    if not store.sources:
        raise UserError("holds no tracks yet; give the recordings of the night", store.folder)
    files = store.recordings[NIGHT].files if NIGHT in store.recordings else []
    contents = {file.path: file.content for file in files if file.content}
    found = []
    for source in store.sources:
        path = Path(source)
        if not path.exists():
            folders = [folder for folder in (path.parent, store.folder.parent) if folder.is_dir()]
            beside = (file for folder in folders for file in sorted(folder.iterdir()))
            namesakes = (file for file in beside if content_of(Audio(file)) == contents.get(source))
            if (renamed := next(namesakes, None)) is None:
                raise UserError("is no longer there; give the recordings again", path)
            path = renamed.absolute()
        found.append(path)
    return found


def _recognise_files(store: Store, night: Recording, audio: Night, must_have_all: bool) -> None:
    clips = [Utterance(part.name, "", "", part.audio, part.name) for part in audio.parts]
    pairs = pair_files(night.files, clips)
    moves = {}
    for old, (file, span) in enumerate(zip(night.files, night.file_spans, strict=True)):
        part = next((audio.parts[new] for new in pairs if pairs[new] == old), None)
        if part and abs(part.span.duration - span.duration) <= SAME_LENGTH:
            moves[span] = part.span.start
        elif must_have_all:
            raise UserError(
                f"lists the songs of {file.name} ({span.duration:.0f} s), which is not among those "
                "given; choose another output folder, or delete this file to start afresh, "
                "which moves the present tracks into a folder of their own",
                store.folder / TRACK_LIST,
            )
    if any(span.start != start for span, start in moves.items()):
        move_files(store, night, moves)

    files = []
    for place, part in enumerate(audio.parts):
        file = (
            night.files[pairs[place]] if place in pairs else AudioFile(is_added=bool(night.files))
        )
        if file.name not in ("", part.name):
            store.news.append(
                f"{part.name}: is the file that was {file.name}, so it keeps its songs"
            )
        describe(file, part.name, part.audio)
        file.seconds = round(part.span.duration, 3)
        files.append(file)
    night.files = files


def remove_file(store: Store, path: str) -> None:
    """Take a file out of the night, with its songs. The work on the other files stays.

    The file itself is not touched, and need not be there. The tracks follow at the next run.
    """
    night = store.recordings.get(NIGHT)
    if night is None or path not in (file.path for file in night.files):
        raise UserError("is no longer part of this night", Path(path).name)
    if any(is_data_dir(Path(source)) for source in store.sources):
        raise UserError("comes from a Kaldi data directory, so it cannot be taken out", path)
    spans = list(zip(night.files, night.file_spans, strict=True))
    for file, span in spans:
        restricted = intersect(store.corrections(night).restricted, [span])
        if file.path == path and restricted:
            store.restricted_files[file.content] = _shifted(restricted, -span.start)
    if not (kept := [(file, span) for file, span in spans if file.path != path]):
        _start_afresh(store, is_same_night=False)
        store.sources = {}
        (store.folder / INDEX).unlink(missing_ok=True)
        with store.publishing():  # An empty draft clears away a list that had no tracks.
            return

    options = store.sources[night.source]
    earlier_key = night_key(night, options, store.settings.voice_model)
    starts, seconds = {}, 0.0
    for _, span in kept:
        starts[span], seconds = seconds, round(seconds + span.duration, 1)
    move_files(store, night, starts)
    night.files, night.seconds = [file for file, _ in kept], seconds
    # Its folder may still hold the file, so the others become sources by themselves.
    options = replace(options, num_songs=None, num_singers=None)
    store.sources = {file.path: options for file in night.files}
    night.source = night.files[0].path
    night.doubts = [doubt for doubt in night.doubts if not doubt.startswith(f"{Path(path).name}: ")]
    if store.decisions != Decisions():  # As when a file is added, such a list is not regrouped.
        key = night_key(night, options, store.settings.voice_model)
        night.analysed = night.analysed.replace(earlier_key, key)
    refresh(store, night)


def _restrict_again(store: Store, night: Recording) -> None:
    """Whoever was forgotten stays so when a file that was taken out is added again."""
    for file, span in zip(night.files, night.file_spans, strict=True):
        if spans := store.restricted_files.get(file.content):
            corrections = store.corrections(night)
            restricted = union([*corrections.restricted, *_shifted(spans, span.start)])
            corrections = replace(corrections, restricted=tuple(restricted))
            store.decisions.set_corrections(NIGHT, corrections)


def _shifted(spans: Sequence[Span], seconds: float) -> list[Span]:
    return [Span(round(start + seconds, 3), round(end + seconds, 3)) for start, end in spans]


def take_fingerprints(store: Store, audio: Night) -> None:
    """Note how each file sounds, so that a converted copy is known too."""
    for file, part in zip(store.recordings[NIGHT].files, audio.parts, strict=True):
        file.fingerprint = file.fingerprint or fingerprint_of(replace(part.audio, muted=()))


def _note_fingerprints(night: Recording, audio: Night, energies: Frames) -> None:
    """Spare `take_fingerprints` a decode of each file that was heard whole."""
    for file, part in zip(night.files, audio.parts, strict=True):
        own = Span(part.span.start, part.span.start + part.seconds)
        # The last frames reach into the next file.
        frames = energies[to_frames(own, FRAME_SECONDS)][:-2]
        if len(frames) and not (file.fingerprint or part.audio.muted):
            file.fingerprint = packed_fingerprint(frames)


def _is_same_night(store: Store, audio: Night) -> bool:
    """Whether all the files that the project knows are among these."""
    known = {file.content for night in store.recordings.values() for file in night.files}
    return bool(known) and known <= {content_of(part.audio) for part in audio.parts} - {""}


def _start_afresh(store: Store, is_same_night: bool) -> None:
    """Forget the songs, since their list has been deleted or their only file has left."""
    if store.decisions != Decisions():
        store.set_aside()
    earlier = store.decisions.corrections(NIGHT)
    if not is_same_night:
        _move_tracks_away(store)
    night = store.recordings.pop(NIGHT, None)
    store.decisions, store.identities, store.saved = Decisions(), {}, {}
    if night and is_same_night and earlier.restricted:  # Whoever was forgotten stays so.
        items = tuple(item for item in earlier.items if item.kind is Kind.RESTRICTED)
        store.recordings[NIGHT] = Recording(NIGHT, NIGHT, night.files)
        kept = Corrections(items=items, restricted=earlier.restricted)
        store.decisions.set_corrections(NIGHT, kept)
    store.undoable, store.redoable = [], []
    store.columns.pop(TRACK_LIST, None)
    store.files.pop(TRACK_LIST, None)


def _move_tracks_away(store: Store) -> None:
    """Move another night's tracks, with their playlist and page, into a folder of their own.

    Their recording may be gone, and then they are the only copy of its songs.
    """
    home = store.folder.resolve()
    files = [path for path in _own_paths(store) if path.is_relative_to(home) and path.is_file()]
    if not any(file.suffix[1:] in CODECS for file in files):
        return
    places = (store.folder / f"tracks.old{number}" for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    (place / BOOKKEEPING).mkdir(parents=True)  # So that nobody takes them for recordings.
    for file in files:
        move(file, place / file.relative_to(home))
    # They are the person's from now on, even if they are moved back.
    note_written(store.folder, store.command, {})
    store.files, store.earlier_files = {}, []
    logger.info("The tracks of the earlier night have been moved to %s", place)
