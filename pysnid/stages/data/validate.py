"""Find everything that is wrong with a data directory, and fix it in place.

Validation runs no command in wav.scp. A fix drops as little as possible, and keeps a backup.
"""

import itertools
import logging
import math
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from pysnid.batch import Progress, quietly
from pysnid.errors import UserError
from pysnid.formats import rttm
from pysnid.formats.audio import MAX_OVERSHOOT, Audio, Command
from pysnid.formats.files import digest, replacing
from pysnid.formats.ids import distinct_ids, safe_speaker_id
from pysnid.formats.kaldi.ark import read_matrix
from pysnid.formats.kaldi.datadir import (
    DataDir,
    Utterance,
    read_data_dir,
    read_segments,
    read_singer_counts,
    read_tables,
    write_tables,
)
from pysnid.formats.kaldi.tables import (
    ARK_TABLES,
    DERIVED,
    PARTIAL,
    Entry,
    Key,
    Tables,
    first_out_of_speaker_order,
    id_field,
    invert,
    read_entries,
    table_names,
)
from pysnid.formats.spreadsheet import parse_time

_Segments = dict[str, tuple[str, Audio]]
_FIX = "run `pysnid data fix` to correct this"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Findings:
    utterances: int
    errors: list[str]
    warnings: list[str]
    """What we read correctly, but Kaldi would refuse or the user should know."""


def validate(folder: Path, progress: Progress = quietly) -> Findings:
    errors: list[UserError] = []
    tables: dict[str, dict[str, Entry]] = {}
    for name in table_names(folder) if folder.is_dir() else []:
        try:
            if id_field(name) is None:
                tables[name] = read_entries(folder / name, errors.append)
        except UserError as error:
            errors.append(error)
    try:
        data = read_data_dir(folder, references=False, on_problem=errors.append)
    except UserError as error:
        return Findings(0, _texts([*errors, error]), [])
    if not tables["wav.scp"]:
        errors.append(UserError("lists no recordings", folder / "wav.scp"))

    checks = _Checks(folder, tables, data, errors, [])
    checks.keys()
    checks.speakers()
    checks.form()
    segments = read_segments(folder, errors.append)  # Also those that lack a speaker.
    seconds = checks.audio(segments, progress)
    checks.durations(segments, seconds)
    checks.references(seconds)
    checks.features()
    return Findings(len(data.utterances), _texts(errors), _texts(checks.warnings))


@dataclass(frozen=True)
class _Checks:
    folder: Path
    tables: dict[str, dict[str, Entry]]
    data: DataDir
    """The utterances whose own lines are sound."""
    errors: list[UserError]
    warnings: list[UserError]

    def at(self, name: str, key: str, message: str) -> UserError:
        return UserError(message, self.folder / name, self.tables[name][key].line)

    def keys(self) -> None:
        """Each further table has the keys that it should. Reading has checked the main ones."""
        main = {name: self.tables.get(name, {}) for name in ("wav.scp", "segments", "utt2spk")}
        # A key whose own line is bad has been reported once already.
        mentioned: dict[Key | None, set[str]] = {
            Key.UTTERANCE: {*(main["segments"] or main["wav.scp"]), *main["utt2spk"]},
            Key.SPEAKER: {entry.value for entry in main["utt2spk"].values()},
            Key.RECORDING: set(main["wav.scp"]),
        }
        for name in sorted(self.tables.keys() - {*main, "spk2utt"}):
            table, kind = self.tables[name], Key.of(name)
            wanted = self.data.ids(kind)
            for key in sorted(table.keys() - wanted - mentioned[kind]):
                self.errors.append(self.at(name, key, f"{key} is not in this directory; {_FIX}"))
            if name not in PARTIAL and (absent := sorted(wanted - table.keys())):
                more = f" and {len(absent) - 1} more" if absent[1:] else ""
                problem = UserError(f"lacks {absent[0]}{more}", self.folder / name)
                (self.errors if name in ARK_TABLES else self.warnings).append(problem)
        if "segments" in self.tables:
            used = {entry.value.split()[0] for entry in main["segments"].values() if entry.value}
            for key in sorted(main["wav.scp"].keys() - used):
                self.warnings.append(self.at("wav.scp", key, f"{key} has no segment; {_FIX}"))

    def speakers(self) -> None:
        if absent := {"utt2spk", "spk2utt"} - self.tables.keys():
            self.warnings.extend(
                UserError(f"is missing; {_FIX}", self.folder / n) for n in sorted(absent)
            )
        utt2spk = {key: entry.value for key, entry in self.tables.get("utt2spk", {}).items()}
        if id_ := first_out_of_speaker_order(utt2spk):
            message = f"Kaldi needs the ids to sort as their speakers do; {_FIX}"
            self.warnings.append(self.at("utt2spk", id_, message))
        if absent:
            return
        expected, found = invert(utt2spk), self.tables["spk2utt"]
        for speaker in sorted(expected.keys() | found.keys()):
            ids, line = found.get(speaker, ("", None))
            if ids.split() != expected.get(speaker, "").split():
                is_reordered = sorted(ids.split()) == expected.get(speaker, "").split()
                (self.warnings if is_reordered else self.errors).append(
                    UserError(
                        f"differs from utt2spk for {speaker}; {_FIX}", self.folder / "spk2utt", line
                    )
                )

    def form(self) -> None:
        for name, table in self.tables.items():
            raw, keys = (self.folder / name).read_bytes(), list(table)
            habits = {
                "a byte-order mark": b"\xef\xbb\xbf" in raw,
                "CR line ends": b"\r" in raw,
                "no final newline": not raw.endswith(b"\n") and raw != b"",
                "blank or repeated lines": len(raw.splitlines()) != len(table),
            }
            if found := [habit for habit, is_present in habits.items() if is_present]:
                message = f"has {', '.join(found)}, which Kaldi refuses; {_FIX}"
                self.warnings.append(UserError(message, self.folder / name))
            if early := next((b for a, b in pairwise(keys) if b < a), None):
                self.warnings.append(self.at(name, early, f"is not in Kaldi's order; {_FIX}"))

    def audio(self, segments: _Segments, progress: Progress) -> dict[str, float]:
        """Open each recording that is a file, and return the true durations."""
        seconds = {}
        # Of a recording's segments, the one on the highest channel, which it may lack.
        recordings = dict(sorted(segments.values(), key=lambda pair: pair[1].channel or 0))
        for done, (recording, audio) in enumerate(recordings.items()):
            progress(done, len(recordings))
            if isinstance(audio.location, Command):
                continue
            try:
                header = audio.header()
            except UserError as error:
                self.errors.append(self.at("wav.scp", recording, str(error)))
                continue
            seconds[recording] = header.seconds
            if warning := header.warning or (header.seconds == 0 and "holds no samples"):
                self.warnings.append(self.at("wav.scp", recording, f"{audio.location}: {warning}"))
        progress(len(recordings), len(recordings))
        return seconds

    def durations(self, segments: _Segments, seconds: dict[str, float]) -> None:
        for id_, (recording, audio) in segments.items() if "segments" in self.tables else ():
            whole = seconds.get(recording, math.inf)
            if audio.start >= whole or (audio.end or 0) > whole + MAX_OVERSHOOT:
                self.errors.append(self.at("segments", id_, _past_the_end(whole)))
        for key, entry in self.tables.get("reco2dur", {}).items():
            stated = parse_time(entry.value)
            if stated is None:
                self.errors.append(self.at("reco2dur", key, "expected 'recording seconds'"))
            elif abs(stated - seconds.get(key, stated)) > MAX_OVERSHOOT:
                message = f"the audio lasts {seconds[key]:.2f} s; correct or delete this table"
                self.errors.append(self.at("reco2dur", key, message))

    def references(self, seconds: dict[str, float]) -> None:
        read_singer_counts(self.folder, self.errors.append)
        for name in (name for name in table_names(self.folder) if name.endswith(("rttm", "uem"))):
            try:
                self.errors.extend(self._timed_lines(self.folder / name, seconds))
            except UserError as error:
                self.errors.append(error)

    def features(self) -> None:
        for name in sorted(self.tables.keys() & ARK_TABLES):
            for key, entry in self.tables[name].items():
                try:
                    read_matrix(entry.value, key, self.folder)
                except UserError as error:
                    self.errors.append(self.at(name, key, str(error)))

    def _timed_lines(self, path: Path, seconds: dict[str, float]) -> Iterator[UserError]:
        parse = rttm.parse_turn if path.name.endswith("rttm") else rttm.parse_region
        for line, fields in rttm.records(path):
            try:
                parsed = parse(fields, path, line)
            except UserError as error:
                yield error
                continue
            if parsed is None:
                continue
            recording, segment = parsed
            if recording not in self.tables["wav.scp"]:
                yield UserError(f"the recording {recording} is not in wav.scp", path, line)
            elif segment.end > seconds.get(recording, math.inf) + MAX_OVERSHOOT:
                yield UserError(_past_the_end(seconds[recording]), path, line)


def _past_the_end(seconds: float) -> str:
    return f"runs past the end of its recording, which lasts {seconds:.2f} s"


def _texts(problems: list[UserError]) -> list[str]:
    return list(dict.fromkeys(map(str, problems)))


def fix(folder: Path, drop_unreadable: bool = False, dry_run: bool = False) -> list[str]:
    """Log what is dropped before anything changes. Returns the names of the tables that change.

    Audio that cannot be read stays listed unless asked, since its disk may just not be mounted.
    """
    problems: list[UserError] = []
    segments = read_segments(folder, problems.append)
    tables = read_tables(folder, problems.append)
    for problem in dict.fromkeys(map(str, problems)):
        logger.warning("%s; dropping this line", problem)

    _complete_speakers(tables, {id_: recording for id_, (recording, _) in segments.items()}, folder)
    kept = {
        id_: Utterance(id_, recording, tables["utt2spk"][id_], audio, name=recording)
        for id_, (recording, audio) in segments.items()
        if id_ in tables["utt2spk"] and (not drop_unreadable or _is_readable(audio))
    }
    if not kept:
        raise UserError("no utterance has both audio and a speaker; nothing was changed", folder)
    fixed = _pruned(DataDir(kept, tables=tables), folder).in_speaker_order()
    logger.info("%s: keeping %d of %d utterances", folder, len(kept), len(segments))

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        write_tables(fixed, draft)
        old, new = ({n: digest(f / n) for n in table_names(f)} for f in (folder, draft))
        changed = sorted(name for name in old | new if old.get(name) != new.get(name))
        if changed and not dry_run:
            logger.info("The earlier tables are kept in %s", _back_up(folder))
            for name in changed:
                if name in new:
                    with replacing(folder / name) as table:
                        shutil.copyfile(draft / name, table)
                else:
                    (folder / name).unlink()
    return changed


def _complete_speakers(tables: Tables, recordings: dict[str, str], folder: Path) -> None:
    """Complete utt2spk as far as the directory itself tells how."""
    given = {id_: speaker for id_, speaker in tables.get("utt2spk", {}).items() if speaker}
    if (folder / "spk2utt").exists():
        listed = read_entries(folder / "spk2utt", lambda _: None)
        pairs = ((id_, speaker) for speaker, (ids, _) in listed.items() for id_ in ids.split())
        given = {id_: speaker for id_, speaker in pairs if id_ in recordings} | given
    if all(speaker == recordings[id_] for id_, speaker in given.items() if id_ in recordings):
        # Nobody is named. If there are speakers but none for this audio, the ids are at fault.
        given = given | recordings if not given or given.keys() & recordings else given

    spaced = {speaker for speaker in given.values() if len(speaker.split()) > 1}
    ids = distinct_ids(spaced, safe_speaker_id, taken=given.values())
    if ids:
        tables["spk2name"] = tables.get("spk2name", {}) | {id_: name for name, id_ in ids.items()}
    tables["utt2spk"] = {id_: ids.get(speaker, speaker) for id_, speaker in given.items()}
    for id_ in sorted(recordings.keys() - given.keys()):
        logger.warning("%s: gives no speaker for %s", folder / "utt2spk", id_)


def _is_readable(audio: Audio) -> bool:
    if isinstance(audio.location, Command):
        return True
    try:
        seconds = audio.header().seconds
    except UserError as error:
        logger.warning("%s", error)
        return False
    return audio.start < seconds and (audio.end or 0) <= seconds + MAX_OVERSHOOT


def _pruned(data: DataDir, folder: Path) -> DataDir:
    """Without the lines that concern none of its utterances, and without outdated tables."""
    pruned = data.subset(data.utterances)
    for name, table in list(pruned.tables.items()):
        if dropped := sorted(data.tables[name].keys() - table.keys()):
            logger.warning("%s: dropping %s", folder / name, ", ".join(dropped))
        if name in DERIVED and table.keys() != data.ids(Key.of(name)):
            logger.warning("%s: is incomplete, so it is dropped; compute it again", folder / name)
            del pruned.tables[name]
        if name == "text" and not any(table.values()):
            table.update(dict.fromkeys(data.utterances, ""))
    return pruned


def _back_up(folder: Path) -> Path:
    backups = (folder / ".backup" / str(number) for number in itertools.count(1))
    backup = next(backup for backup in backups if not backup.exists())
    backup.mkdir(parents=True)
    for name in table_names(folder):
        shutil.copy2(folder / name, backup / name)
    return backup
