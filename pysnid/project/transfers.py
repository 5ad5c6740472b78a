"""Put a better transfer of a tape in the place of the one that a project has."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import some
from pysnid.formats.audio import Audio
from pysnid.formats.ids import distinct_ids
from pysnid.pipelines.alignment import MOST_SPEED_CHANGE, Alignment, align_transfers
from pysnid.project import sources
from pysnid.project.finding import Names, places_called
from pysnid.project.media import drop_copies
from pysnid.project.workspace import Workspace
from pysnid.report.media import listening_copy, media_folder
from pysnid.store.decisions import RecordingId
from pysnid.store.edits.transfers import carry_over
from pysnid.store.fingerprints import Fingerprint
from pysnid.store.folders import remove
from pysnid.store.recognition import content_of, describe, fingerprint_of, unpack
from pysnid.store.records import Recording, SourceOptions
from pysnid.store.sources import open_sources
from pysnid.store.store import Store

_WORTH_A_WARNING = 20.0
"""Seconds. A shorter part that was not found lies close enough to those that were."""
_SUFFIX = "_[0-9a-f]{6}"
"""What `distinct_ids` adds to a label that is taken."""

logger = logging.getLogger(__name__)


def replace_recording(
    workspace: Workspace, name: str, path: Path, channel: int | None
) -> RecordingId:
    """Align the file at `path` with the recording called `name`, and carry everything over."""
    store = workspace.store
    if path.is_dir():
        raise UserError("is a folder; give the one audio file that replaces the recording", path)
    (clip,) = open_sources([path], channel, references=False).utterances.values()
    content = content_of(clip.audio)
    known = (each for each in store.recordings.values() if each.files[0].content == content)
    new = next((each for each in known if each.files[0].channel == channel), None)
    old = _find(store, name, new)
    if new is old:
        store.news.append(f"{path}: is the recording {old.label} already, so nothing is replaced")
        return old.id
    if new and new in store.members() and _has_own_work(store, new):
        raise UserError(
            f"has corrections of its own as {new.label}, which those of {old.label} would "
            f"overwrite; to give them up, first run `pysnid remove {store.folder} {new.label}`",
            path,
        )
    reference = _old_sound(store, old)
    alignment = align_transfers(reference, clip.audio)
    if not alignment.is_same_tape:
        raise UserError(
            f"does not match {old.label}: only {alignment.matched:.0%} of that recording was found "
            f"in it, at speeds within {MOST_SPEED_CHANGE:.0%}. Check the id and the channel, or "
            "leave out --replaces to add it as another recording",
            path,
        )
    if isinstance(reference, Audio) and not old.files[0].fingerprint:
        old.files[0].fingerprint = fingerprint_of(reference)  # The listening copy is about to go.

    is_arriving = new not in store.members()
    if new is None:
        new = sources.new_recording(store, clip.id)
        describe(new.files[0], clip.name, clip.audio)
    lost = carry_over(store, old, new, alignment.times)
    options = store.sources.get(old.source, SourceOptions())
    # The regions of singing are in a file that has the old times.
    options = replace(options, channel=channel, regions="", reco2num_spk="")
    options = replace(options, num_singers=old.count or options.num_singers)
    workspace.forget_methods()
    workspace.present.update(sources.scan(store, {str(path): options}))
    if is_arriving and _has_same_name(old, new):
        _stand_by(store, new, old.label)
    if store.corrections(new).restricted:
        drop_copies(store, [new])  # An earlier run may have heard all of it.
    _report(store, old, path, alignment, isinstance(reference, Fingerprint))
    if lost:
        logger.warning(
            "%s: lacks a part of the tape, so these corrections are not carried over to it: %s",
            path,
            some(lost),
        )
    return new.id


def stays_out(store: Store, id_: RecordingId) -> bool:
    """Whether another transfer is in a recording's place. If so, say how to have it back."""
    recording, members = store.recordings[id_], store.members()
    for successor in store.transfers_after(recording):
        if successor in members:
            logger.warning(
                "%s: stays out of the project, because %s has replaced it. To have it back, undo "
                "the replacement, or give it with --replaces %s",
                *(recording.files[0].path, successor.files[0].path, successor.label),
            )
            return True
    return False


def hand_over_labels(store: Store) -> None:
    """Of two transfers whose files have one name, give the tape's label to that in the results.

    The other has the same label with a suffix, so an undo makes them change back.
    """
    for recording in store.recordings.values():
        for successor in store.transfers_after(recording)[-1:]:
            is_standing_by = re.fullmatch(f"{re.escape(recording.label)}{_SUFFIX}", successor.label)
            if is_standing_by and _has_same_name(recording, successor):
                # What the report has under that label is the other transfer's sound.
                remove(media_folder(store.folder, recording.label))
                for each, label in ((recording, successor.label), (successor, recording.label)):
                    each.former_labels = list(dict.fromkeys([*each.former_labels, each.label]))
                    each.label = label


def _has_own_work(store: Store, recording: Recording) -> bool:
    """Restricted time is no reason to refuse, since replacing keeps it."""
    return bool(replace(store.corrections(recording), restricted=()))


def _has_same_name(one: Recording, other: Recording) -> bool:
    return PurePosixPath(one.name).stem == PurePosixPath(other.name).stem


def _stand_by(store: Store, recording: Recording, label: str) -> None:
    """Give a new transfer the tape's label with a suffix, and not one that shows its folder."""
    taken = [each.label for each in store.recordings.values() if each is not recording]
    (recording.label,) = distinct_ids([recording.id], lambda _: label, taken).values()


def _find(store: Store, name: str, new: Recording | None) -> Recording:
    """Find the recording to replace. It may have left the results because its file has gone.

    If a run has met the `new` file already, that may have taken the old one's label and path.
    """
    members = store.members()
    others = [each for each in store.recordings.values() if each is not new]
    for recordings in ([each for each in members if each is not new], others, members):
        places = places_called(name, list(map(Names.of, recordings)))
        fitting = [recordings[place] for place in places]
        latest = ([each, *store.transfers_after(each)][-1] for each in fitting)
        fitting = list({each.id: each for each in latest}.values())
        if len(fitting) > 1:
            labels = some([recording.label for recording in fitting])
            raise UserError(f"{name!r} fits several recordings; give one of {labels}", store.folder)
        if fitting:
            return fitting[0]
    labels = some([recording.label for recording in members])
    remedy = f"give one of {labels}" if members else "give the folder of its results as --out"
    raise UserError(f"has no recording {name!r} to replace; {remedy}", store.folder)


def _old_sound(store: Store, recording: Recording) -> Audio | Fingerprint:
    """Find the best that is left of a recording: its audio, its listening copy or a fingerprint."""
    with suppress(UserError):
        return sources.audio_of(store, recording)
    copy = listening_copy(media_folder(store.folder, recording.label))
    with suppress(UserError):
        if abs(Audio(copy).duration() - (recording.seconds or 0.0)) < 1:
            return Audio(copy)
    if recording.files[0].fingerprint:
        return Fingerprint(**unpack(recording.files[0].fingerprint))
    raise UserError(
        "is gone, as is its listening copy in the report, so there is nothing to align with; "
        "put either back, or leave out --replaces",
        recording.files[0].path,
    )


def _report(
    store: Store, old: Recording, path: Path, alignment: Alignment, is_by_fingerprint: bool
) -> None:
    times, seconds = alignment.times, old.seconds or 0.0
    middle = seconds / 2
    change = f"{abs(alignment.speed - 1):.1%} {'faster' if alignment.speed > 1 else 'slower'}"
    store.news.append(
        f"{path}: takes the place of {old.name}, with its titles, names, notes and corrections. "
        f"It plays {change}, and what was at {middle:.1f} s is now at {times.time(middle):.1f} s"
    )
    if is_by_fingerprint:
        logger.warning(
            "%s: was aligned with only a fingerprint of the old audio, which cannot show a drift "
            "in speed; listen to an item near each end",
            path,
        )
    for span in alignment.unmatched:
        if span.duration >= _WORTH_A_WARNING:
            message = "%s: the old transfer's sound from %.0f to %.0f s was not found; listen there"
            logger.warning(message, path, *span)
