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
"""The number of mistakes that can be listened to, for the main system."""
MAX_OTHER_MISTAKES = 20
"""The same number for each other system."""
MAX_SECONDS = 30
"""How much of each mistaken clip is copied for listening."""


@dataclass(frozen=True, eq=False)
class _System:
    name: str
    clips: int
    wrong: int
    confusion: Confusion
    mistakes: list[Decision]
    """The mistakes to listen to, the most confident first."""

    @classmethod
    def of(cls, name: str, decisions: Sequence[Decision], most: int) -> Self:
        """Summarise a system's decisions, and choose at most `most` of its mistakes.

        One mistake from each cell of the confusion matrix is chosen before a second from any.
        """
        wrong = [decision for decision in decisions if decision.answer != decision.singer]
        wrong.sort(key=lambda decision: (-(decision.confidence or 0), decision.id))
        cells_seen = set()
        firsts, repeats = [], []
        for index, decision in enumerate(wrong):
            cell = decision.singer, decision.answer
            if cell in cells_seen:
                repeats.append(index)
            else:
                firsts.append(index)
                cells_seen.add(cell)
        chosen = (firsts + repeats)[:most]
        mistakes = [wrong[index] for index in sorted(chosen)]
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
    """Write the page of an identification run.

    Parameters
    ----------
    accuracies
        The accuracy of each system, for the table and the chart.
    decisions
        The main system's hypothesis for each test clip.
    draft
        The folder to write into.
    decided_by
        The name of the main system.
    others
        The decisions of other systems, by name. An entry for `decided_by` is ignored.
    synthetic
        Whether the page should say that the audio is synthetic.
    """
    systems = [_System.of(decided_by, decisions, MAX_MISTAKES)]
    for name, other_decisions in others.items():
        if name != decided_by:
            systems.append(_System.of(name, other_decisions, MAX_OTHER_MISTAKES))
    clips = dict.fromkeys(mistake.audio for system in systems for mistake in system.mistakes)
    files = {clip: f"{ASSETS}/mistake-{number}.flac" for number, clip in enumerate(clips, 1)}
    (draft / ASSETS).mkdir(parents=True, exist_ok=True)
    for clip, file in files.items():
        write_listening_copy(_opening(clip.blocks()), draft / file)

    table: dict[str, dict[int | None, float]] = {}
    for accuracy in accuracies:
        table.setdefault(accuracy.system, {})[accuracy.clips] = accuracy.percent
    amounts = sorted(
        {accuracy.clips for accuracy in accuracies},
        key=lambda amount: -1 if amount is None else amount,
    )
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
