"""A diarization's output folder, with every edit in it taken into its decisions."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import by_recording, choose, own_id
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.annotations.turns import TURNS
from pysnid.formats.files import digest, digest_of
from pysnid.formats.item_list import read_item_rows, version_of, write_item_list
from pysnid.formats.kaldi.utterances import Utterance
from pysnid.formats.rttm import names_file
from pysnid.formats.spreadsheet import restored
from pysnid.items.item import Item
from pysnid.store.baselines import item_list_at, own_files, own_item_lists, recording_of, reread
from pysnid.store.decisions import KnownRecording
from pysnid.store.edits import Intake
from pysnid.store.folders import DIARIZE, RECIPE_RESULTS, owner_of
from pysnid.store.item_edits import take_list, take_tier
from pysnid.store.items import items_of
from pysnid.store.output import ITEMS, TABLES, Output
from pysnid.store.recordings import describe, recognise, seconds_of
from pysnid.store.released import adopt_results
from pysnid.store.work import Work
from pysnid.timeline import Turn

_EARLIER = (
    "is an earlier result, so it changes nothing; "
    "to withdraw a correction, set its row's `checked` to no in turns.tsv"
)

logger = logging.getLogger(__name__)


class Results(Output):
    def __init__(self, folder: Path, command: str) -> None:
        super().__init__(folder, command)
        self._intake = Intake(self.decisions, self.news)
        self._stayed = set(self.decisions.taken)
        """The files that have been a person's since an earlier run read them."""
        if not self.is_new:
            self._take_files()
        elif owner_of(folder) == command:
            adopt_results(self, self._intake)
        else:
            return
        self._take_item_lists()

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        """The results in a folder, if that is what it holds."""
        owner = owner_of(folder)
        return cls(folder, owner) if owner and owner in (DIARIZE, RECIPE_RESULTS) else None

    @property
    def work(self) -> dict[str, Work]:
        return {id_: own.work for id_, own in self.decisions.recordings.items() if own.work}

    @property
    def is_applied(self) -> bool:
        """Whether the last run knew of all the work."""
        return not any(own.is_behind for own in self.decisions.recordings.values())

    @property
    def headings(self) -> list[str]:
        """Of the columns that a person added to a table of turns."""
        filled = (note.heading for work in self.work.values() for note in work.notes)
        return [*dict.fromkeys([*self.decisions.columns.get(TURNS, []), *filled])]

    def sheets(self) -> list[Sheet]:
        return [self.sheet(id_) for id_, own in self.decisions.recordings.items() if own.shown]

    def sheet(self, id_: str) -> Sheet:
        """The last result with any edits since. It supersedes the files that those came from."""
        own, taken = self.decisions.recordings[id_], self.decisions.taken.items()
        sources = {file.digest for name, file in taken if id_ in file.said and name not in TABLES}
        items = items_of(own) if own.lists or own.work.items else None
        version = version_of(items or (), own.work.items is not None)
        return own.work.as_sheet(
            self.folder, id_, own.file, own.corrected(), sorted(sources - {""}), items, version
        )

    def recognise(self, present: Mapping[str, Utterance]) -> None:
        recognise(self.decisions, present, self._listening_copy)

    def correct(
        self, present: Mapping[str, Utterance], given: Sequence[Sheet], source: Path
    ) -> None:
        """Take in corrections that are kept at `source`, for the recordings at hand."""
        names = {id_: each.name for id_, each in present.items()}
        known_ids = (recording_of(s, self.decisions) if s.record else None for s in given)
        given = [
            replace(s, recording=i or s.recording) for s, i in zip(given, known_ids, strict=True)
        ]
        files: dict[Path, dict[str, Sheet]] = defaultdict(dict)
        for id_, group in by_recording(given, names).items():
            known, audio = self.decisions.recordings[id_], present[id_].audio
            with suppress(UserError):  # A recording that cannot be read is reported with the rest.
                known.seconds = known.seconds or seconds_of(audio)
            describe(known, names[id_], audio, is_decided=True)
            # Edits to our own results add up. Any other file speaks for all of its recording.
            ours = [s for s in group if s.record and s.record.version in known.versions]
            others = [sheet for sheet in group if all(sheet is not own for own in ours)]
            for sheet in [*ours, choose(others, Sheet.work)] if others else ours:
                files[sheet.path][id_] = sheet
        for path in sorted(files, key=lambda path: _renames(files[path])):
            self._intake.take(str(path.resolve()), files[path])
        for path, sheets in files.items():
            self._take_tiers(str(path.resolve()), sheets)
        listed = item_list_at(source)
        if listed and listed.resolve() != (self.folder / ITEMS).resolve():
            take_list(self._intake, str(listed.resolve()), listed, has_stayed=True)
        if not any(work.turns or work.names or work.items for work in self.work.values()):
            logger.warning("no corrections found: change a turn, or mark it on the 'checked' tier")

    def remember(self, id_: str, turns: Sequence[Turn], seconds: float, outline: list[int]) -> None:
        """Note a result that is about to be published."""
        known = self.decisions.recordings[id_]
        known.outline, known.aliases = outline, None
        known.shown, known.applied, known.seconds = (
            known.remember(turns),
            known.work.digest,
            seconds,
        )

    def write_items(self, items: Mapping[str, Sequence[Item]], draft: Path) -> None:
        """Write items.csv, and note each recording's list as about to be published."""
        company, versions = digest_of(sorted(items))[:4], {}
        for id_, own in items.items():
            known = self.decisions.recordings[id_]
            version = known.remember_items(own, company)
            versions[id_] = f"{version}-{company}"
            if known.saves.get(ITEMS, ("",))[0] == version:  # Whatever that said has been undone.
                del known.saves[ITEMS]
        write_item_list(draft / ITEMS, items, self.decisions.columns.get(ITEMS, []), versions)

    def show_only(self, ids: Collection[str]) -> None:
        """The other recordings leave the results. Their decisions stay for their return."""
        for id_, known in self.decisions.recordings.items():
            known.shown = known.shown if id_ in ids else ""

    def _listening_copy(self, id_: str) -> Path | None:
        """The report's copy of a recording. Its folder is the id, or ends in a digest of that."""
        report, ending = self.folder / "report", hashlib.sha256(id_.encode()).hexdigest()[:8]
        copies = [*report.glob(f"*-{ending}/audio.mp3"), report / id_ / "audio.mp3"]
        return next(filter(os.path.isfile, copies), None)

    def _take_files(self) -> None:
        changed = {}
        for path in own_files(self.folder, self.decisions):
            content, names = digest(path), names_file(path)
            if self.is_edited(names.name) and not self.is_earlier(names.name):
                self.note_taken(names.name, digest(names))
            elif not self.is_edited(path.name):
                continue
            elif self.is_earlier(path.name):
                if path.name in self.decisions.files:
                    self.news.append(f"{path}: {_EARLIER}")
                continue
            changed[path] = content, self._by_recording(path)

        for path in sorted(changed, key=lambda path: _renames(changed[path][1])):
            content, sheets = changed[path]
            self._intake.take(path.name, sheets)
            self.note_taken(path.name, content)
        for path, (_, sheets) in changed.items():
            self._take_tiers(path.name, sheets)

    def _take_tiers(self, key: str, sheets: Mapping[str, Sheet]) -> None:
        for id_, sheet in sheets.items():
            take_tier(self._intake, id_, sheet, key, key in self._stayed)

    def _take_item_lists(self) -> None:
        known = self.decisions.recordings
        for path in own_item_lists(self.folder, self.decisions):
            if self.is_new or self.is_edited(path.name):
                content = digest(path)
                for row in read_item_rows(path) if self.is_new else ():
                    if id_ := row["recording"]:
                        known.setdefault(restored(id_, known), KnownRecording())
                take_list(self._intake, path.name, path, path.name in self._stayed)
                self.note_taken(path.name, content)
                self.decisions.files.setdefault(path.name, [])

    def _by_recording(self, path: Path) -> dict[str, Sheet]:
        sheets, is_ours = {}, path.name in self.decisions.files
        for sheet in reread(path, self.decisions, is_ours=is_ours):
            if id_ := recording_of(sheet, self.decisions):
                sheets[id_] = sheet
            elif is_ours:
                line = min(sheet.document.lines.values(), default=None)
                raise UserError(f"{own_id(sheet)} is none of this folder's recordings", path, line)
            else:
                logger.warning("%s: passed over, being about another recording", path)
        return sheets


def _renames(sheets: Mapping[str, Sheet]) -> bool:
    """Such a file goes last, so that its voice takes along what another has just said of it."""
    return any(sheet.roles.renamed for sheet in sheets.values())
