"""The experiment's table, figure, confusion matrix and report, and a verdict on each claim."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pysnid.errors import UserError
from pysnid.formats.files import digest, digest_of, write_text
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.formats.spreadsheet import read_spreadsheet, write_spreadsheet
from pysnid.report.identification import write_identification_report
from pysnid.report.pictures import draw_accuracy, draw_confusion
from pysnid.report.results import Accuracy, Decision
from pysnid.stages.comparison import Tally, write_tallies
from pysnid.stages.demo import NOTICE, SYNTHETIC
from pysnid.stages.runner import Step

SPEECH, SINGING, ADAPTED = "speech only", "singing only", "speech + MAP"
POOR_BY = 5.0
"""Points by which speech alone must trail the best singing-only system to have done poorly."""

_SYSTEM = re.compile(r"(gmm|map)_(?:(speech)|singing_all|singing_j([0-9]+)_draw[0-9]+)")


class System(NamedTuple):
    kind: str
    clips: int | None
    """J. None stands for all of the clips."""

    def __str__(self) -> str:
        amount = "all clips" if self.clips is None else f"J = {self.clips}"
        return self.kind if self.kind == SPEECH else f"{self.kind}, {amount}"


@dataclass(frozen=True, kw_only=True)
class Summarise(Step):
    experiment: Path
    data: Path
    """The clips that were tested, with their singers."""
    decisions: tuple[Path, ...]
    """What `Identify` wrote, for each fold."""

    @cached_property
    def tables(self) -> list[Path]:
        every = sorted(path for folder in self.decisions for path in folder.glob("*.tsv"))
        if not (tables := [path for path in every if _SYSTEM.fullmatch(path.stem)]):
            raise UserError("holds no decisions of the experiment's systems", self.decisions[0])
        return tables

    @cached_property
    def clips(self) -> DataDir:
        return read_data_dir(self.data, references=False)

    def inputs(self) -> object:
        return [(path.name, digest(path)) for path in self.tables], self.clips

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        trials: dict[System, list[Decision]] = defaultdict(list)
        for path in self.tables:
            trials[_system(path.stem)] += self._read(path)
        order = sorted(trials, key=lambda s: (s.clips is None, s.clips, s.kind == ADAPTED))
        percent = {
            system: 100 * sum(d.answer == d.singer for d in trials[system]) / len(trials[system])
            for system in order
        }
        synthetic = (self.experiment / SYNTHETIC).exists()
        lines = [*_table(percent), "", *_claims(percent)]
        write_text(draft / "results.txt", "\n".join(lines) + "\n" + NOTICE * synthetic)
        write_spreadsheet(
            draft / "accuracy.csv",
            ("system", "J", "accuracy", "trials"),
            [(s.kind, _column(s.clips), round(percent[s], 2), len(trials[s])) for s in order],
        )
        write_tallies({str(system): _by_singer(trials[system]) for system in order}, draft)

        # The report shows the system that the paper proposes, at the J that it argues for.
        shown = System(ADAPTED, 5) if System(ADAPTED, 5) in trials else order[-1]
        firsts = {str(s): [*{d.id: d for d in reversed(trials[s])}.values()][::-1] for s in order}
        decisions = firsts[str(shown)]
        accuracies = [
            Accuracy(s.kind if s.clips else str(s), s.clips or None, percent[s]) for s in order
        ]
        write_spreadsheet(
            draft / "decisions.csv",
            ("id", "file", "singer", "answer", "confidence", "runner_up"),
            [(d.id, d.name, d.singer, d.answer, d.confidence, d.runner_up) for d in decisions],
        )
        draw_accuracy(accuracies, draft / "accuracy.png")
        draw_confusion(decisions, draft / "confusion.png")
        write_identification_report(
            accuracies, decisions, draft, decided_by=str(shown), others=firsts, synthetic=synthetic
        )

    def _read(self, path: Path) -> Iterator[Decision]:
        for row in read_spreadsheet(path, ("id", "singer")):
            if (clip := self.clips.utterances.get(row["id"])) is None:
                raise row.error(f"{row['id']} is not in {self.data}")
            truth, confidence = self.clips.speaker_name(clip.speaker), float(row["confidence"])
            yield Decision(
                clip.id, clip.name, truth, row["singer"], confidence, row["runner_up"], clip.audio
            )


def _by_singer(decisions: Sequence[Decision]) -> dict[str, Tally]:
    right = Counter(each.singer for each in decisions if each.answer == each.singer)
    clips = defaultdict(list)
    for each in decisions:
        clips[each.singer].append(each.id)
    return {
        s: Tally(right[s], len(ids), digest_of(sorted(ids))) for s, ids in sorted(clips.items())
    }


def _system(name: str) -> System:
    parts = _SYSTEM.fullmatch(name)
    assert parts
    if parts[2]:
        return System(SPEECH, 0)
    return System(ADAPTED if parts[1] == "map" else SINGING, int(parts[3]) if parts[3] else None)


def _column(clips: int | None) -> str:
    return "all" if clips is None else str(clips)


def _table(percent: Mapping[System, float]) -> Iterator[str]:
    counts = [*dict.fromkeys(system.clips for system in percent)]
    yield "Accuracy in %, by the number of sung clips per person (J)"
    yield f"{'J':<14}" + "".join(f"{_column(count):>7}" for count in counts)
    for kind in dict.fromkeys(system.kind for system in percent):
        row = (percent.get(System(kind, count)) for count in counts)
        yield f"{kind:<14}" + "".join(f"{'-':>7}" if p is None else f"{p:7.1f}" for p in row)


def _claims(percent: Mapping[System, float]) -> Iterator[str]:
    def of(kind: str, counts: Sequence[int] = ()) -> list[float]:
        wanted = (s for s in percent if s.kind == kind and (not counts or s.clips in counts))
        return [percent[system] for system in wanted]

    speech, singing, adapted = of(SPEECH), of(SINGING), of(ADAPTED)
    pairs = [*zip(of(ADAPTED, (1, 5)), of(SINGING, (1, 5)), strict=False)]
    claims = {
        f"Speech models alone do poorly ({POOR_BY:g} points or more under singing models)": [
            each <= max(singing) - POOR_BY for each in speech if singing
        ],
        "MAP improves on them, at every J": [new > old for new in adapted for old in speech],
        "MAP beats singing-only models at J = 1 and 5": [ours > theirs for ours, theirs in pairs],
    }
    yield "The paper's claims"
    for claim, tests in claims.items():
        verdict = "not tested" if not tests else "held" if all(tests) else "did not hold"
        yield f"  {claim}: {verdict}"
