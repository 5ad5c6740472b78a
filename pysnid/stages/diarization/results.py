"""The recipe's last steps: its results as a `Project`, and their scores against a reference."""

import json
import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import numpy as np

from pysnid.diarization.tuning import COLLAR, compare_segments
from pysnid.errors import UserError
from pysnid.formats.files import digest_of, read_text, write_text
from pysnid.formats.ids import file_stems
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.metrics.boundaries import BoundaryCounts
from pysnid.paper.dcap import DcapSettings, segment
from pysnid.pipelines import scoring
from pysnid.project.files import TIMELINES, shown
from pysnid.project.indexing import embed_ahead
from pysnid.project.media import listening, media_entry
from pysnid.project.methods import Methods
from pysnid.project.progress import Watch
from pysnid.project.project import NONE, Project
from pysnid.project.running import accept_tapes, publish_tapes
from pysnid.report import results as report
from pysnid.report.page import PAGE
from pysnid.stages.comparison import write_tallies
from pysnid.stages.demo import NOTICE
from pysnid.stages.diarization.inputs import Answers, OnDemand
from pysnid.stages.diarization.steps import open_features
from pysnid.stages.features import seconds_of
from pysnid.stages.runner import Run
from pysnid.store.analysis import Analysis
from pysnid.store.cache import Cache
from pysnid.store.folders import DECISIONS, RECIPE_RESULTS, SYNTHETIC
from pysnid.store.opening import load_store
from pysnid.store.publishing import published_as
from pysnid.store.records import SourceOptions
from pysnid.store.results import result_of
from pysnid.store.store import SINGERS, TABLES, Store, file_digest

_TIMELINE, _COUNTS = "timeline.png", "counts.json"

logger = logging.getLogger(__name__)


def take_edits(
    out: Path, data: Path, corrections: Path | None = None, tier: str | None = None
) -> None:
    """Take the edits in a folder of results, and any corrections, into its decisions."""
    project = Project.owned_by(out, RECIPE_RESULTS)
    with project.holding() as workspace:
        _scan_alone(project, workspace.store, data, None)
        if corrections:
            project.correct(corrections, tier)


def write_results(
    run: Run,
    data: Path,
    answers: Path,
    format: str = "",
    corrections: Path | None = None,
    tier: str | None = None,
    analysis_cache: Path | None = None,
) -> None:
    """Make the answers a project's results. It also draws each recording's timeline."""
    truth, found = read_data_dir(data), Answers.read(answers)
    settings, analyses = found.settings, run.shared_cache(analysis_cache)
    singer_list = None
    if "unlinked" in settings:
        # The project links again, with what people have decided and the numbers it gave before.
        found, singer_list = Answers.read(Path(settings["unlinked"])), answers / SINGERS
    project = Project.owned_by(run.out, RECIPE_RESULTS)

    def inputs() -> object:
        # An older table that has been put back changes no decision, but must be replaced.
        files = [*(run.out / name for name in (DECISIONS, *TABLES)), answers / SINGERS]
        return format, truth, settings, list(map(found.state, found)), list(map(file_digest, files))

    if run.is_skipped:
        run.is_current(inputs())
        return
    if run.is_planner:
        with project.holding() as workspace:
            singers = settings.get("singers") or NONE
            project.configure(link=singer_list is not None, formats=[format], singers=singers)
            _note_recipe(workspace.store, settings, analyses, singer_list)
            _scan_alone(project, workspace.store, data, settings)
            if corrections:
                project.correct(corrections, tier)
            accept_tapes(workspace, found)
    drawn = _draw_timelines(run, truth, found, analyses)

    def add_timelines(draft: Path) -> None:
        (draft / TIMELINES).mkdir()
        for label, stem in file_stems(drawn).items():
            shutil.copyfile(drawn[label] / _TIMELINE, draft / TIMELINES / f"{stem}.png")

    with project.holding() as workspace:
        publish_tapes(workspace, Watch(), add_timelines)
    run.note_current(inputs(), with_results=False)
    rttm, page = (published_as(run.out, name) for name in ("rttm", PAGE))
    logger.info("Wrote %s; open %s to listen", rttm, page)


def score(run: Run, data: Path, features: Path, answers: Path, config: Path | None = None) -> None:
    """Score the answers, and set DCAP beside the best single penalty."""
    truth, found = read_data_dir(data), Answers.read(answers)
    references, uems = truth.turns or {}, truth.uem or {}
    method, stored = open_features(features, config)

    def state(id_: str) -> object:
        return method.dcap, stored.state(id_), found.state(id_), references[id_], uems.get(id_)

    def count_boundaries(id_: str, folder: Path) -> None:
        """For DCAP, and then for each of its penalties alone."""
        regions, counts = found[id_].regions, []
        singles = segment(stored[id_]["mfcc"], regions, method.dcap.penalties)
        for boundaries in (method.dcap.kept(found[id_].votes), *singles):
            counts.append(
                astuple(compare_segments(references[id_], regions, boundaries, uems.get(id_)))
            )
        write_text(folder / _COUNTS, json.dumps(counts))

    ids = [id_ for id_ in found if id_ in references and id_ in stored]
    counted = run.jobs(ids, state, count_boundaries, "diarization", stored.size)

    def write(draft: Path) -> None:
        turns = OnDemand(found, lambda id_: found[id_].turns)
        scores = scoring.score(references, turns, truth.uem, COLLAR)
        _write_scores(scores, data, truth, _dcap_against_one_penalty(method.dcap, counted), draft)

    run.publish(write, (truth, list(map(found.state, found))))


def score_rttm(run: Run, data: Path, hypothesis: Path) -> None:
    """Score another system's turns as `score` does ours, so that the two can be compared."""
    truth = read_data_dir(data)
    scores = scoring.score(truth.turns or {}, hypothesis, truth.uem, COLLAR)
    if not scores.total.boundaries.hypothesis:
        raise UserError(
            f"--hypothesis has no turn in any of the recordings; use the ids in {data / 'wav.scp'}",
            hypothesis,
        )
    run.publish(lambda draft: _write_scores(scores, data, truth, [], draft), (truth, scores))


def _write_scores(
    scores: scoring.Scores, data: Path, truth: DataDir, notes: Sequence[str], draft: Path
) -> None:
    notice = NOTICE if (data / SYNTHETIC).exists() else ""
    write_text(draft / "scores.txt", "\n".join([scores.table(), *notes]) + "\n" + notice)
    write_text(draft / "scores.json", scores.as_json() + "\n")
    digests = {}
    for id_ in scores.recordings:
        turns = sorted((*turn.span, turn.label) for turn in (truth.turns or {}).get(id_, []))
        digests[id_] = digest_of(turns, (truth.uem or {}).get(id_))
    write_tallies(scores.tallies(digests), draft)


def _note_recipe(
    store: Store, settings: Mapping[str, Any], analyses: Cache, singer_list: Path | None
) -> None:
    """Tell the project what it needs to relabel a recording after an edit, as the recipe would."""
    store.settings.voice_model = settings.get("voice_model", store.settings.voice_model)
    store.settings.can_analyse = settings.get("can_analyse", False)
    store.settings.cache = str(analyses.folder.absolute())
    if singer_list:
        store.settings.singer_list = os.path.relpath(singer_list, store.folder)


def _draw_timelines(run: Run, truth: DataDir, found: Answers, analyses: Cache) -> dict[str, Path]:
    """Draw each recording in a job, which also does the slow parts of publishing it."""
    store, clips = load_store(run.out), truth.whole_recordings().utterances
    recordings = {recording.label: recording for recording in store.listed()}
    methods = Methods(store)

    def picture_of(label: str) -> report.Recording:
        return shown(store, recordings[label], result_of(store, recordings[label]), truth)

    def lacks_media(label: str) -> bool:
        return not media_entry(Analysis.of(clips[label], analyses)).is_whole()

    def draw(label: str, folder: Path) -> None:
        from pysnid.report.pictures import draw_timeline

        analysis = Analysis.of(clips[label], analyses)
        if lacks_media(label):
            analysis.features({}, listening(analysis))
        if not recordings[label].published:  # Otherwise, the index has most of its parts.
            embed_ahead(store, methods, recordings[label], analysis)
        draw_timeline(picture_of(label), folder / _TIMELINE, collar=COLLAR)

    return run.jobs(
        [label for label in recordings if label in found],
        state=picture_of,
        compute=draw,
        computation="media",
        cost=lambda label: seconds_of(clips[label].audio),
        has_lapsed=lacks_media,
    )


def _scan_alone(
    project: Project, store: Store, data: Path, settings: Mapping[str, Any] | None
) -> None:
    """Make the data directory the project's only source. Without `settings`, its options stay."""
    source = str(data.absolute())
    last = next(reversed(store.sources.values()), SourceOptions())
    options = {}
    for name in (field.name for field in fields(SourceOptions)):
        value = getattr(last, name) if settings is None else settings.get(name)
        # A file that the last run was given may have gone since.
        if value and (name not in ("regions", "reco2num_spk") or Path(value).exists()):
            options[name] = value
    for recording in store.recordings.values():
        recording.source = recording.source and source
    project.scan([source], options)


def _dcap_against_one_penalty(dcap: DcapSettings, counted: Mapping[str, Path]) -> list[str]:
    if not counted:
        return []
    counts = [json.loads(read_text(folder / _COUNTS)) for folder in counted.values()]
    voted, *singles = (BoundaryCounts(*total) for total in np.sum(counts, axis=0).tolist())
    best, penalty = max(zip(singles, dcap.penalties, strict=True), key=lambda pair: pair[0].f)
    rows = {
        f"DCAP, {dcap.min_penalty:g} to {dcap.max_penalty:g}, S0 = {dcap.min_votes}": voted,
        f"best single penalty in hindsight, {penalty:g}": best,
    }
    lines = [f"\n{'Boundaries before clustering':<40}{'prec.':>8}{'recall':>8}{'F':>8}"]
    for name, row in rows.items():
        lines.append(f"{name:<40}{row.precision:8.2f}{row.recall:8.2f}{row.f:8.2f}")
    return lines
