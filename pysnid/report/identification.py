"""The page for an identification run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.report.confusion import Confusion, count_confusions
from pysnid.report.media import write_listening_copy
from pysnid.report.page import ASSETS, write_page
from pysnid.report.results import Accuracy, Decision

MAX_MISTAKES = 50
MAX_OTHER_MISTAKES = 20
"""Of each further system."""
MAX_SECONDS = 30
"""Of each mistake that is copied to listen to."""


@dataclass(frozen=True, eq=False)
class _System:
    name: str
    clips: int
    wrong: int
    confusion: Confusion
    mistakes: list[Decision]
    """Those to listen to, the most confident first."""

    @classmethod
    def of(cls, name: str, decisions: Sequence[Decision], most: int) -> Self:
        """One mistake from each cell of the matrix is kept before a second from any."""
        wrong = [decision for decision in decisions if decision.answer != decision.singer]
        wrong.sort(key=lambda decision: (-(decision.confidence or 0), decision.id))
        firsts = {(d.singer, d.answer): at for at, d in reversed([*enumerate(wrong)])}.values()
        kept = sorted([*dict.fromkeys([*sorted(firsts), *range(len(wrong))])][:most])
        mistakes = [wrong[at] for at in kept]
        return cls(name, len(decisions), len(wrong), count_confusions(decisions), mistakes)


def write_identification_report(
    accuracies: Sequence[Accuracy],
    decisions: Sequence[Decision],
    draft: Path,
    *,
    decided_by: str = "",
    others: Mapping[str, Sequence[Decision]] = {},
    synthetic: bool = False,
) -> None:
    """Write the page. `decided_by` names the system that made the decisions, among `others`."""
    systems = [_System.of(decided_by, decisions, MAX_MISTAKES)]
    systems += (
        _System.of(name, other_decisions, MAX_OTHER_MISTAKES)
        for name, other_decisions in others.items()
        if name != decided_by
    )
    clips = dict.fromkeys(mistake.audio for system in systems for mistake in system.mistakes)
    files = {clip: f"{ASSETS}/mistake-{number}.mp3" for number, clip in enumerate(clips, 1)}
    (draft / ASSETS).mkdir(parents=True, exist_ok=True)
    for clip, file in files.items():
        write_listening_copy(_opening(clip.blocks()), draft / file)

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
        ("playlist.js", "identification.js"),
        table=table,
        amounts=amounts,
        charted=charted,
        systems=systems,
        opening=next((system for system in systems if system.wrong), systems[0]),
        files=files,
        max_seconds=MAX_SECONDS,
        synthetic=synthetic,
    )


def _opening(blocks: Iterable[Samples]) -> Iterator[Samples]:
    wanted = MAX_SECONDS * SAMPLE_RATE
    for block in blocks:
        yield block[:wanted]
        wanted -= len(block)
        if wanted <= 0:
            return
