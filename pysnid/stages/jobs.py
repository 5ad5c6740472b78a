"""A step in three parts: a plan, the jobs of a job runner, and a gathering.

They talk through a plan in the step's folder, so no path or setting passes through the runner.
"""

import json
import logging
import os
import typing
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, fields
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from pysnid.errors import UserError
from pysnid.formats.files import read_text, replacing, write_text
from pysnid.settings import parse
from pysnid.stages.runner import Run, Step
from pysnid.store.folders import BOOKKEEPING

STEPS = {
    "make_demo": "demo.MakeDemo",
    "make_features": "features.MakeFeatures",
    "prepare_experiment": "identification.experiment.PrepareExperiment",
    "train_gmm": "identification.models.TrainGmm",
    "adapt_map": "identification.models.AdaptMap",
    "identify": "identification.decisions.Identify",
    "score_xvectors": "identification.xvectors.ScoreXvectors",
    "add_backing": "identification.backing.AddBacking",
    "summarise": "identification.summary.Summarise",
    "make_trials": "identification.trials.MakeTrials",
    "prepare_recordings": "diarization.prepare.PrepareRecordings",
    "tune": "diarization.tune.Tune",
    "detect_singing": "diarization.steps.DetectSinging",
    "segment_dcap": "diarization.steps.SegmentDcap",
    "cluster_singers": "diarization.steps.ClusterSingers",
    "tune_xvectors": "diarization.xvectors.TuneXvectors",
    "cluster_xvectors": "diarization.xvectors.ClusterXvectors",
    "name_singers": "diarization.steps.NameSingers",
    "link_singers": "diarization.linking.LinkSingers",
    "write_results": "diarization.results.WriteResults",
    "score": "diarization.scores.ScoreTurns",
    "compare": "comparison.Compare",
}
"""Each step's class, under the name of its script. Only the one that runs is imported."""

logger = logging.getLogger(__name__)


def make_step(name: str, arguments: Sequence[str]) -> Step:
    """A step from `field=value` words. A list's field repeats, and an empty value is no value."""
    if name not in STEPS:
        raise UserError(f"there is no step {name!r}; choose from {', '.join(STEPS)}")
    module, _, class_name = STEPS[name].rpartition(".")
    kind = getattr(import_module(f"pysnid.stages.{module}"), class_name)
    hints = {field.name: field.type for field in fields(kind)}
    values: dict[str, Any] = {}
    for field, _, text in (word.partition("=") for word in arguments):
        if field not in hints:
            raise UserError(f"{name} has no argument {field!r}")
        if text:
            value = parse(field.replace("_", "-"), text, hints[field])
            is_list = typing.get_origin(hints[field]) is tuple
            values[field] = (*values.get(field, ()), value) if is_list else value
    if missing := [f.name for f in fields(kind) if f.default is MISSING and f.name not in values]:
        raise UserError(f"{name} needs {' and '.join(missing)}; see --help")
    step: Step = kind(**values)
    return step


def plan(run: Run, name: str, arguments: Sequence[str], most_jobs: int) -> int:
    """Share the pending items among jobs by their cost. Returns the number of jobs."""
    from pysnid.stages.data.rearranging import balance

    run.prepare()
    pending = run.pending()
    if not pending:
        return 0
    logger.info("%s: %d of %d to do", name, len(pending), len(run.folders))
    costs = {item: run.step.cost(item) if most_jobs > 1 else 1.0 for item in pending}
    shares = balance(costs, most_jobs)
    jobs = [{item: run.folders[item].name for item in share} for share in shares]
    settled = [*arguments, *run.step.settled_arguments()]
    content = {"step": name, "arguments": settled, "cwd": str(Path.cwd()), "jobs": jobs}
    with replacing(run.step.out / BOOKKEEPING / "plan.json") as draft:
        write_text(draft, json.dumps(content))
    return len(jobs)


def resume(out: Path) -> tuple[Run, list[dict[str, str]]]:
    """The planned step, in the planner's working directory, and each job's items."""
    content = json.loads(read_text(out / BOOKKEEPING / "plan.json"))
    os.chdir(content["cwd"])
    return Run(make_step(content["step"], content["arguments"])), content["jobs"]


def work(run: Run, share: dict[str, str]) -> None:
    for item, name in share.items():
        folder = run.step.cache / name
        if not folder.exists():
            with _noting(folder.with_suffix(".notes")):
                run.compute(item, folder)
            logger.info("%s: %s", item, "done" if folder.exists() else "failed")


def notes(run: Run, shares: Sequence[dict[str, str]]) -> list[str]:
    """The warnings of these jobs, which would otherwise lie unread in their logs."""
    paths = (run.step.cache / f"{name}.notes" for share in shares for name in share.values())
    lines = (line for path in paths if path.exists() for line in read_text(path).splitlines())
    return [*dict.fromkeys(lines)]


@contextmanager
def _noting(path: Path) -> Iterator[None]:
    handler = BufferingHandler(capacity=10_000)
    handler.setLevel(logging.WARNING)
    logging.getLogger("pysnid").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("pysnid").removeHandler(handler)
    if handler.buffer:
        write_text(path, "\n".join(record.getMessage() for record in handler.buffer))
