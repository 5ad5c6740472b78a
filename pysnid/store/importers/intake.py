"""Find the files that people have edited, and apply what each says as one step of the history."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.item_tier import items_on
from pysnid.formats.annotations.matching import by_recording, choose, own_id
from pysnid.formats.annotations.reading import format_named, is_item_list
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.annotations.turns import TURNS
from pysnid.formats.item_list import SINGER_COLUMNS, parse_version
from pysnid.formats.kaldi.datadir import is_data_dir
from pysnid.formats.recording_list import is_recording_list
from pysnid.formats.rttm import names_file
from pysnid.formats.track_list import has_catalogue_columns
from pysnid.store import schema
from pysnid.store.cast import Cast
from pysnid.store.edits.apply import Editor
from pysnid.store.folders import owner_of
from pysnid.store.history import in_words, record_step
from pysnid.store.importers import facts, singers
from pysnid.store.importers.baselines import (
    bears_our_mark,
    is_stamped,
    own_files,
    own_item_lists,
    recording_of,
    reread,
)
from pysnid.store.importers.items import ListChange, RowEdit, item_edits
from pysnid.store.importers.lists import SavedList, changes_in, read_lists
from pysnid.store.importers.stale import carried, is_for_earlier_transfer, names_forgotten_person
from pysnid.store.importers.turns import (
    STATEMENT,
    Statement,
    check_times,
    free_heading,
    turn_edits,
)
from pysnid.store.records import Recording, SavedFile
from pysnid.store.results import remember_turns
from pysnid.store.store import (
    BEFORE_FORGETTING,
    ITEMS,
    OLDER_COPY,
    SINGERS,
    TRACK_LIST,
    Store,
    file_digest,
)
from pysnid.timeline import Span, Turn, crop, intersect, sung, union

_ON_A_TIER = frozenset({"start", "end", "kind", "singer", "title"})

logger = logging.getLogger(__name__)


class Intake:
    """One run's taking in of edits. Two files may not change one segment in different ways.

    A list of items can be read only against a result. So for a recording that has none yet, the
    file stays unread, and `is_waiting` says to take it again after the analysis.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._added: dict[str, list[tuple[Path, set[Turn]]]] = defaultdict(list)
        self._stayed = {key for key, file in store.saved.items() if file.digest}
        """The files that have been a person's since an earlier run read them."""
        self.is_waiting = False

    def take_folder(self) -> None:
        """Take in the edits to the files in the project's folder."""
        store = self._store
        if not store.folder.is_dir():
            return
        if store.is_night:
            if store.is_edited(TRACK_LIST):
                self.take_list(TRACK_LIST, store.folder / TRACK_LIST)
            return
        for path in own_files(store):
            names = names_file(path).name
            if store.is_edited(names) and not store.is_earlier(names):
                store.saved[names] = SavedFile(store.digest_of_file(names))
            elif not store.is_edited(path.name):
                continue
            elif store.is_earlier(path.name):
                if path.name in store.files:
                    store.news.append(OLDER_COPY % path)
                continue
            content = file_digest(path)
            self.take_sheets(path.name, path, self._by_recording(path), content)
        # A name for a whole singer comes before one for an item, or it would replace that one.
        if store.is_edited(SINGERS) and singers.numbered_singers(store):
            self.take_singers(SINGERS, store.folder / SINGERS)
        if store.settings.singer_list:
            key = store.settings.singer_list
            copy = Path(os.path.normpath(store.folder / key))
            if file_digest(copy) not in ("", store.saved.get(key, SavedFile()).digest):
                self.take_singers(key, copy)
        for path in own_item_lists(store):
            if store.is_edited(path.name):
                self.take_list(path.name, path)
                store.files.setdefault(path.name, [])
        for path in sorted(store.folder.glob("recordings*.csv")):
            is_written = path.name in store.files or (is_stamped(path) and store.recordings)
            if is_written and store.is_edited(path.name) and is_recording_list(path):
                self.take_facts(path.name, path)

    def take_corrections(self, given: Sequence[Sheet], source: Path) -> None:
        """Take in corrections that are kept at `source`, outside the project's own files."""
        store = self._store
        members = {recording.label: recording for recording in store.members()}
        labelled = []
        for sheet in given:
            known = recording_of(sheet, store) if sheet.record else None
            if known and is_for_earlier_transfer(store, known, sheet.path):
                continue
            labelled.append(replace(sheet, recording=known.label) if known else sheet)
        files: dict[Path, dict[str, Sheet]] = defaultdict(dict)
        names = {label: recording.name for label, recording in members.items()}
        for label, group in by_recording(labelled, names).items():
            # Edits to our own results add up. Any other file speaks for all of its recording.
            ours = [sheet for sheet in group if _version(sheet) in members[label].turn_versions]
            others = [sheet for sheet in group if all(sheet is not other for other in ours)]
            for sheet in [*ours, choose(others, Sheet.work)] if others else ours:
                files[sheet.path][members[label].id] = sheet
        for path, sheets in files.items():
            if not names_forgotten_person(store, path):
                self.take_sheets(str(path.resolve()), path, sheets, file_digest(path))
        for listed in item_lists_at(source):
            is_own = listed.resolve() == (store.folder / ITEMS).resolve()
            if not (is_own or names_forgotten_person(store, listed)):
                self._stayed.add(str(listed.resolve()))
                self.take_list(str(listed.resolve()), listed)

    def adopt_sheets(self, path: Path, sheets: Mapping[str, Sheet], is_superseded: bool) -> None:
        """Take in all the work in a file from before the folder had its decisions."""
        if not is_superseded:
            self.take_sheets(path.name, path, sheets, file_digest(path), is_all_new=True)
            return
        file = self._store.saved[path.name] = SavedFile(file_digest(path))
        for id_, sheet in sheets.items():
            blob = self._store.put(STATEMENT, Statement.of(sheet, math.inf))
            file.turns[id_] = _version(sheet), blob

    def take_sheets(
        self,
        key: str,
        path: Path,
        sheets: Mapping[str, Sheet],
        content: str,
        is_all_new: bool = False,
    ) -> None:
        """Take in one file of turns.

        Parameters
        ----------
        key
            The file's name or, if it lies elsewhere, its whole path.
        sheets
            By the id of their recording.
        content
            The file's digest from before it was read.
        is_all_new
            Whether even what we once wrote there as checked is news to the project.
        """
        store = self._store
        file = store.saved.setdefault(key, SavedFile())
        is_inside, is_seen, is_waiting = key == path.name, content == file.digest != "", False
        with self.step(path) as editor:
            for id_, sheet in sheets.items():
                recording = store.recordings[id_]
                if _version(sheet) in store.erased_versions:
                    logger.warning(BEFORE_FORGETTING, path, recording.label)
                    continue
                if is_for_earlier_transfer(store, recording, path, _version(sheet)):
                    continue
                # Which version an unchanged file is most like may have changed, but it has not.
                if is_seen and id_ in file.turns and _version(sheet) and not is_inside:
                    continue
                self._take_turns(editor, file, recording, sheet, is_inside, is_all_new)
                if sheet.roles.items is None:
                    continue
                saved = _list_on_tier(recording, sheet)
                if store.has_items(recording):
                    has_stayed = key in self._stayed
                    for change in changes_in(store, recording, saved, key, path, has_stayed):
                        self.apply(editor, item_edits(store, [change]), path)
                else:
                    is_waiting = self.is_waiting = True
        file.digest = "" if is_waiting else content

    def take_list(self, key: str, path: Path) -> None:
        """Take in a list of items or tracks."""
        store, content = self._store, file_digest(path)
        if not any(map(store.has_items, store.members())):
            self.is_waiting = True
            return
        is_waiting = False
        with self.step(path) as editor:
            changes: list[ListChange] = []
            for recording, saved in read_lists(store, key, path):
                if not saved.version and is_for_earlier_transfer(store, recording, path):
                    continue
                if store.has_items(recording):
                    found = changes_in(store, recording, saved, key, path, key in self._stayed)
                    changes += [carried(store, change) for change in found]
                elif recording.source:
                    is_waiting = self.is_waiting = True
            self.apply(editor, item_edits(store, changes), path)
        store.saved.setdefault(key, SavedFile()).digest = "" if is_waiting else content

    def take_facts(self, key: str, path: Path) -> None:
        """Take in recordings.csv, or a person's own table of facts about recordings."""
        store, content = self._store, file_digest(path)
        with self.step(path) as editor:
            self.apply(editor, facts.fact_edits(store, key, path), path)
        store.saved.setdefault(key, SavedFile()).digest = content

    def take_singers(self, key: str, path: Path) -> None:
        store, content = self._store, file_digest(path)
        rows = singers.read_singer_rows(store, path)
        parsed = singers.parse_singers(store, rows)
        after = {singer: typed for singer, (typed, _) in parsed.items()}
        version = next(filter(None, (parse_version(row)[0] for row in rows)), "")
        file = store.saved.setdefault(key, SavedFile())

        cast = Cast(store)
        written = store.get(singers.SINGER_LIST, store.singer_versions.get(version, ""))
        if written is None:  # It does not say which list it was made from, so take the latest.
            latest = next(reversed(store.singer_versions.values()), "")
            shown = {singer: singers.singer_row(store, cast, singer) for singer in after}
            written = shown | (store.get(singers.SINGER_LIST, latest) or {})
        last_version, last_blob = file.rows.get("", ("", ""))
        last_save = (
            store.get(singers.SINGER_LIST, last_blob) if last_version == version != "" else None
        )
        candidates = [written] if last_save is None else [written | last_save, written]
        before = min(candidates, key=lambda listed: singers.count_changes(listed, after))
        with self.step(path) as editor:
            self.apply(editor, singers.singer_edits(store, before, parsed), path)
        if singers.count_changes(before, after):
            file.rows[""] = version, store.put(singers.SINGER_LIST, after)
        if before is not candidates[0]:
            store.news.append(OLDER_COPY % path)
        if rows:
            store.columns[SINGERS] = list(rows[0].added(SINGER_COLUMNS))
        file.digest = content

    @contextmanager
    def step(self, path: Path) -> Iterator[Editor]:
        """Make one step of the history from all the edits that a file leads to."""
        store, editor = self._store, Editor(self._store)
        before = store.decisions.copy()
        yield editor
        for id_, corrections in store.decisions.recordings.items():
            if corrections.turns is not before.corrections(id_).turns:
                added = set(corrections.turns) - set(before.corrections(id_).turns)
                self._refuse_rivals(store.recordings[id_], path, added)
        record_step(
            store, before, f"{in_words(editor.words) or 'changing the layout'}, from {path.name}"
        )
        if editor.words:
            store.news.append(f"{path}: took in your edits: {in_words(editor.words)}")

    def apply(self, editor: Editor, edits: Iterable[RowEdit], path: Path) -> None:
        for edit, line in edits:
            try:
                editor.apply(edit)
            except UserError as error:
                raise UserError(str(error), path, line) from None

    def _take_turns(
        self,
        editor: Editor,
        file: SavedFile,
        recording: Recording,
        sheet: Sheet,
        is_inside: bool,
        is_all_new: bool,
    ) -> None:
        store, version = self._store, _version(sheet)
        seconds = math.inf if recording.seconds is None else recording.seconds
        check_times(sheet, seconds, recording.name)
        after = Statement.of(sheet, seconds)
        written = store.get(schema.TURNS, recording.turn_versions.get(version, ""))
        if written is None and is_inside and sheet.record and not sheet.document.record:
            written = sheet.record.turns  # Each row of turns.tsv says what we wrote in it.

        last_version, last_blob = file.turns.get(recording.id, (None, ""))
        before = store.get(STATEMENT, last_blob) if last_version == version else None
        if is_all_new:
            before, written = Statement(), None
        elif before is None:
            # What another folder wrote as checked is news here.
            start = Statement() if written is None else Statement.as_written(sheet, seconds)
            before = self._less_copied(recording, version, start, after)
        if after != before or sheet.path.name != TURNS:
            file.turns[recording.id] = version, store.put(STATEMENT, after)
        edits = turn_edits(store, recording, sheet, before, after, written)
        self.apply(editor, (RowEdit(edit, None) for edit in edits), sheet.path)
        if sheet.path.name == "rttm" and sheet.record and sheet.is_edited:
            remember_turns(store, recording, sheet.turns)  # An open editor may save it again.
        self._note_columns(sheet)

    def _less_copied(
        self, recording: Recording, version: str, before: Statement, after: Statement
    ) -> Statement:
        """A copy repeats what its original said, which later decisions may have overruled."""
        for file in self._store.saved.values():
            origin, blob = file.turns.get(recording.id, (None, ""))
            if origin != version or (said := self._store.get(STATEMENT, blob)) is None:
                continue
            if said == after:
                return after
            if version and said.turns <= after.turns:
                before = replace(
                    before,
                    turns=before.turns | said.turns,
                    names={**before.names, **dict(said.names.items() & after.names.items())},
                    tiers={**before.tiers, **said.tiers},
                    voices=before.voices | said.voices,
                    accompaniment=said.accompaniment & after.accompaniment,
                )
        return before

    def _refuse_rivals(self, recording: Recording, path: Path, added: set[Turn]) -> None:
        cast = Cast(self._store)

        def singing(turns: set[Turn], span: Span) -> dict[object, list[Span]]:
            spans = defaultdict(list)
            for turn in crop(sung(turns), [span]):
                spans[cast.head(turn.singer) if turn.singer else turn.label].append(turn.span)
            return {who: union(own_spans) for who, own_spans in spans.items()}

        for other, theirs in self._added[recording.id]:
            for span in intersect((turn.span for turn in added), (turn.span for turn in theirs)):
                if other != path and singing(added, span) != singing(theirs, span):
                    raise UserError(
                        f"changes {recording.label} at {span.start:.1f} s in another way than "
                        f"{other} does; make the two files agree there, or take the edit out of "
                        "one of them",
                        path,
                    )
        self._added[recording.id].append((path, added))

    def _note_columns(self, sheet: Sheet) -> None:
        """A column goes when it is empty and the table has been saved without it."""
        columns = self._store.columns
        typed = [free_heading(note.heading) for note in sheet.document.notes]
        listed = [] if sheet.path.name == TURNS else columns.get(TURNS, [])
        columns[TURNS] = list(dict.fromkeys([*listed, *typed]))
        if not columns[TURNS]:
            del columns[TURNS]

    def _by_recording(self, path: Path) -> dict[str, Sheet]:
        sheets, is_ours = {}, path.name in self._store.files
        for sheet in reread(path, self._store, is_ours=is_ours):
            if recording := recording_of(sheet, self._store):
                sheets[recording.id] = sheet
            elif is_ours:
                line = min(sheet.document.lines.values(), default=None)
                raise UserError(
                    f"{own_id(sheet)} is none of this folder's recordings; correct the "
                    "recording's id, or move this file out of the folder",
                    path,
                    line,
                )
            else:
                logger.warning("%s: is skipped, because it is about another recording", path)
        return sheets


def has_edited_files(store: Store) -> bool:
    """Whether any file of ours has been saved with changes that are not taken in yet."""
    return any(store.is_edited(name) and not store.is_earlier(name) for name in _editable(store))


def _editable(store: Store) -> list[str]:
    if store.is_night:
        return [TRACK_LIST]
    return [name for name in store.files if format_named(Path(name)) or name.endswith(".names")]


def item_lists_at(path: Path) -> list[Path]:
    """Find the lists of items among corrections. A data directory speaks by its RTTM alone."""
    if not path.is_dir():
        files = [path]
    elif is_data_dir(path):
        files = []
    elif owner_of(path):  # Its other tables, such as a night's tracks.csv, are read as turns.
        files = [path / ITEMS]
    else:
        files = sorted(file for file in path.iterdir() if not file.name.startswith("."))
    lists = []
    for file in files:
        if is_item_list(file) or (has_catalogue_columns(file) and not bears_our_mark(file)):
            lists.append(file)
    return lists


def _version(sheet: Sheet) -> str:
    return sheet.record.version if sheet.record else ""


def _list_on_tier(recording: Recording, sheet: Sheet) -> SavedList:
    record = sheet.record
    version = record.item_version if record else ""
    return SavedList(
        items_on(sheet.roles.items or ()),
        _ON_A_TIER,
        version,
        written=items_on(record.items) if record and version else None,
        is_from_elsewhere=_version(sheet) not in recording.turn_versions,
        has_notes=False,
    )
