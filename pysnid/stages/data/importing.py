"""Make a data directory from a folder of recordings, as they came off the recorder.

A file's singer and song come from its subfolder, its name or a spreadsheet.
"""

import logging
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pysnid.batch import Progress, quietly
from pysnid.errors import UserError
from pysnid.formats.annotations.collect import current_sheets, reference_of
from pysnid.formats.annotations.reading import is_annotation
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.audio import Audio
from pysnid.formats.ids import distinct_ids, one_line, prefixed, safe_id, safe_speaker_id
from pysnid.formats.kaldi.datadir import (
    DataDir,
    Utterance,
    is_data_dir,
    kaldi_ready,
    read_data_dir,
    write_data_dir,
)
from pysnid.formats.kaldi.tables import OnProblem, refuse, write_table
from pysnid.formats.spreadsheet import Row, read_spreadsheet
from pysnid.store.annotations import read_sheets
from pysnid.store.folders import DIARIZE, RECIPE_RESULTS, check_owner, owner_of
from pysnid.store.publishing import publishing
from pysnid.store.sources import Found, earlier_ids, find_audio, walk
from pysnid.timeline import Span

_ALIASES = {
    "filename": "file",
    "file name": "file",
    "path": "file",
    "speaker": "singer",
    "title": "song",
}


_COMMAND = "pysnid data import"

logger = logging.getLogger(__name__)


class Label(NamedTuple):
    singer: str | None
    song: str | None = None


Labeller: TypeAlias = Callable[[Found], Label]
"""Raises UserError for a file that it cannot label."""


def by_subfolder(found: Found) -> Label:
    return Label(found.subfolder)


def nobody(found: Found) -> Label:
    return Label(None)


def by_pattern(pattern: str) -> Labeller:
    """`{singer}_{song}_*` is matched with the end of the path, without its extension."""
    wildcards = {"{singer}": "(?P<singer>[^/]+?)", "{song}": "(?P<song>[^/]+?)", "*": "[^/]*?"}
    pieces = re.split(r"(\{[^}]*\}|\*)", _composed(pattern))
    fields = [piece for piece in pieces[1::2] if piece != "*"]
    if not fields or len(set(fields)) < len(fields) or not set(fields) <= wildcards.keys():
        raise UserError("--pattern needs {singer} or {song}, once each, as in '{singer}_{song}_*'")
    expression = re.compile(
        "(?:^|/)" + "".join(wildcards.get(p, re.escape(p)) for p in pieces) + r"\Z"
    )

    def label(found: Found) -> Label:
        name = _composed(found.name)
        match = expression.search(name.removesuffix(found.path.suffix)) or expression.search(name)
        if match is None:
            raise UserError(f"does not fit the pattern {pattern}", found.path)
        parts = {field: text.strip() for field, text in match.groupdict().items()}
        return Label(parts.get("singer", found.subfolder), parts.get("song"))

    return label


def by_spreadsheet(path: Path) -> Labeller:
    """The column `file` gives the end of a path, with or without its extension."""
    rows: dict[str, Row] = {}
    for row in read_spreadsheet(path, ("file", "singer"), _ALIASES):
        if not row["file"]:
            continue
        first = rows.setdefault(_composed(row["file"]).replace("\\", "/").removeprefix("./"), row)
        if (first["singer"], first["song"]) != (row["singer"], row["song"]):
            raise row.error(f"{row['file']} has another singer or song on line {first.line}")
    # Windows ignores case, so people do not keep to it.
    rows = {name.casefold(): row for name, row in rows.items()} | rows

    def label(found: Found) -> Label:
        parts = _composed(found.path.as_posix()).split("/")
        for tail in ("/".join(parts[first:]) for first in range(len(parts))):
            stem = tail.removesuffix(found.path.suffix)
            for name in (tail, stem, tail.casefold(), stem.casefold()):
                if row := rows.get(name):
                    if not row["singer"]:
                        raise row.error(f"this row gives no singer for {row['file']}; fill one in")
                    return Label(_composed(row["singer"]), _composed(row["song"]) or None)
        raise UserError(f"has no row in {path}; add one that gives its singer", found.path)

    return label


def _composed(text: str) -> str:
    """macOS stores an accent apart from its letter, and people type them as one."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def import_folder(
    folder: Path,
    out: Path,
    labeller: Labeller = by_subfolder,
    channel: int | None = None,
    annotations: bool = True,
    tier: str | None = None,
    progress: Progress = quietly,
    on_problem: OnProblem = refuse,
) -> DataDir:
    """Ids that an earlier import into `out` gave are kept.

    `on_problem` is told of each file that has to be left out.
    """
    check_owner(out, _COMMAND)
    labels: dict[Found, Label] = {}
    seconds: dict[object, float] = {}
    files = find_audio(folder)
    for done, found in enumerate(files, 1):
        try:
            label, header = labeller(found), Audio(found.path, channel).header()
            if header.seconds == 0:
                raise UserError("holds no samples", found.path)
        except UserError as error:
            on_problem(error)
        else:
            labels[found], seconds[found.path] = label, header.seconds
            if header.warning:
                logger.warning("%s: %s", found.path, header.warning)
        progress(done, len(files))
    if not labels:
        raise UserError("none of its files could be imported", folder)

    with publishing(out, _COMMAND) as draft:
        earlier = read_data_dir(out, references=False) if is_data_dir(out) else DataDir({})
        data = kaldi_ready(_name(labels, channel, earlier))
        durations = {id_: seconds[clip.audio.location] for id_, clip in data.utterances.items()}
        if annotations and folder.is_dir():
            data = _annotate(data, folder, tier, durations, on_problem)
        write_data_dir(data, draft)
        write_table(draft / "reco2dur", {id_: round(s, 7) for id_, s in durations.items()})
    return data


def _name(labels: Mapping[Found, Label], channel: int | None, earlier: DataDir) -> DataDir:
    """A singer's ids start with the singer's, so no file added later can break Kaldi's order."""
    singers = {one_line(label.singer) for label in labels.values() if label.singer}
    known = {name: id_ for id_, name in earlier.speaker_names.items() if name in singers}
    speakers = known | distinct_ids(singers - known.keys(), safe_speaker_id, earlier.speaker_names)
    speaker_names = {id_: name for name, id_ in speakers.items()}
    files = {found.name: found for found in labels}
    speaker_of = {f.name: speakers[one_line(singer)] for f, (singer, _) in labels.items() if singer}

    def with_speaker(name: str, id_: str) -> str:
        if name in speaker_of:
            return prefixed(id_, speaker_of[name])
        # A file of nobody's must not sort among some singer's.
        return safe_speaker_id(id_) if id_.partition("-")[0] in speaker_names else id_

    kept = {
        name: id_
        for name, id_ in earlier_ids(files.values(), earlier).items()
        if with_speaker(name, id_) == id_
    }
    ids = kept | distinct_ids(
        files.keys() - kept.keys(),
        lambda name: with_speaker(name, safe_id(files[name].stem)),
        taken=kept.values(),
    )
    songs = distinct_ids(label.song for label in labels.values() if label.song)
    return DataDir(
        {
            id_: Utterance(
                id_,
                id_,
                speaker_of.get(name, id_),
                Audio(files[name].path, channel),
                one_line(name),
            )
            for name, id_ in sorted(ids.items(), key=lambda pair: pair[1])
        },
        speaker_names,
        {ids[found.name]: songs[song] for found, (_, song) in labels.items() if song},
    )


def _annotate(
    data: DataDir,
    folder: Path,
    tier: str | None,
    durations: Mapping[str, float],
    on_problem: OnProblem,
) -> DataDir:
    """Add a person's work as the reference. The UEM leaves out whatever nobody annotated."""
    sheets, names = [], {id_: clip.name for id_, clip in data.utterances.items()}
    files = filter(is_annotation, (found.path for found in walk(folder)))
    for path in [folder] if owner_of(folder) in (DIARIZE, RECIPE_RESULTS) else files:
        try:
            sheets += read_sheets(path, tier, [*names.values()])
        except UserError as error:
            on_problem(error)
    reference = reference_of(current_sheets(sheets, names, Sheet.work), folder)
    if not reference.timelines:
        return data
    whole = {id_: [Span(0, durations[id_])] for id_ in reference.timelines}
    return replace(data, turns=reference.timelines, uem=whole | reference.regions)
