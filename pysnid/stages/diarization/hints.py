"""What the user says about the recordings, read from options and files."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.collect import current_sheets, timelines_of
from pysnid.formats.kaldi.datadir import DataDir, Utterance, read_data_dir
from pysnid.formats.kaldi.tables import read_entries
from pysnid.pipelines.diarization import Hints, singer_count
from pysnid.pipelines.features import segments_of
from pysnid.stages.diarization.answers import Answers
from pysnid.stages.diarization.arguments import note_arguments
from pysnid.stages.features import seconds_of
from pysnid.stages.runner import Step
from pysnid.store.analysis import Analysis
from pysnid.store.annotations import read_sheets, read_work
from pysnid.store.work import Work, as_corrections
from pysnid.timeline import Span, Timelines, sung, union

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RecordingStep(Step):
    """A step over the recordings of a data directory. It reads only the hints that it is given."""

    data: Path
    regions: Path | None = None
    corrections: Path | None = None
    tier: str | None = None
    num_singers: int | None = None
    min_singers: int | None = None
    max_singers: int | None = None
    reco2num_spk: Path | None = None

    @cached_property
    def source(self) -> DataDir:
        return read_data_dir(self.data, references=False)

    @cached_property
    def recordings(self) -> dict[str, Utterance]:
        return self.source.whole_recordings().utterances

    @cached_property
    def segments(self) -> dict[str, list[Span]]:
        """The only stretches of each recording to label."""
        return segments_of(self.source)

    @cached_property
    def work(self) -> dict[str, Work]:
        if self.corrections is None:
            return {}
        return read_work(self.corrections, self.tier, file_names(self.source))

    @cached_property
    def hints(self) -> dict[str, Hints]:
        return self.hints_with(self.work, self.segments)

    def hints_with(self, work: Mapping[str, Work], ids: Iterable[str]) -> dict[str, Hints]:
        corrections = as_corrections({i: w for i, w in work.items() if i in self.recordings})
        regions, counts = self._regions, self._counts
        return {
            id_: Hints(
                None if regions is None else union(t.span for t in sung(regions.get(id_, []))),
                corrections.get(id_, []),
                singer_count(counts[id_], None, None)
                if id_ in counts
                else singer_count(self.num_singers, self.min_singers, self.max_singers),
                self.segments[id_],
                work.get(id_, Work()).accompaniment,
                [answer for answer in work.get(id_, Work()).answers if not answer.elsewhere],
            )
            for id_ in ids
        }

    def tidy(self) -> None:
        note_arguments(self)

    def analysis(self, id_: str) -> Analysis:
        return Analysis.of(self.recordings[id_], self.analyses)

    def items(self) -> Mapping[str, object]:
        return dict.fromkeys(self.recordings)

    def cost(self, item: str) -> float:
        return seconds_of(self.recordings[item].audio)

    @cached_property
    def _regions(self) -> Timelines | None:
        if self.regions is None:
            return None
        names = file_names(self.source)
        sheets = read_sheets(self.regions, self.tier, [*names.values()])
        regions = timelines_of(current_sheets(sheets, names))
        if absent := sorted(self.recordings.keys() - regions.keys()):
            logger.warning("%s: gives no singing in %s", self.regions, ", ".join(absent[:10]))
        return regions

    @cached_property
    def _counts(self) -> dict[str, int]:
        entries = read_entries(self.reco2num_spk) if self.reco2num_spk else {}
        for value, line in entries.values():
            if not (value.isdecimal() and len(value) < 7 and int(value) > 0):
                message = f"expected a number of singers, not {value[:40]!r}"
                raise UserError(message, self.reco2num_spk, line)
        if self.reco2num_spk and not entries.keys() & self.recordings.keys():
            raise UserError("has the id of none of these recordings", self.reco2num_spk)
        return {id_: int(entry.value) for id_, entry in entries.items()}


@dataclass(frozen=True, kw_only=True)
class LaterStep(RecordingStep):
    """A step over the recordings that an earlier one has answers for."""

    answers: Path

    @cached_property
    def earlier(self) -> Answers:
        return Answers.read(self.answers)

    def items(self) -> Mapping[str, object]:
        return {id_: self.earlier.state(id_) for id_ in self.earlier if id_ in self.recordings}


def file_names(data: DataDir) -> dict[str, str]:
    """Each recording's original file name, by its id."""
    return {each.recording: each.name for each in data.utterances.values()}
