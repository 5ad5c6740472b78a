"""Kaldi data directories: read as people leave them, written as Kaldi and Lhotse want them."""

import logging
import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote_to_bytes

from pysnid.errors import UserError
from pysnid.formats.audio import ArkEntry, Audio, Command
from pysnid.formats.files import write_text
from pysnid.formats.ids import distinct_ids, one_line
from pysnid.formats.kaldi.tables import (
    OnProblem,
    Tables,
    id_field,
    invert,
    locate,
    read_entries,
    refuse,
    table_names,
    write_table,
)
from pysnid.formats.kaldi.utterances import DataDir, Utterance
from pysnid.formats.rttm import read_rttm, read_uem, records, write_rttm, write_uem

__all__ = [
    "DataDir",
    "Utterance",
    "is_data_dir",
    "kaldi_ready",
    "read_data_dir",
    "read_segments",
    "read_singer_counts",
    "read_tables",
    "write_data_dir",
    "write_tables",
]

Value = TypeVar("Value")


_OUR_FILE = re.compile(r"pysnid data decode(?: --channel ([0-9]{1,4}))? (file:[\w%/.~:-]+) \|")
_OUR_FILTER = re.compile(r"\( (.+) \) \| pysnid data decode --channel ([0-9]{1,4}) - \|")
_IN_ARK = re.compile(r"(.+):([0-9]{1,18})")

logger = logging.getLogger(__name__)


def is_data_dir(folder: Path) -> bool:
    return (folder / "wav.scp").is_file()


def read_data_dir(folder: Path, references: bool = True, on_problem: OnProblem = refuse) -> DataDir:
    """Read a data directory's tables, without opening any audio.

    Parameters
    ----------
    folder : Path
        A folder with wav.scp. Every other table is optional.
    references : bool
        Whether to read rttm, uem and reco2num_spk too.
    on_problem : OnProblem
        Called for each bad line, which is skipped unless it raises. The default raises.
    """
    segments = read_segments(folder, on_problem)
    speakers = _read_speakers(folder, segments, on_problem)
    names = _parse_table(folder / "reco2name", _some_text, on_problem)
    speaker_names = _parse_table(folder / "spk2name", _some_text, on_problem)
    songs = _parse_table(folder / "utt2song", _some_text, on_problem)
    utterances = {}
    for id_, (recording, audio) in sorted(segments.items()):
        if id_ in speakers:
            name = names.get(recording) or _name(audio, recording)
            utterances[id_] = Utterance(id_, recording, speakers[id_], audio, name)
    data = DataDir(utterances, speaker_names, songs)
    if on_problem is refuse and (folder / "segments").exists():
        for unused in sorted(read_entries(folder / "wav.scp").keys() - data.by_recording().keys()):
            logger.warning("%s: %s has no segment, and is skipped", folder / "wav.scp", unused)
    if not references:
        return data
    return replace(
        data,
        turns=read_rttm(folder / "rttm") if (folder / "rttm").exists() else None,
        uem=read_uem(folder / "uem") if (folder / "uem").exists() else None,
        singer_counts=read_singer_counts(folder, on_problem),
    )


def read_segments(folder: Path, on_problem: OnProblem) -> dict[str, tuple[str, Audio]]:
    """Read each utterance's recording id and audio from wav.scp and any segments."""
    if not is_data_dir(folder):
        raise UserError("has no wav.scp; `pysnid data import` makes a data directory", folder)
    recordings = _parse_table(
        folder / "wav.scp", partial(parse_recording, folder=folder), on_problem
    )
    if not (folder / "segments").exists():
        return {recording: (recording, audio) for recording, audio in recordings.items()}
    return _parse_table(
        folder / "segments", partial(parse_segment, recordings=recordings), on_problem
    )


def read_singer_counts(folder: Path, on_problem: OnProblem = refuse) -> dict[str, int]:
    return _parse_table(folder / "reco2num_spk", _count, on_problem)


def read_tables(folder: Path, on_problem: OnProblem = refuse) -> Tables:
    """Read every table as text, for `DataDir.tables`, except spk2utt, which utt2spk implies."""
    tables: Tables = {}
    for name in table_names(folder):
        id_index = id_field(name)
        if id_index is None:
            entries = read_entries(folder / name, on_problem)
            tables[name] = {key: entry.value for key, entry in entries.items()}
            continue
        lines: dict[str, list[str]] = {}
        for _, fields in records(folder / name):
            recording = fields[min(id_index, len(fields) - 1)]
            lines.setdefault(recording, []).append(" ".join(fields))
        tables[name] = {recording: "\n".join(rows) for recording, rows in lines.items()}
    tables.pop("spk2utt", None)
    return tables


def write_tables(data: DataDir, draft: Path) -> None:
    """Write `data.tables` as they stand, but utt2spk and spk2utt from the utterances."""
    utt2spk = data.utt2spk()
    for name, table in (data.tables | {"utt2spk": utt2spk, "spk2utt": invert(utt2spk)}).items():
        if id_field(name) is None:
            write_table(draft / name, table)
        else:
            write_text(draft / name, "".join(f"{table[key]}\n" for key in sorted(table)))


def write_data_dir(data: DataDir, draft: Path) -> DataDir:
    """Write the tables that pysnid interprets, and return the data as it was written.

    `kaldi_ready` may change the ids, so use those of the result in any further table.
    """
    data = kaldi_ready(data)
    utterances = data.utterances.values()
    wav_scp, reco2name = {}, {}
    for utterance in utterances:
        wav_scp[utterance.recording] = format_recording(utterance.audio)
        reco2name[utterance.recording] = one_line(utterance.name) or utterance.recording
    write_table(draft / "wav.scp", wav_scp)
    write_table(draft / "utt2spk", data.utt2spk())
    write_table(draft / "spk2utt", invert(data.utt2spk()))
    if not all(map(_is_whole_recording, utterances)):
        segments = {
            utterance.id: format_segment(utterance.recording, utterance.audio)
            for utterance in utterances
        }
        write_table(draft / "segments", segments)
        write_table(draft / "text", dict.fromkeys(segments, ""))  # Lhotse needs one here.
    write_table(draft / "reco2name", reco2name)
    if data.speaker_names:
        names = {speaker: one_line(name) or speaker for speaker, name in data.speaker_names.items()}
        write_table(draft / "spk2name", names)
    if data.songs:
        write_table(draft / "utt2song", data.songs)
    if data.singer_counts:
        write_table(draft / "reco2num_spk", data.singer_counts)
    if data.turns is not None:
        write_rttm(draft / "rttm", data.turns)
    if data.uem is not None:
        write_uem(draft / "uem", data.uem)
    return data


def _is_whole_recording(utterance: Utterance) -> bool:
    audio = utterance.audio
    return utterance.id == utterance.recording and not audio.start and audio.end is None


def kaldi_ready(data: DataDir) -> DataDir:
    """Change the ids where Kaldi's rules demand it, and nowhere else.

    A recording used through several channels becomes one recording per channel. If sorting the
    utterances would not sort their speakers, every id becomes SPEAKER-ID.
    """
    return _one_channel_per_recording(data).in_speaker_order()


def _one_channel_per_recording(data: DataDir) -> DataDir:
    recordings = data.by_recording()
    wanted = {}
    for recording, parts in recordings.items():
        if len({part.audio.channel for part in parts}) > 1:
            for part in parts:
                if part.audio.channel is not None:
                    wanted[part.id] = f"{recording}-channel{part.audio.channel}"
    if not wanted:
        return data
    given = distinct_ids(wanted.values(), str, taken=recordings)
    utterances = dict(data.utterances)
    for id_, recording in wanted.items():
        utterances[id_] = replace(utterances[id_], recording=given[recording])
    return data.renamed(utterances)


def _parse_table(
    path: Path, parse: Callable[[str], Value], on_problem: OnProblem
) -> dict[str, Value]:
    parsed = {}
    entries = read_entries(path, on_problem) if path.exists() else {}
    for key, (value, line) in entries.items():
        try:
            parsed[key] = parse(value)
        except ValueError as error:
            on_problem(UserError(str(error), path, line))
    return parsed


def _read_speakers(
    folder: Path, segments: dict[str, tuple[str, Audio]], on_problem: OnProblem
) -> dict[str, str]:
    path = folder / "utt2spk"
    if not path.exists():
        speakers = {id_: recording for id_, (recording, _) in segments.items()}
        for speaker, ids in _parse_table(folder / "spk2utt", str.split, on_problem).items():
            speakers.update(dict.fromkeys(ids, speaker))
        return speakers
    source = folder / ("segments" if (folder / "segments").exists() else "wav.scp")
    listed, entries = read_entries(source, lambda _: None), read_entries(path, on_problem)
    remedy = "add it there, or drop it with `pysnid data fix`"
    speakers = {}
    for id_, (speaker, line) in entries.items():
        if len(speaker.split()) != 1:
            on_problem(UserError("expected 'utterance speaker', each without spaces", path, line))
        elif id_ not in listed:
            on_problem(UserError(f"{id_} is not in {source.name}; {remedy}", path, line))
        else:
            speakers[id_] = speaker
    for id_, (_, line) in listed.items():
        if id_ not in entries:
            on_problem(UserError(f"{id_} is not in utt2spk; {remedy}", source, line))
    return speakers


def _name(audio: Audio, recording: str) -> str:
    return one_line(audio.location.name) if isinstance(audio.location, Path) else recording


def _some_text(value: str) -> str:
    if not value:
        raise ValueError("has a key but no value")
    return value


def _count(value: str) -> int:
    if not (value.isdecimal() and len(value) < 7):
        raise ValueError(f"expected a number of singers, not {value[:40]!r}")
    return int(value)


def parse_recording(value: str, folder: Path) -> Audio:
    """Parse a value of wav.scp. A bad one raises ValueError with the cause."""
    if ours := _OUR_FILE.fullmatch(value):
        return Audio(parse_source(ours[2], folder), None if ours[1] is None else int(ours[1]))
    if ours := _OUR_FILTER.fullmatch(value):
        return Audio(Command(ours[1]), int(ours[2]))
    if not value.strip("| "):
        raise ValueError("expected 'recording path', or a command that ends in |")
    if value.endswith("|"):
        return Audio(Command(value[:-1].rstrip()))
    return Audio(_path_or_entry(value, folder))


def parse_source(source: str, folder: Path = Path()) -> Path | ArkEntry:
    """Parse a path or `file:PERCENT-ENCODED`, either of which may be an ark with `:offset`."""
    if not source.startswith("file:"):
        return _path_or_entry(source, folder)
    escaped = source.removeprefix("file:").replace("%00", "%2500")  # No path has a NUL.
    entry = _IN_ARK.fullmatch(escaped)
    path = locate(
        os.fsdecode(unquote_to_bytes(os.fsencode(entry[1] if entry else escaped))), folder
    )
    return ArkEntry(path, int(entry[2])) if entry else path


def _path_or_entry(value: str, folder: Path) -> Path | ArkEntry:
    path, entry = locate(value, folder), _IN_ARK.fullmatch(value)
    # Unlike Path.exists, this does not raise on a name that is too long.
    if entry is None or os.path.exists(path):  # noqa: PTH110
        return path
    return ArkEntry(locate(entry[1], folder), int(entry[2]))


def format_recording(audio: Audio) -> str:
    """Format a value of wav.scp, as the plain path or command wherever that is enough.

    For Kaldi and Lhotse, only a pipe can choose a channel or name a file such as `a.wav|`. In
    ours the path is percent-encoded, so no name reaches their shell. We read it without one.
    """
    plain = str(audio.location)
    decode = "pysnid data decode" + ("" if audio.channel is None else f" --channel {audio.channel}")
    if isinstance(audio.location, Command):
        return plain if audio.channel is None else f"( {audio.location.text} ) | {decode} - |"
    is_clear = plain == one_line(plain) and not plain.endswith("|")
    if isinstance(audio.location, ArkEntry):
        source = f"{quote(os.fsencode(audio.location.path))}:{audio.location.offset}"
    else:
        source, is_clear = quote(os.fsencode(plain)), is_clear and not _IN_ARK.fullmatch(plain)
    return plain if is_clear and audio.channel is None else f"{decode} file:{source} |"


def parse_segment(value: str, recordings: dict[str, Audio]) -> tuple[str, Audio]:
    """Parse a value of segments into a recording's id and audio. A bad one raises ValueError."""
    fields = value.split()
    if len(fields) not in (3, 4):
        raise ValueError("expected 'utterance recording start end'")
    if fields[0] not in recordings:
        raise ValueError(f"the recording {fields[0]} is not in wav.scp")
    try:
        start, end = (float(field.replace(",", ".")) for field in fields[1:3])
    except ValueError:
        start = end = math.nan
    if not (0 <= start < 1e7 and (start < end < 1e7 or end == -1)):
        raise ValueError(f"expected a start and a later end in seconds: {fields[1]} {fields[2]}")
    audio = replace(recordings[fields[0]], start=start, end=None if end == -1 else end)
    if len(fields) == 4:
        if not re.fullmatch("[0-9]{1,4}", fields[3]):
            raise ValueError(f"expected a channel, counted from 0, not {fields[3]}")
        if audio.channel is None:
            audio = replace(audio, channel=int(fields[3]))
    return fields[0], audio


def format_segment(recording: str, audio: Audio) -> str:
    end = audio.start + audio.duration() if audio.end is None else audio.end
    # Seven decimals name a sample at any rate.
    times = (f"{seconds:.7f}".rstrip("0").rstrip(".") for seconds in (audio.start, end))
    return " ".join([recording, *times])
