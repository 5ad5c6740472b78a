"""The experiment's table, figure, confusion matrix and report, and a verdict on each claim."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pysnid.errors import UserError
from pysnid.formats.files import digest, digest_of, write_text
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.formats.spreadsheet import read_spreadsheet, write_spreadsheet
from pysnid.metrics.comparison import Tally
from pysnid.report.identification import write_identification_report
from pysnid.report.pictures import draw_accuracy, draw_confusion
from pysnid.report.results import Accuracy, Decision
from pysnid.stages.comparison import write_tallies
from pysnid.stages.demo import NOTICE
from pysnid.stages.runner import Run
from pysnid.store.folders import SYNTHETIC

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


def summarise(run: Run, experiment: Path, data: Path, decisions: tuple[Path, ...]) -> None:
    """Set the systems' accuracies side by side.

    Parameters
    ----------
    experiment
        What `prepare_experiment` wrote.
    data
        The clips that were tested, with their singers.
    decisions
        What `identify` wrote, for each fold.
    """
    tables = []
    for folder in decisions:
        tables += [path for path in folder.glob("*.tsv") if _SYSTEM.fullmatch(path.stem)]
    if not tables:
        raise UserError("holds no decisions of the experiment's systems", decisions[0])
    tables.sort()
    clips = read_data_dir(data, references=False)

    def write(draft: Path) -> None:
        trials: dict[System, list[Decision]] = defaultdict(list)
        for path in tables:
            trials[_system(path.stem)] += _read_decisions(path, clips, data)
        order = sorted(trials, key=lambda s: (s.clips is None, s.clips, s.kind == ADAPTED))
        trials = {system: trials[system] for system in order}
        is_synthetic = (experiment / SYNTHETIC).exists()
        _write_accuracies(trials, is_synthetic, draft)
        _write_report(trials, is_synthetic, draft)

    run.publish(write, ([(path.name, digest(path)) for path in tables], clips))


def _read_decisions(path: Path, clips: DataDir, data: Path) -> Iterator[Decision]:
    for row in read_spreadsheet(path, ("id", "singer")):
        if (clip := clips.utterances.get(row["id"])) is None:
            raise row.error(f"{row['id']} is not in {data}")
        truth, confidence = clips.speaker_name(clip.speaker), float(row["confidence"])
        yield Decision(
            clip.id, clip.name, truth, row["singer"], confidence, row["runner_up"], clip.audio
        )


def _write_accuracies(
    trials: Mapping[System, Sequence[Decision]], is_synthetic: bool, draft: Path
) -> None:
    percent, rows, tallies = {}, [], {}
    for system, decisions in trials.items():
        percent[system] = _percent_right(decisions)
        rows.append((system.kind, _column(system.clips), round(percent[system], 2), len(decisions)))
        tallies[str(system)] = tallies_by_singer(decisions)
    lines = [*_table(percent), "", *_claims(percent)]
    write_text(draft / "results.txt", "\n".join(lines) + "\n" + (NOTICE if is_synthetic else ""))
    write_spreadsheet(draft / "accuracy.csv", ("system", "J", "accuracy", "trials"), rows)
    write_tallies(tallies, draft)


def _write_report(
    trials: Mapping[System, Sequence[Decision]], is_synthetic: bool, draft: Path
) -> None:
    """Show the system that the paper proposes, at the J that it argues for."""
    shown = System(ADAPTED, 5) if System(ADAPTED, 5) in trials else list(trials)[-1]
    accuracies, first_draws = [], {}
    for system, decisions in trials.items():
        curve = system.kind if system.clips else str(system)
        accuracies.append(Accuracy(curve, system.clips or None, _percent_right(decisions)))
        first_draws[str(system)] = _first_for_each_clip(decisions)
    decisions = first_draws[str(shown)]
    write_spreadsheet(
        draft / "decisions.csv",
        ("id", "file", "singer", "answer", "confidence", "runner_up"),
        [(d.id, d.name, d.singer, d.answer, d.confidence, d.runner_up) for d in decisions],
    )
    draw_accuracy(accuracies, draft / "accuracy.png")
    draw_confusion(decisions, draft / "confusion.png")
    write_identification_report(
        accuracies,
        decisions,
        draft,
        decided_by=str(shown),
        others=first_draws,
        synthetic=is_synthetic,
    )


def _percent_right(decisions: Sequence[Decision]) -> float:
    return 100 * sum(each.answer == each.singer for each in decisions) / len(decisions)


def _first_for_each_clip(decisions: Sequence[Decision]) -> list[Decision]:
    first: dict[str, Decision] = {}
    for decision in decisions:
        first.setdefault(decision.id, decision)
    return list(first.values())


def tallies_by_singer(decisions: Sequence[Decision]) -> dict[str, Tally]:
    """Count each singer's trials, and those that were answered rightly."""
    right = Counter(each.singer for each in decisions if each.answer == each.singer)
    clips = defaultdict(list)
    for decision in decisions:
        clips[decision.singer].append(decision.id)
    tallies = {}
    for singer, ids in sorted(clips.items()):
        tallies[singer] = Tally(right[singer], len(ids), digest_of(sorted(ids)))
    return tallies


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
