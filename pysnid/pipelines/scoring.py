"""Score a diarization hypothesis against a reference, for each recording and in total."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Self, TypeAlias

from pysnid.errors import UserError
from pysnid.formats.annotations.collect import Reference, current_sheets, reference_of, timelines_of
from pysnid.formats.annotations.matching import some, with_shared_ids
from pysnid.formats.annotations.roles import NoSuchTierError
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.rttm import MAX_SECONDS, read_uem
from pysnid.metrics import der
from pysnid.metrics.boundaries import TOLERANCE, BoundaryCounts, compare_boundaries
from pysnid.metrics.comparison import Comparison, Tallies, Tally, compare_tallies
from pysnid.metrics.der import ErrorTimes, extent, jaccard_errors
from pysnid.store.annotations import read_sheets
from pysnid.timeline import Span, Timelines, Turn, intersect

Location: TypeAlias = str | PathLike[str]
Turns: TypeAlias = Location | Mapping[str, Sequence[Turn]]

_HEADINGS = ("scored s", "missed", "false al.", "confusion", "DER", "JER", "prec.", "recall", "F")
_OVERLAP_HEADINGS = ("overlap s", "ovl. DER")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Score:
    """The errors of one recording, or of a sum of recordings. Rates are in percent."""

    errors: ErrorTimes = field(default_factory=ErrorTimes)
    boundaries: BoundaryCounts = field(default_factory=BoundaryCounts)
    jaccard_errors: tuple[float, ...] = ()
    """The Jaccard error of each reference singer in each recording."""
    overlap: ErrorTimes | None = None
    """The part of `errors` where the reference has several singers, if any such time is scored."""

    def __add__(self, other: Self) -> Self:
        overlaps = [score.overlap for score in (self, other) if score.overlap]
        return type(self)(
            self.errors + other.errors,
            self.boundaries + other.boundaries,
            self.jaccard_errors + other.jaccard_errors,
            sum(overlaps, ErrorTimes()) if overlaps else None,
        )

    @property
    def der(self) -> float:
        return self.errors.der

    @property
    def jer(self) -> float:
        return fmean(self.jaccard_errors) if self.jaccard_errors else self.der

    def figures(self) -> dict[str, float]:
        boundaries = self.boundaries
        return {
            **_error_figures(self.errors),
            "jer": self.jer,
            "boundary_precision": boundaries.precision,
            "boundary_recall": boundaries.recall,
            "boundary_f": boundaries.f,
        }

    def overlap_figures(self) -> dict[str, float]:
        """Give DER and its parts inside overlaps, or nothing if none was scored."""
        figures = _error_figures(self.overlap) if self.overlap else {}
        return {f"overlap_{name}": figure for name, figure in figures.items()}


@dataclass(frozen=True)
class Scores:
    """The score of each recording, and the conditions under which they were computed."""

    recordings: dict[str, Score]
    collar: float
    ignore_overlap: bool
    region: str
    """What was scored, in words."""

    @property
    def total(self) -> Score:
        return sum(self.recordings.values(), Score())

    def table(self) -> str:
        rows = [*self.recordings.items(), ("TOTAL", self.total)]
        width = max(len("recording"), *(len(name) for name, _ in rows))
        headings = [*_HEADINGS, *(_OVERLAP_HEADINGS if self.total.overlap else ())]
        lines = [f"{'recording':<{width}}" + "".join(f" {word:>9}" for word in headings)]
        for name, result in rows:
            figures = [*result.figures().values()]
            if result.overlap:
                figures += [result.overlap.scored, result.overlap.der]
            cells = [f"{figure:.2f}" for figure in figures]
            cells += ["-"] * (len(headings) - len(cells))
            lines.append(f"{name:<{width}}" + "".join(f" {cell:>9}" for cell in cells))
        lines.append(self.conditions())
        lines.append(f"Precision, recall and F are of boundaries, within {TOLERANCE:g} s.")
        if self.total.overlap:
            lines.append(
                "The last two columns are of overlaps: two or more voices in the reference."
            )
        return "\n".join(lines)

    def conditions(self) -> str:
        overlap = "ignored" if self.ignore_overlap else "scored"
        return (
            f"Rates in %. Collar: {self.collar:g} s on each side. Overlap: {overlap}. "
            f"Scored region: {self.region}."
        )

    def tallies(self, references: Mapping[str, str] = {}) -> Tallies:
        """Give each recording's share of each rate, with any digest of its reference."""
        tallies: Tallies = {}
        for id_, recording in self.recordings.items():
            errors, jaccard = recording.errors, recording.jaccard_errors
            shares = {
                "DER": (errors.wrong, errors.scored),
                "missed": (errors.missed, errors.scored),
                "false alarm": (errors.false_alarm, errors.scored),
                "confusion": (errors.confusion, errors.scored),
                "JER": (sum(jaccard) / 100, len(jaccard)),
            }
            for measure, (part, whole) in shares.items():
                tallies.setdefault(measure, {})[id_] = Tally(part, whole, references.get(id_, ""))
        return tallies

    def as_json(self) -> str:
        """Format the totals, the conditions and each recording's figures as JSON."""
        return json.dumps(self.as_dict(), indent=2)

    def as_dict(self) -> dict[str, object]:
        def rounded(result: Score) -> dict[str, float]:
            figures = result.figures() | result.overlap_figures()
            return {name: round(value, 4) for name, value in figures.items()}

        conditions = {
            "collar": self.collar,
            "overlap": "ignored" if self.ignore_overlap else "scored",
            "region": self.region,
            "boundary_tolerance": TOLERANCE,
        }
        recordings = {name: rounded(result) for name, result in self.recordings.items()}
        return {**rounded(self.total), **conditions, "recordings": recordings}


@dataclass(frozen=True)
class ComparedScores:
    """Several hypotheses against one reference.

    Attributes
    ----------
    systems
        Each one's scores, by its name.
    comparison
        Their rates with intervals, and their paired differences from the first.
    """

    systems: dict[str, Scores]
    comparison: Comparison

    def table(self) -> str:
        return f"{self.comparison.table()}\n{self.systems[self.comparison.baseline].conditions()}"

    def as_json(self) -> str:
        content = {
            "baseline": self.comparison.baseline,
            "comparison": self.comparison.records(),
            "systems": {name: scores.as_dict() for name, scores in self.systems.items()},
        }
        return json.dumps(content, indent=2)


def score(
    reference: Turns,
    hypothesis: Turns,
    uem: Location | Mapping[str, Sequence[Span]] | None = None,
    collar: float = 0.0,
    ignore_overlap: bool = False,
    tier: str | None = None,
) -> Scores:
    """Score a diarization against a reference: DER, JER, and the F-measure of its boundaries.

    Parameters
    ----------
    reference, hypothesis
        An annotation file, a folder of them, or a mapping from recording ids to turns.
    uem
        What to score: a UEM file, or a mapping from recording ids to spans. By default it is what
        the reference covers, or else from the first turn of either side to the last.
    collar
        The seconds on each side of every reference edge that DER does not score.
    ignore_overlap
        Whether DER leaves out the times at which the reference has several singers.
    tier
        The ELAN or Praat tier that names the singers.

    Returns
    -------
    Scores
        A `Score` for each recording, and their `total`.
    """
    if not 0 <= collar <= MAX_SECONDS:
        raise UserError(f"--collar takes a number of seconds from 0 up, not {collar:g}")
    uem_regions: dict[str, list[Span]] = {}
    if uem is not None:
        for id_, pairs in (uem if isinstance(uem, Mapping) else read_uem(Path(uem))).items():
            uem_regions[id_] = [Span(*pair) for pair in pairs]
    references, hypotheses, unchecked = _read_both(reference, hypothesis, tier)
    # An empty RTTM cannot list its recordings, none of which has singing.
    ids = sorted(references.timelines if references.timelines or unchecked else uem_regions)
    if not ids:
        place = None if isinstance(reference, Mapping) else reference
        raise UserError(
            "the reference has no turn that a person made or checked; correct or check some "
            "turns, or give another reference",
            place,
        )
    unasked = hypotheses.keys() - set(ids) - unchecked
    _warn(hypothesis, "not in the reference, so they are not scored", unasked)
    with_turns = {id_ for id_ in ids if references.timelines.get(id_)}
    _warn(
        hypothesis,
        "not in the hypothesis, so all their singing counts as missed",
        with_turns - hypotheses.keys(),
    )
    if uem is not None:
        _warn(
            uem,
            "not in the UEM, so they are scored as if there were no UEM",
            set(ids) - uem_regions.keys(),
        )

    scores, descriptions = {}, set()
    for id_ in ids:
        ref_turns, hyp_turns = references.timelines.get(id_, []), hypotheses.get(id_, [])
        region, description = _region(
            uem_regions.get(id_), references.regions.get(id_), ref_turns, hyp_turns
        )
        descriptions.add(description)
        breakdown = der.compare(ref_turns, hyp_turns, region, collar, ignore_overlap)
        scores[id_] = Score(
            breakdown.times,
            compare_boundaries(ref_turns, hyp_turns, region),
            tuple(jaccard_errors(ref_turns, hyp_turns, region).values()),
            breakdown.overlap_times if breakdown.overlap_times.scored else None,
        )
    return Scores(scores, collar, ignore_overlap, "; ".join(sorted(descriptions)))


def compare(
    reference: Turns,
    hypotheses: Mapping[str, Turns],
    uem: Location | Mapping[str, Sequence[Span]] | None = None,
    collar: float = 0.0,
    ignore_overlap: bool = False,
    tier: str | None = None,
) -> ComparedScores:
    """Score several diarizations against one reference, and compare each with the first.

    Parameters
    ----------
    reference, uem, collar, ignore_overlap, tier
        As for `score`.
    hypotheses
        Each system's hypothesis, by the name that it is to have in the table.

    Returns
    -------
    ComparedScores
        Each system's scores, with intervals and paired differences from resampling the recordings.
    """
    if not hypotheses:
        raise UserError("there is nothing to compare; give at least one hypothesis")
    systems = {}
    for name, hypothesis in hypotheses.items():
        systems[name] = score(reference, hypothesis, uem, collar, ignore_overlap, tier)
    tallies = {name: scores.tallies() for name, scores in systems.items()}
    return ComparedScores(systems, compare_tallies(tallies))


def _error_figures(errors: ErrorTimes) -> dict[str, float]:
    return {
        "scored_seconds": errors.scored,
        "missed": errors.percent(errors.missed),
        "false_alarm": errors.percent(errors.false_alarm),
        "confusion": errors.percent(errors.confusion),
        "der": errors.der,
    }


def _region(
    uem: Sequence[Span] | None,
    annotated: Sequence[Span] | None,
    reference: Sequence[Turn],
    hypothesis: Sequence[Turn],
) -> tuple[Sequence[Span], str]:
    """Choose the segments of one recording to score, and describe that choice in words."""
    if uem is not None and annotated is not None:
        return intersect(uem, annotated), "what the reference covers, within the UEM"
    if uem is not None:
        return uem, "the UEM"
    if annotated is not None:
        return annotated, "what the reference covers (its UEM, or its checked segments)"
    return extent(reference, hypothesis), "from the first turn of either file to the last"


def _read_both(
    reference: Turns, hypothesis: Turns, tier: str | None
) -> tuple[Reference, Timelines, set[str]]:
    """Read the reference and the hypothesis under the same ids.

    The third result is the ids whose reference holds nothing but pysnid's unchecked output.
    """
    ref_sheets = _sheets(reference, tier)
    if not isinstance(hypothesis, Mapping) and (Path(hypothesis) / "rttm").is_file():
        hypothesis = Path(hypothesis) / "rttm"  # The result, not the corrections beside it.
    try:
        hyp_sheets = _sheets(hypothesis, tier)
    except NoSuchTierError:
        hyp_sheets = _sheets(hypothesis, None)
    if all(sheet.recording for sheet in ref_sheets):
        hyp_sheets = with_shared_ids(hyp_sheets, ref_sheets)
    sheets = current_sheets(with_shared_ids(ref_sheets, hyp_sheets), content=Sheet.work)
    references = reference_of(sheets, Path() if isinstance(reference, Mapping) else Path(reference))
    return (
        references,
        timelines_of(current_sheets(hyp_sheets)),
        sheets.keys() - references.timelines.keys(),
    )


def _sheets(turns: Turns, tier: str | None) -> list[Sheet]:
    if isinstance(turns, Mapping):
        return [Sheet(Path(), recording, timeline) for recording, timeline in turns.items()]
    return read_sheets(Path(turns), tier)


def _warn(source: object, fault: str, recordings: set[str]) -> None:
    if recordings:
        place = "" if isinstance(source, Mapping) else f"{source}: "
        logger.warning("%sthese recordings are %s: %s", place, fault, some(sorted(recordings)))
