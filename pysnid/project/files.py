"""Write a project's results: RTTM, the tables, the annotation files and the report.

What one recording adds to the shared tables is kept in the cache. So a change to one recording of
a thousand costs little more than joining their lines again.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import Any

import pysnid
from pysnid.diarization.tuning import COLLAR
from pysnid.formats.annotations import write_annotations
from pysnid.formats.annotations.turns import TURNS, turn_header, turn_lines
from pysnid.formats.annotations.writing import file_name
from pysnid.formats.files import digest, digest_of, replacing, write_text
from pysnid.formats.ids import file_stems
from pysnid.formats.item_list import (
    GUESSED,
    ITEM_COLUMNS,
    SINGER_COLUMNS,
    ItemRow,
    item_cells,
    version_cell,
    write_list,
)
from pysnid.formats.kaldi.datadir import DataDir, is_data_dir, read_data_dir
from pysnid.formats.recording_list import RECORDING_COLUMNS, RECORDING_LIST
from pysnid.formats.rttm import rttm_lines, write_rttm_lines, write_uem
from pysnid.items.item import Item, Kind
from pysnid.metrics.der import ErrorTimes
from pysnid.project.linking import Linking
from pysnid.project.media import cached_media, media_entry
from pysnid.project.progress import Watch
from pysnid.project.tapes import Tapes
from pysnid.report import results as report
from pysnid.report.diarization import SCRIPT, Row, write_index, write_recording_script
from pysnid.report.media import media_folder
from pysnid.report.style import Palette
from pysnid.store import schema
from pysnid.store.cast import Cast
from pysnid.store.decisions import SingerId
from pysnid.store.edits.apply import recording_headings
from pysnid.store.folders import RECIPE_RESULTS, SYNTHETIC, remove, written_files
from pysnid.store.importers import facts, singers
from pysnid.store.importers.baselines import sheet_of, superseded_files, turn_headings
from pysnid.store.records import Recording, SavedFile
from pysnid.store.results import Result, remember_items, remember_turns, result_of
from pysnid.store.roster import FOLDER, write_roster
from pysnid.store.store import ITEMS, MOST_VERSIONS, SINGERS, Store, file_digest
from pysnid.timeline import Span, Voices, intersect

WARNINGS = "warnings.txt"
TIMELINES = "timelines"


@dataclass
class Tally:
    """What one singer sings in one recording."""

    seconds: float = 0.0
    longest: tuple[float, float] = (0.0, 0.0)
    """The duration and the start of their longest turn."""
    items: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class _Share:
    """One recording's part of the files that all share, as plain values."""

    rttm: tuple[str, str]
    turns: str
    items: list[dict[str, object]]
    row: Sequence[Any]
    tallies: Mapping[str, Sequence[Any]]
    is_checked: bool


def publish(
    tapes: Tapes, linking: Linking, watch: Watch, add_files: Callable[[Path], None] | None = None
) -> None:
    """Bring the folder's files up to date. `add_files` may write more into the draft."""
    store, writer = tapes.store, _Writer(tapes, linking)
    with store.publishing(lambda name: writer.is_kept(name, add_files is None)) as draft:
        writer.write(draft, watch)
        if add_files:
            add_files(draft)
    writer.note_published()
    store.save()
    store.drop_unused_blobs()


def shown(store: Store, recording: Recording, result: Result, truth: DataDir) -> report.Recording:
    """Put a result as the report and the pictures take it, with any reference in `truth`."""
    reference, scored = (truth.turns or {}).get(result.label), (truth.uem or {}).get(result.label)
    if reference is None and scored is not None:
        reference = []
    about = result.label, result.file, result.duration
    votes = store.hypothesis(recording).votes
    return report.Recording(
        *about, result.turns, votes, reference, scored, result.items, result.doubts
    )


def reference_of(store: Store) -> DataDir:
    """A recipe's results show the reference in its data directory."""
    source = Path(next(iter(store.sources), ""))
    has_reference = store.command == RECIPE_RESULTS and is_data_dir(source)
    return read_data_dir(source) if has_reference else DataDir({})


def is_synthetic(store: Store) -> bool:
    folders = (Path(source).parent if store.is_night else Path(source) for source in store.sources)
    return any((folder / SYNTHETIC).exists() for folder in folders)


def examined(recording: Recording) -> list[Span]:
    whole = [Span(0.0, recording.seconds or 0.0)]
    return intersect(recording.segments or whole, whole)


def write_warnings(recordings: Sequence[Recording], draft: Path) -> None:
    lines = [f"{each.name}: {doubt}\n" for each in recordings for doubt in each.doubts]
    if lines:
        write_text(draft / WARNINGS, "".join(lines))


def tallies_of(result: Result) -> dict[SingerId, Tally]:
    tallies: dict[SingerId, Tally] = defaultdict(Tally)
    for turn in result.singing:
        if turn.singer:
            tally = tallies[turn.singer]
            tally.seconds += turn.duration
            tally.longest = max(tally.longest, (turn.duration, turn.start))
    for number, item in enumerate(result.items, 1):
        for singer in _singers_of(item):
            tallies[singer].items.append(number)
    return dict(tallies)


def singer_table(
    store: Store, cast: Cast, tallies: Mapping[SingerId, Mapping[str, Tally]], has_absent: bool
) -> dict[SingerId, dict[str, object]]:
    """Make the rows of singers.csv, given what each singer sings in each recording, by its label.

    With `has_absent`, it also has those about whom something was decided, though they sing nowhere.
    """
    rows = {}
    for _, singer in sorted(singers.numbered_singers(store).items()):
        decided = store.decisions.singer(singer)
        is_merged_in = decided.merged_into and cast.head(singer) in tallies
        if not (
            singer in tallies or is_merged_in or (has_absent and singer in store.decisions.singers)
        ):
            continue
        sung, row = tallies.get(singer, {}), singers.singer_row(store, cast, singer)
        best = max(sung, key=lambda label: (sung[label].longest[0], label), default="")
        listed = [(label, tally.items) for label, tally in sorted(sung.items()) if tally.items]
        rows[singer] = {
            **row.notes,
            "label": cast.numbered_label(singer),
            "name": row.name,
            "recordings": len(sung),
            "time_sung": round(sum(tally.seconds for tally in sung.values()), 1),
            "longest_turn": f"{best} at {sung[best].longest[1]:.0f} s" if best else "",
            "items": "; ".join(f"{r}: item {', '.join(map(str, items))}" for r, items in listed),
        }
    return rows


def with_added(
    ours: Sequence[str], added: Sequence[str], rows: Sequence[Mapping[str, object]]
) -> list[str]:
    """List a table's columns: ours, those that a person added, and any other that a row fills."""
    columns = dict.fromkeys([*ours, *added])
    for row in rows:
        columns |= dict.fromkeys(row)
    return list(columns)


class _Writer:
    def __init__(self, tapes: Tapes, linking: Linking) -> None:
        self._tapes, self._linking, self._store = tapes, linking, tapes.store
        store = self._store
        self._cast, self._recordings = Cast(store), store.listed()
        self._stems = file_stems(recording.label for recording in self._recordings)
        self._palette = Palette() if store.settings.link else None
        self._truth, self._headings = reference_of(store), turn_headings(store)
        self._ledger = written_files(store.folder)
        self._kept: set[str] = set()
        """The files, and the folders of media, that are in place already."""
        self._keys: dict[str, tuple[str, str]] = {}
        """What each recording's files and media have now been made from."""

    def is_kept(self, name: str, keeps_timelines: bool) -> bool:
        """Whether a file from an earlier run stays, though this one does not write it."""
        folder = name.rpartition("/")[0]
        if folder == FOLDER:
            return not self._linking.is_changed
        if folder == TIMELINES:
            return keeps_timelines
        # A run that does not link leaves the list of singers for later.
        return name in self._kept or folder in self._kept or name == SINGERS

    def write(self, draft: Path, watch: Watch) -> None:
        store, shares, tell = self._store, {}, watch.stage("Writing")
        for done, recording in enumerate(self._recordings):
            tell(done, len(self._recordings))
            shares[recording.id] = self._share(recording, draft)
        write_rttm_lines(draft / "rttm", [share.rttm for share in shares.values()])
        write_uem(draft / "uem", {each.label: examined(each) for each in self._recordings})
        turns = "".join(share.turns for share in shares.values())
        write_text(draft / TURNS, turn_header(self._headings) + turns)
        self._write_items(shares, draft)
        self._write_recordings(shares, draft)
        if store.settings.link:
            self._write_singers(shares, draft)
        if self._linking.is_changed:
            write_roster(self._linking.roster, draft)
        write_warnings(self._recordings, draft)
        rows = []
        for share in shares.values():
            *cells, errors = share.row
            rows.append(Row(*cells, errors and ErrorTimes(*errors)))  # type: ignore[call-arg]
        write_index(rows, draft, COLLAR, is_synthetic(store))
        tell(len(self._recordings), len(self._recordings))

    def note_published(self) -> None:
        """Only now are the files known to be in place."""
        store = self._store
        for id_, (files, media) in self._keys.items():
            recording = store.recordings[id_]
            recording.published, recording.media = files, media
            if not store.settings.cache:  # So that there is one copy of the sound, in the report.
                remove(media_entry(self._tapes.analysis(recording)).path)
        self._linking.note_published()
        self._tapes.forget_published_media()
        if store.settings.link and (key := store.settings.singer_list):
            saved, copy = store.saved.setdefault(key, SavedFile()), store.folder / key
            is_outdated = file_digest(copy) != store.digest_of_file(SINGERS)
            if is_outdated and file_digest(copy) in ("", saved.digest) and copy.parent.is_dir():
                with replacing(copy) as draft:
                    shutil.copyfile(store.folder / SINGERS, draft)
                saved.digest = digest(copy)

    def _share(self, recording: Recording, draft: Path) -> _Share:
        """Write the recording's own files if they are out of date, and get its part of the rest."""
        store, key = self._store, self._key(recording)
        entry = self._tapes.methods.cache.entry(
            recording.label, f"tables of {store.folder.parent.name}", key
        )
        path, folder = entry.path.with_suffix(".json"), media_folder(Path(), recording.label)
        files = self._published_files(recording) if recording.published == key else None
        has_media = self._tapes.has_published_media(recording)
        new_media = [] if has_media else cached_media(self._tapes.analysis(recording))
        if not new_media:
            self._kept.add(folder.as_posix())
        if files is not None and not new_media:
            try:
                share = _Share(**json.loads(path.read_bytes()))
                self._kept.update(files)
                return share
            except (OSError, ValueError, TypeError):
                pass  # The cache has lost it.

        (draft / folder).mkdir(parents=True)
        for file in new_media:
            shutil.copyfile(file, draft / folder / file.name)
        media = media_entry(self._tapes.analysis(recording)).path.name
        self._keys[recording.id] = key, media if new_media else recording.media
        share = self._write_recording(recording, draft)
        with replacing(path) as cached:
            write_text(cached, json.dumps(asdict(share)))
        entry.drop_older()
        return share

    def _key(self, recording: Recording) -> str:
        """Digest all that a recording's files and lines depend on."""
        store, people = self._store, self._cast.as_shown(recording)
        labels = list(dict.fromkeys(person.label for person, _ in people))
        corrections, file = store.corrections(recording), recording.files[0]
        truth = self._truth
        return digest_of(
            pysnid.__version__,
            (
                recording.label,
                file.name,
                file.path,
                self._stems[recording.label],
                store.settings.home,
            ),
            (recording.hypothesis, recording.applied, recording.doubts),
            schema.CORRECTIONS.write(corrections) if corrections else None,
            (people, self._palette and self._palette.colours(labels)),
            (store.settings.formats, self._headings, superseded_files(store, recording)),
            ((truth.turns or {}).get(recording.label), (truth.uem or {}).get(recording.label)),
        )

    def _published_files(self, recording: Recording) -> list[str] | None:
        """Find the recording's own files in the folder, unless one is missing or has changed."""
        store, files = self._store, []
        if not (media_folder(store.folder, recording.label) / SCRIPT).is_file():
            return None
        for format_ in store.settings.formats:
            name = file_name(self._stems[recording.label], format_)
            # Ours has gone beside any file that a person has edited.
            while name not in self._ledger and (store.folder / name).is_file():
                name = f"{name.removesuffix(Path(name).suffix)}.new{Path(name).suffix}"
            if [store.digest_of_file(name)] != self._ledger.get(name):
                return None
            files.append(name)
        return files

    def _write_recording(self, recording: Recording, draft: Path) -> _Share:
        store, label, file = self._store, recording.label, recording.files[0]
        result = result_of(store, recording, self._cast)
        remember_turns(store, recording, result.turns)
        version = remember_items(store, recording, list(map(ItemRow.of, result.items)))
        sheet = sheet_of(store, recording, result.turns, result.items, version)
        media = Path(file.path) if file.content else None
        for format_ in store.settings.formats:
            write_annotations(
                *(draft, store.folder, format_, label, result.turns),
                *(media, result.duration, sheet, self._stems[label]),
            )
        page = shown(store, recording, result, self._truth)
        row = write_recording_script(page, draft, store.folder, COLLAR, self._palette)
        notes = store.corrections(recording).annotations.notes
        return _Share(
            rttm_lines(label, result.turns),
            turn_lines(label, result.file, result.turns, notes, self._headings),
            item_cells(label, result.items),
            astuple(row),
            {str(singer): astuple(tally) for singer, tally in tallies_of(result).items()},
            result.is_checked,
        )

    def _write_items(self, shares: Mapping[str, _Share], draft: Path) -> None:
        store = self._store
        versions = {each.id: each.list_versions[-1] for each in self._recordings}
        store.edition = max([store.edition, *(version.edition for version in versions.values())])
        rows = []
        for id_, share in shares.items():
            store.forget_save(ITEMS, id_, versions[id_].version)
            stamp = {"version": version_cell(versions[id_].version, store.edition)}
            rows += [row | stamp for row in share.items]
        write_list(
            draft / ITEMS, with_added(ITEM_COLUMNS, store.columns.get(ITEMS, []), rows), rows
        )

    def _write_recordings(self, shares: Mapping[str, _Share], draft: Path) -> None:
        store, rows = self._store, []
        for recording in self._recordings:
            rows.append(facts.written_row(store, recording, shares[recording.id].is_checked))
        columns = with_added(RECORDING_COLUMNS, recording_headings(store), rows)
        write_list(draft / RECORDING_LIST, columns, rows)

    def _write_singers(self, shares: Mapping[str, _Share], draft: Path) -> None:
        store, cast = self._store, self._cast
        tallies: dict[SingerId, dict[str, Tally]] = defaultdict(dict)
        for id_, share in shares.items():
            for singer, (seconds, longest, items) in share.tallies.items():
                tallies[int(singer)][store.recordings[id_].label] = Tally(seconds, longest, items)
        rows = singer_table(store, cast, tallies, has_absent=True)
        listed = {singer: singers.singer_row(store, cast, singer) for singer in rows}
        blob = store.put(singers.SINGER_LIST, listed)
        version = GUESSED + blob[:8]
        store.singer_versions.pop(version, None)
        versions = [*store.singer_versions.items(), (version, blob)]
        store.singer_versions = dict(versions[-MOST_VERSIONS:])
        for key in (SINGERS, store.settings.singer_list):
            store.forget_save(key, "", version)
        table = [row | {"version": version} for row in rows.values()]
        columns = with_added(SINGER_COLUMNS, store.columns.get(SINGERS, []), table)
        write_list(draft / SINGERS, columns, table)


def _singers_of(item: Item) -> set[SingerId]:
    """Those whom it is credited to, and the group that answers a leader."""
    answering = set()
    if item.kind is Kind.LEADER_AND_GROUP:
        answering = {t.singer for t in item.turns if t.singer and t.voices is Voices.GROUP}
    return {*item.singer_ids, *answering}
