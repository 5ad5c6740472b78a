"""Make data directories from others: take a subset, split one into jobs, or combine several."""

import logging
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import (
    DataDir,
    format_recording,
    format_segment,
    parse_recording,
    read_data_dir,
    read_tables,
    write_tables,
)
from pysnid.formats.kaldi.tables import ARK_TABLES, PARTIAL, locate, read_entries
from pysnid.store.publishing import publishing

_COMMAND = "pysnid data subset"

logger = logging.getLogger(__name__)


def read_source(folder: Path) -> DataDir:
    """With all its tables, in which paths are made absolute for use away from the folder."""
    data = read_data_dir(folder)
    if not data.utterances:
        raise UserError("lists no recordings", folder / "wav.scp")
    tables = read_tables(folder) | {"utt2spk": data.utt2spk()}
    tables["wav.scp"] = {
        key: format_recording(parse_recording(value, folder))
        for key, value in tables["wav.scp"].items()
    }
    for name in tables.keys() & ARK_TABLES:
        tables[name] = {key: _anchor(value, folder) for key, value in tables[name].items()}
    return replace(data, tables=tables).subset(data.utterances)


def seconds_of(data: DataDir, id_: str) -> float:
    """An utterance's duration, from the tables if they have it."""
    utterance = data.utterances[id_]
    audio = utterance.audio
    if audio.end is not None:
        return audio.end - audio.start
    try:
        return float(data.tables["reco2dur"][utterance.recording]) - audio.start
    except (KeyError, ValueError):
        return audio.duration()


def refuse_to_overwrite(sources: list[Path], outputs: list[Path]) -> None:
    """A directory that we wrote could be replaced by a part of itself, and the rest be lost."""
    seen = {source.resolve() for source in sources}
    for output in outputs:
        if output.resolve() in seen:
            raise UserError("is given twice; each result needs a folder of its own", output)
        seen.add(output.resolve())


def _anchor(value: str, folder: Path) -> str:
    parts = re.fullmatch(r"(.+)(:[0-9]+(\[.*\])?)", value)
    return f"{locate(parts[1], folder)}{parts[2]}" if parts else value


@dataclass(frozen=True)
class Choice:
    """The lists narrow the utterances first. Then `count` of them are picked."""

    utterances: Path | None
    singers: Path | None
    count: int | None
    pick: Literal["spread", "first", "last", "shortest", "per-singer", "singers", "songs"]
    """`singers` and `songs` take whole ones, at random, until there are `count` utterances."""
    seed: int


def subset(source: Path, out: Path, choice: Choice, rest: Path | None = None) -> int:
    """Write the chosen utterances to `out` and the others to `rest`. Returns the number chosen."""
    refuse_to_overwrite([source], [out] if rest is None else [out, rest])
    data = read_source(source)
    ids = _listed(data, choice)
    if choice.count is not None:
        if choice.count > len(ids) and choice.pick != "per-singer":
            raise UserError(f"has only {len(ids)} utterances to pick {choice.count} from", source)
        ids = _pick(data, ids, choice.count, choice, source)
    others = data.utterances.keys() - ids
    if not ids or (rest is not None and not others):
        raise UserError(
            "would be empty, because this choice leaves no utterance for it; change the count or "
            "the lists",
            rest if ids else out,
        )
    inputs = [path for path in (source, choice.utterances, choice.singers) if path]
    with publishing(out, _COMMAND, inputs) as draft:
        write_tables(data.subset(ids).in_speaker_order(), draft)
        if rest is not None:
            with publishing(rest, _COMMAND, inputs) as other_draft:
                write_tables(data.subset(others).in_speaker_order(), other_draft)
    return len(ids)


def _listed(data: DataDir, choice: Choice) -> list[str]:
    utterances = data.utterances
    ids = set(utterances)
    if choice.utterances is not None:
        ids = _read_list(choice.utterances, ids, "utterance")
    if choice.singers is not None:
        singers = _read_list(choice.singers, set(data.by_speaker()), "speaker")
        ids = {id_ for id_ in ids if utterances[id_].speaker in singers}
    return sorted(ids)


def _read_list(path: Path, known: set[str], kind: str) -> set[str]:
    """The first field of each line, as in Kaldi, so another table can serve as a list."""
    entries = read_entries(path, lambda _: None)
    for key, entry in entries.items():
        if key not in known:
            raise UserError(f"the data directory has no {kind} {key}", path, entry.line)
    return set(entries)


def _pick(data: DataDir, ids: list[str], count: int, choice: Choice, source: Path) -> list[str]:
    match choice.pick:
        case "spread":
            return _spread(ids, count)
        case "first":
            return ids[:count]
        case "last":
            return ids[-count:]
        case "shortest":
            return sorted(ids, key=lambda id_: seconds_of(data, id_))[:count]

    key_of = data.songs if choice.pick == "songs" else data.utt2spk()
    groups: dict[str, list[str]] = {}
    for id_ in ids:
        if id_ not in key_of:
            remedy = "import with {song} in --pattern, or a song column in --csv"
            raise UserError(f"gives no song for {id_}; {remedy}", source / "utt2song")
        groups.setdefault(key_of[id_], []).append(id_)
    if choice.pick == "per-singer":
        return [id_ for group in groups.values() for id_ in _spread(group, min(count, len(group)))]
    picked: list[str] = []
    for group in random.Random(choice.seed).sample(list(groups.values()), len(groups)):
        if len(picked) < count:
            picked += group
    return picked


def _spread(ids: list[str], count: int) -> list[str]:
    return [ids[(2 * step + 1) * len(ids) // (2 * count)] for step in range(count)]


def split(source: Path, parts: int, per_utterance: bool = False, out: Path | None = None) -> Path:
    """Write OUT/1 to OUT/`parts`, and return OUT, which by default is where Kaldi puts it."""
    data = read_source(source)
    groups: dict[str, list[str]] = {}
    for id_, utterance in data.utterances.items():
        groups.setdefault(id_ if per_utterance else utterance.speaker, []).append(id_)
    if parts > len(groups):
        what = "utterances" if per_utterance else "speakers; --per-utt lets a speaker be divided"
        raise UserError(f"cannot make {parts} parts of {len(groups)} {what}", source)
    seconds = {key: sum(seconds_of(data, id_) for id_ in ids) for key, ids in groups.items()}
    out = out or source / f"split{parts}{'utt' if per_utterance else ''}"
    refuse_to_overwrite([source], [out])
    with publishing(out, "pysnid data split", [source]) as draft:
        for number, keys in enumerate(balance(seconds, parts), 1):
            part = data.subset(id_ for key in keys for id_ in groups[key])
            write_tables(part, draft / str(number))
    return out


def balance(seconds: Mapping[str, float], parts: int) -> list[list[str]]:
    """Cut the sorted keys into runs, of which the longest is as short as it can be.

    There are `parts` runs, or one to a key if keys are fewer. Since the order is kept, the
    sorted results of the runs are sorted when joined, which Kaldi's scripts rely on.
    """
    keys = sorted(seconds)

    def runs(limit: float) -> list[list[str]]:
        made: list[list[str]] = []
        held = 0.0
        for index, key in enumerate(keys):
            must_open = len(keys) - index <= parts - len(made)
            if not made or must_open or held + seconds[key] > limit:
                made.append([])
                held = 0.0
            made[-1].append(key)
            held += seconds[key]
        return made

    too_low, enough = 0.0, sum(seconds.values()) + 1
    for _ in range(30):
        middle = (too_low + enough) / 2
        too_low, enough = (middle, enough) if len(runs(middle)) > parts else (too_low, middle)
    return runs(enough)


def combine(sources: Sequence[Path], out: Path) -> int:
    """Returns the number of utterances. An id that they share must mean the same in each."""
    refuse_to_overwrite(list(sources), [out])
    parts = {source: read_source(source) for source in sources}
    has_segments = any("segments" in part.tables for part in parts.values())
    for part in parts.values():
        # Statistics of a speaker in one directory do not describe that speaker in several.
        part.tables.pop("cmvn.scp", None)
        if has_segments and "segments" not in part.tables:
            whole = {u.id: format_segment(u.recording, u.audio) for u in part.utterances.values()}
            part.tables["segments"] = whole
            part.tables.setdefault("text", dict.fromkeys(whole, ""))  # For Lhotse.

    tables = {}
    for name in sorted({name for part in parts.values() for name in part.tables}, reverse=True):
        lacking = [source for source, part in parts.items() if name not in part.tables]
        if lacking and name not in PARTIAL:
            logger.warning("%s is left out, since %s has no such table", name, lacking[0])
        else:
            tables[name] = _merge({s / name: p.tables.get(name, {}) for s, p in parts.items()})
    utterances = {id_: clip for part in parts.values() for id_, clip in part.utterances.items()}
    with publishing(out, "pysnid data combine", sources) as draft:
        write_tables(DataDir(utterances, tables=tables).in_speaker_order(), draft)
    return len(utterances)


def _merge(tables: dict[Path, dict[str, str]]) -> dict[str, str]:
    merged: dict[str, str] = {}
    for path, table in tables.items():
        for key, value in sorted(table.items()):
            if merged.setdefault(key, value) != value and path.name != "spk2name":
                other = next(other for other in tables if key in tables[other])
                raise UserError(
                    f"{key} means something else in {other}; rename it in one of the two "
                    "directories",
                    path,
                )
    return merged
