"""The order of work in one run of a project, for tapes and for a night. The folder must be held."""

from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from pysnid.diarization.result import Diarization
from pysnid.formats.audio.night import Night
from pysnid.project import files, night, sources, tracks, transfers
from pysnid.project.indexing import update_index
from pysnid.project.progress import Watch
from pysnid.project.workspace import Workspace
from pysnid.store.cast import Cast
from pysnid.store.checksums import take_checksums
from pysnid.store.decisions import RecordingId
from pysnid.store.folders import DECISIONS
from pysnid.store.migrations.unversioned import adopt_track_list
from pysnid.store.records import NIGHT, SourceOptions
from pysnid.store.store import TRACK_LIST
from pysnid.voice.speaker_network import noting_embedded


def run_tapes(
    workspace: Workspace, save: Callable[[], None], watch: Watch, waiting: Container[RecordingId]
) -> list[str]:
    """Analyse the tapes and write their results. Returns a message for each unreadable one."""
    store = workspace.store
    workspace.take_in()
    workspace.forget_methods()
    transfers.hand_over_labels(store)
    for recording in store.members():
        workspace.tapes.diarizer(recording)  # A bad setting is refused before it is saved.
    if store.recordings and (store.news or (store.folder / DECISIONS).exists()):
        save()
    failures = workspace.tapes.analyse(watch, waiting)
    if workspace.take_waiting_lists():
        failures = workspace.tapes.analyse(watch, waiting)
    publish_tapes(workspace, watch, waiting=waiting)
    return failures


def accept_tapes(workspace: Workspace, diarizations: Mapping[str, Diarization]) -> None:
    """Take what a recipe's jobs have found, by label, in place of an analysis of our own."""
    workspace.forget_methods()
    for recording in workspace.store.members():
        if recording.label in diarizations:
            workspace.tapes.accept(recording, diarizations[recording.label])
    if workspace.take_waiting_lists():
        workspace.relabel(workspace.store.listed())
    workspace.settle(Watch())


def publish_tapes(
    workspace: Workspace,
    watch: Watch,
    add_files: Callable[[Path], None] | None = None,
    waiting: Container[RecordingId] = (),
) -> None:
    """Link the tapes' singers, and write their files and the index of their voices."""
    store = workspace.store
    sources.forget_unread(store, waiting)
    if not store.recordings:
        return
    sources.take_fingerprints(store, workspace.present)
    take_checksums(store.listed())
    workspace.settle(watch)
    files.publish(workspace.tapes, workspace.linking, watch, add_files)
    update_index(workspace, watch.stage("Indexing"))
    if not store.settings.cache:
        workspace.methods.cache.prune([recording.label for recording in store.members()])


def open_night(workspace: Workspace, given: Sequence[str], options: Mapping[str, Any]) -> Night:
    """Scan the files that are given, or else those of the last run, and take in any edits."""
    store = workspace.store
    last = next(iter(store.sources.values()), SourceOptions())
    has_list = (store.folder / TRACK_LIST).exists()
    # Once a person has worked on the songs, the options that found them stay.
    is_decided = store.decisions.recordings or store.decisions.singers
    if given and not (has_list and (is_decided or store.is_edited(TRACK_LIST))):
        last = SourceOptions(order=last.order if has_list else ())
    audio = workspace.night_audio = night.scan_night(store, given, last, options)
    recording = store.recordings[NIGHT]
    if has_list and not (recording.hypothesis or recording.list_versions):
        adopt_track_list(store, recording)
    workspace.take_in()
    return audio


def run_night(workspace: Workspace, save: Callable[[], None], watch: Watch) -> None:
    """Find a night's songs and their singers, and cut the tracks."""
    store, audio = workspace.store, workspace.night_audio or open_night(workspace, (), {})
    workspace.take_in()
    workspace.forget_methods()
    if store.news:
        save()
    with noting_embedded() as embedded:
        night.listen(store, audio, workspace.methods, watch)
    night.take_fingerprints(store, audio)
    take_checksums(store.listed())
    workspace.take_waiting_lists()
    Cast(store).give_numbers()
    tracks.cut_tracks(store, audio, watch)
    save()
    update_index(workspace, night=audio, embedded=embedded)
