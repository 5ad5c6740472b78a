"""Who sings each clip, as tab-separated text."""

from collections.abc import Sequence

from pysnid.formats.ids import one_line
from pysnid.formats.kaldi.utterances import Utterance
from pysnid.formats.spreadsheet import protect
from pysnid.identification.model import Identification


def header_line(scored: Sequence[str] = ()) -> str:
    """Make the header of the table. `scored` names the singers who get a column of scores."""
    columns = [f"score_{name}" for name in scored]
    return table_line(["id", "singer", "confidence", "runner_up", "file", *columns])


def decision_line(clip: Utterance, found: Identification, scored: Sequence[str] = ()) -> str:
    line = table_line(
        [clip.id, found.singer, f"{found.confidence:.3f}", found.runner_up, clip.name]
    )
    return line + "".join(f"\t{found.scores[name]:.4f}" for name in scored)


def table_line(cells: Sequence[str]) -> str:
    """Join cells with tabs, so that each stays one cell of text in a spreadsheet."""
    texts = []
    for cell in cells:
        text = protect(one_line(cell))
        if text.startswith('"'):  # A spreadsheet would take this for the start of a quoted cell.
            text = '"' + text.replace('"', '""') + '"'
        texts.append(text)
    return "\t".join(texts)
