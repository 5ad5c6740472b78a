"""The rows of a diarization's lists as we wrote them, from which lost letters are put back."""

from collections.abc import Mapping

from pysnid.formats.annotations.columns import cells_for
from pysnid.formats.annotations.names import text_of
from pysnid.formats.annotations.turns import TURNS, content_sum
from pysnid.formats.item_list import original_of
from pysnid.formats.lost_letters import Original, Originals
from pysnid.store.decisions import Decisions, KnownRecording, unpack_items
from pysnid.store.output import ITEMS
from pysnid.timeline import Span


def item_originals(decisions: Decisions, key: str) -> Originals:
    """For a list of items. `key` is the file's name, or its whole path if it lies elsewhere."""

    def rows_of(id_: str) -> list[Original]:
        known = decisions.recordings[id_]
        # A list that has stayed open in the spreadsheet goes on from its own last save.
        lists = [known.saves[key]] if key in known.saves else []
        lists += reversed(known.lists.items())
        rows: list[Original] = []
        for version, packed in lists:
            rows += (original_of(item, version) for item in unpack_items(packed))
        return rows

    headings = [*decisions.columns.get(ITEMS, [])]
    for known in decisions.recordings.values():
        for entry in known.work.items or ():
            headings += entry.notes
    return Originals(_ids_by_name(decisions.recordings), rows_of, [*dict.fromkeys(headings)])


def turn_originals(decisions: Decisions) -> Originals:
    """For turns.tsv and a recording's CSV file."""
    headings = [*decisions.columns.get(TURNS, [])]
    for known in decisions.recordings.values():
        headings += (note.heading for note in known.work.notes)
    return Originals(
        _ids_by_name(decisions.recordings),
        lambda id_: _turn_rows(decisions.recordings[id_]),
        [*dict.fromkeys(headings)],
    )


def _turn_rows(known: KnownRecording) -> list[Original]:
    written = dict.fromkeys(turn for _, turns in known.history() for turn in turns)
    rows = []
    for turn in [*written, *known.work.turns]:
        cells = {"label": turn.label, "name": turn.display_name, "singer": text_of(turn)}
        rows.append(Original(cells | {"file": known.file}, turn.span, content_sum(turn)))

    spans = [turn.span for turn in known.turns()]
    for span, cells in zip(spans, cells_for(spans, known.work.notes), strict=True):
        rows.append(Original(cells, span))
    for note in known.work.notes:
        rows.append(Original({note.heading: note.text}, Span(note.start, note.end)))
    for tier in known.work.tiers:  # A table shows each of a person's annotations as a point.
        for start, _, text in tier.intervals:
            rows.append(Original({"singer": text}, Span(round(start, 3), round(start, 3))))
    return rows


def _ids_by_name(recordings: Mapping[str, KnownRecording]) -> dict[str, str]:
    """Of the recordings that we have written about. An id outranks another's former name."""
    written = {id_: known for id_, known in recordings.items() if known.versions}
    ids = {}
    for id_, known in written.items():
        for name in filter(None, (known.file, *known.former_ids)):
            ids[name] = id_
    if len(shown := [id_ for id_, known in written.items() if known.shown]) == 1:
        ids[""] = shown[0]
    return ids | {id_: id_ for id_ in written}
