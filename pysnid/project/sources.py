"""Scan a project's sources: find new recordings, know moved ones, and name those that left."""

import logging
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pysnid.errors import UserError
from pysnid.formats.annotations.collect import current_sheets, timelines_of
from pysnid.formats.audio import Audio
from pysnid.formats.ids import distinct_ids
from pysnid.formats.kaldi.datadir import DataDir, Utterance, is_data_dir
from pysnid.formats.kaldi.tables import read_entries
from pysnid.pipelines.features import segments_of
from pysnid.project.namesakes import ids_with_folders, is_id_of
from pysnid.report.media import listening_copy, media_folder
from pysnid.store.annotations import read_sheets
from pysnid.store.cast import Cast
from pysnid.store.folders import check_inputs, moved_along
from pysnid.store.recognition import content_of, describe, fingerprint_of, pair_files, seconds_of
from pysnid.store.records import AudioFile, Recording, SourceOptions
from pysnid.store.sources import NoAudioError, open_sources
from pysnid.store.store import Store
from pysnid.timeline import Span, sung, union

logger = logging.getLogger(__name__)


class Found(NamedTuple):
    """One recording in a source."""

    source: str
    clip: Utterance
    segments: list[Span] | None
    key: str
    """Its id, if the source is a data directory."""


def scan(
    store: Store, given: Mapping[str, SourceOptions], keep_missing: bool = False
) -> dict[str, Audio]:
    """Look through these sources, and return the audio of each recording in them, by its id.

    A source that the project has, and that cannot be reached, keeps its recordings. With
    `keep_missing`, so does one that has lost only some of their files.
    """
    found: dict[object, Found] = {}
    scanned = []
    for source, options in given.items():
        try:
            data = open_sources([Path(source)], options.channel, references=False)
        except UserError as error:
            if not _is_away(store, source, error):
                raise
            message = (
                "%s: cannot be reached, so its recordings stay as they were. "
                "If it is on another disk, plug that in"
            )
            own = (each for each in store.recordings.values() if each.source == source)
            if not all(map(store.transfers_after, own)):
                logger.warning(message, source)
            continue
        scanned.append(source)
        store.sources.pop(source, None)
        store.sources[source] = options
        for one in _recordings_in(source, data):
            found[one.key and source, one.key, one.clip.audio] = one
    present = list(found.values())
    places = (each.clip.audio.location for each in present)
    check_inputs(store.folder, (place for place in places if isinstance(place, Path)))

    recordings = _recognise(store, present, scanned, keep_missing)
    # Sources that were given together share their files of counts and regions.
    sharing = defaultdict(list)
    for recording in recordings:
        options = store.sources[recording.source]
        sharing[options.reco2num_spk, options.regions, options.tier].append(recording)
    for (counts, regions, tier), group in sharing.items():
        _read_hints(group, counts, regions, tier)
    used = {recording.source for recording in store.recordings.values()}
    store.sources = {source: options for source, options in store.sources.items() if source in used}
    return {each.id: one.clip.audio for each, one in zip(recordings, present, strict=True)}


def forget_unread(store: Store, waiting: Container[str] = ()) -> None:
    """A file that has never been read is no part of the project. A scan finds it again."""
    for recording in list(store.recordings.values()):
        if not (recording.hypothesis or store.corrections(recording) or recording.id in waiting):
            del store.recordings[recording.id]
    used = {recording.source for recording in store.recordings.values()}
    store.sources = {source: options for source, options in store.sources.items() if source in used}


def follow_moves(store: Store) -> None:
    """Find the sources that have moved together with the project's folder."""
    old_home, store.settings.home = store.settings.home, str(store.folder.absolute())
    if old_home in ("", store.settings.home):
        return

    def moved(text: str) -> str:
        if not text or os.path.exists(text) or not os.path.isabs(text):  # noqa: PTH110, PTH117
            return text
        path = moved_along(Path(text), old_home, store.folder)
        return str(path) if os.path.exists(path) else text  # noqa: PTH110

    settings = store.settings
    settings.singers, settings.cache = moved(settings.singers), moved(settings.cache)
    store.sources = {moved(source): options for source, options in store.sources.items()}
    for recording in store.recordings.values():
        recording.source = moved(recording.source)
        for file in recording.files:
            file.path = moved(file.path)


def audio_of(store: Store, recording: Recording) -> Audio:
    """Find a recording's audio again without a scan. It is refused if it has changed."""
    file, source = recording.files[0], Path(recording.source)
    audio = Audio(Path(file.path), file.channel)
    if file.key and is_data_dir(source):
        channel = store.sources.get(recording.source, SourceOptions()).channel
        clips = open_sources([source], channel, references=False).whole_recordings().utterances
        audio = clips[file.key].audio if file.key in clips else audio
    if str(audio.location) != file.path or content_of(audio) != file.content:
        problem = "is not there, or has changed; put it back, or add it to the project again"
        raise UserError(problem, file.path)
    return audio


def take_fingerprints(store: Store, present: Mapping[str, Audio]) -> None:
    """Note how each recording sounds that a person has corrected, so that a copy is known too."""
    for id_ in store.decisions.recordings:
        recording = store.recordings[id_]
        if recording.source and not recording.files[0].fingerprint:
            with suppress(UserError):  # One that cannot be read is reported with the rest.
                audio = present.get(id_) or audio_of(store, recording)
                recording.files[0].fingerprint = fingerprint_of(audio)


def measure(recordings: Iterable[Recording], present: Mapping[str, Audio]) -> None:
    """Note the length of each that has had no analysis, against which corrections are checked."""
    for recording in recordings:
        if recording.seconds is None and recording.id in present:
            with suppress(UserError):
                recording.seconds = seconds_of(present[recording.id])


def read_counts(path: Path, labels: Iterable[str]) -> dict[str, int]:
    """Read a reco2num_spk."""
    entries = read_entries(path)
    for value, line in entries.values():
        if not (value.isdecimal() and len(value) < 7 and int(value) > 0):
            raise UserError(f"expected a number of singers, not {value[:40]!r}", path, line)
    if entries.keys().isdisjoint(labels):
        raise UserError(
            "has the id of none of these recordings; start each line with a recording's id, as "
            "rttm shows it",
            path,
        )
    return {label: int(entry.value) for label, entry in entries.items()}


def read_regions(path: Path, tier: str | None, names: Mapping[str, str]) -> dict[str, list[Span]]:
    """Read where there is singing in each recording, given their file names by label."""
    turns = timelines_of(current_sheets(read_sheets(path, tier, list(names.values())), names))
    if absent := sorted(names.keys() - turns.keys()):
        logger.warning(
            "%s: gives no singing in %s, so no singer is looked for there",
            path,
            ", ".join(absent[:10]),
        )
    return {label: union(turn.span for turn in sung(turns.get(label, []))) for label in names}


def _is_away(store: Store, source: str, error: UserError) -> bool:
    """An unplugged disk leaves no folder, or one without audio."""
    is_known = any(recording.source == source for recording in store.recordings.values())
    return is_known and (isinstance(error, NoAudioError) or not Path(source).exists())


def _recordings_in(source: str, data: DataDir) -> list[Found]:
    has_keys = is_data_dir(Path(source))
    segments, recordings = segments_of(data), []
    for id_, clip in data.whole_recordings().utterances.items():
        is_whole = segments[id_] == [Span(0.0, float("inf"))]
        recordings.append(Found(source, clip, None if is_whole else segments[id_], id_ * has_keys))
    return recordings


def _recognise(
    store: Store, present: Sequence[Found], scanned: Sequence[str], keep_missing: bool
) -> list[Recording]:
    """Give each present recording its record. Those of the scanned sources that get none leave."""

    def is_scanned(recording: Recording) -> bool:
        path = Path(recording.files[0].path)
        return recording.source in scanned or any(map(path.is_relative_to, scanned))

    # Where several records fit one file, that with a person's work has the first claim.
    known = sorted(
        store.recordings.values(), key=lambda r: (not store.corrections(r), not r.source)
    )
    expected = [recording for recording in known if recording.source and is_scanned(recording)]
    _fingerprint_lost_files(store, expected, present)
    pairs = pair_files([each.files[0] for each in known], [each.clip for each in present])
    paired = {known[old].id for old in pairs.values()}
    paths = {str(each.clip.audio.location) for each in present}
    leaving = [recording for recording in expected if recording.id not in paired]
    if keep_missing:
        leaving = [each for each in leaving if each.files[0].path in paths or not each.hypothesis]
    _leave(store, leaving, paths)

    files = {
        n: Path(str(each.clip.audio.location)) for n, each in enumerate(present) if not each.key
    }
    elsewhere = (Path(each.files[0].path) for each in store.members() if each.id not in paired)
    folder_ids = ids_with_folders(files, elsewhere)

    recordings, wanted = [], {}
    for place, found in enumerate(present):
        is_new = place not in pairs
        label = folder_ids.get(place, found.clip.id)
        recording = new_recording(store, label) if is_new else known[pairs[place]]
        file, path = recording.files[0], str(found.clip.audio.location)
        # A file keeps its label when others are added, and gets another only if it is renamed.
        is_renamed = file.name != found.clip.name and file.path != path
        if is_new or is_renamed or not recording.source or (found.key and file.key != found.key):
            still_fits = place in files and is_id_of(recording.label, files[place])
            wanted[recording.id] = recording.label if still_fits else label
        if is_renamed and not is_new and store.corrections(recording):
            store.news.append(
                f"{found.clip.name}: is the file that was {file.name}, so it keeps its corrections"
            )
        with suppress(UserError):  # Its analysis reports that it cannot be read.
            describe(file, found.clip.name, found.clip.audio)
        recording.source, recording.segments, file.key = found.source, found.segments, found.key
        recordings.append(recording)
    _relabel(store, wanted)
    return recordings


def _fingerprint_lost_files(
    store: Store, recordings: Sequence[Recording], present: Sequence[Found]
) -> None:
    """A file may change or go before the first run after its first edit. The report has a copy."""
    cast, contents = Cast(store), None
    for recording in recordings:
        file, copy = recording.files[0], listening_copy(media_folder(store.folder, recording.label))
        if file.fingerprint or not file.content:
            continue
        has_work = store.corrections(recording) or any(map(cast.name, cast.singers_in(recording)))
        if has_work and content_of(Audio(Path(file.path))) != file.content and copy.is_file():
            contents = contents or {content_of(each.clip.audio) for each in present}
            if file.content not in contents:
                with suppress(UserError):
                    file.fingerprint = fingerprint_of(Audio(copy))


def _leave(store: Store, recordings: Sequence[Recording], paths: set[str]) -> None:
    gone = []
    for recording in recordings:
        if store.transfers_after(recording):
            continue  # It is out of the results already, and an undo must find it as it was.
        recording.source = ""
        if recording.files[0].path not in paths:
            gone += [] if store.corrections(recording).is_removed else [recording.name]
        elif store.corrections(recording):
            logger.warning(
                "%s: is not the recording that was corrected under this name, or not the same "
                "channel of it; those corrections are kept until you give that one again",
                recording.name,
            )
    if gone:
        store.news.append(
            "These recordings are no longer in their source, so they leave the results. Your "
            f"corrections are kept in case they return: {', '.join(gone)}"
        )


def new_recording(store: Store, label: str) -> Recording:
    id_, number = label, 1
    while id_ in store.recordings:
        number += 1
        id_ = f"{label}_{number}"
    store.recordings[id_] = Recording(id_, "", [AudioFile()])
    return store.recordings[id_]


def _relabel(store: Store, wanted: Mapping[str, str]) -> None:
    """Give recordings the labels that they want, unless another in the project has them."""
    if not wanted:
        return
    others = [recording for recording in store.recordings.values() if recording.id not in wanted]
    taken = [recording.label for recording in others if recording.source]
    labels = distinct_ids(wanted, wanted.__getitem__, taken)
    in_use = {label.casefold() for label in labels.values()}
    displaced = {each.id: each.label for each in others if each.label.casefold() in in_use}
    taken = [*(recording.label for recording in others), *labels.values()]
    labels |= distinct_ids(displaced, displaced.__getitem__, taken)
    for id_, label in labels.items():
        recording = store.recordings[id_]
        if recording.label not in ("", label):
            recording.former_labels = list(
                dict.fromkeys([*recording.former_labels, recording.label])
            )
        recording.label = label


def _read_hints(recordings: Sequence[Recording], counts: str, regions: str, tier: str) -> None:
    names = {recording.label: recording.name for recording in recordings}
    numbers = read_counts(Path(counts), names) if counts else {}
    singing = read_regions(Path(regions), tier or None, names) if regions else {}
    for recording in recordings:
        recording.count = numbers.get(recording.label)
        recording.regions = singing.get(recording.label)
