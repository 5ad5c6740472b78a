"""The page for an identification run."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.report.confusion import count_confusions
from pysnid.report.media import write_listening_copy
from pysnid.report.page import ASSETS, write_page
from pysnid.report.results import Accuracy, Decision

MAX_MISTAKES = 50
MAX_SECONDS = 30
"""Of each mistake that is copied to listen to."""


def write_identification_report(
    accuracies: Sequence[Accuracy],
    decisions: Sequence[Decision],
    draft: Path,
    *,
    decided_by: str = "",
    synthetic: bool = False,
) -> None:
    """Write the page. `decided_by` names the system that made the decisions."""
    mistakes = [decision for decision in decisions if decision.answer != decision.singer]
    mistakes.sort(key=lambda decision: (-(decision.confidence or 0), decision.id))
    playable = {
        f"{ASSETS}/mistake-{number}.mp3": decision
        for number, decision in enumerate(mistakes[:MAX_MISTAKES], 1)
    }
    (draft / ASSETS).mkdir(parents=True, exist_ok=True)
    for file, decision in playable.items():
        write_listening_copy(_opening(decision.audio.blocks()), draft / file)

    table: dict[str, dict[int | None, float]] = {}
    for accuracy in accuracies:
        table.setdefault(accuracy.system, {})[accuracy.clips] = accuracy.percent
    amounts = sorted({a.clips for a in accuracies}, key=lambda j: -1 if j is None else j)
    charted = any(amount is not None for amount in amounts)
    if charted:
        from pysnid.report.pictures import draw_accuracy  # Slow to import.

        draw_accuracy(accuracies, draft / ASSETS / "accuracy.png")
    write_page(
        "identification",
        draft,
        ("playlist.js",),
        table=table,
        amounts=amounts,
        charted=charted,
        clips=len(decisions),
        wrong=len(mistakes),
        confusion=count_confusions(decisions),
        mistakes=playable,
        max_seconds=MAX_SECONDS,
        decided_by=decided_by,
        synthetic=synthetic,
    )


def _opening(blocks: Iterable[Samples]) -> Iterator[Samples]:
    wanted = MAX_SECONDS * SAMPLE_RATE
    for block in blocks:
        yield block[:wanted]
        wanted -= len(block)
        if wanted <= 0:
            return
