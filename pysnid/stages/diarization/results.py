"""A diarization's output folder: RTTM, UEM, the tables, annotation files and the report."""

import logging
import shutil
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pysnid.diarization.result import Diarization, Dispute
from pysnid.diarization.tuning import COLLAR
from pysnid.formats.annotations import write_annotations
from pysnid.formats.annotations.turns import TURNS, write_turns
from pysnid.formats.annotations.writing import formats_in
from pysnid.formats.files import digest
from pysnid.formats.ids import file_stems
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.formats.rttm import write_rttm, write_uem
from pysnid.frontend.base import Features, FrontEnd
from pysnid.items.item import Item
from pysnid.report.diarization import write_diarization_report
from pysnid.report.media import media_folder
from pysnid.report.page import PAGE
from pysnid.report.results import Recording
from pysnid.stages.demo import SYNTHETIC
from pysnid.stages.diarization.answers import OnDemand
from pysnid.stages.diarization.arguments import arguments_of, steps_before
from pysnid.stages.diarization.hints import LaterStep, RecordingStep, file_names
from pysnid.stages.media import heard_outline, listening, media_files, release_media
from pysnid.store.analysis import prune
from pysnid.store.annotations import read_sheets
from pysnid.store.folders import DECISIONS, check_inputs
from pysnid.store.items import catalogued
from pysnid.store.output import SINGERS, TABLES
from pysnid.store.publishing import published_as
from pysnid.store.recordings import outline_of
from pysnid.store.results import Results
from pysnid.timeline import Span, intersect

logger = logging.getLogger(__name__)


def no_pause() -> None:
    """For a run that gives way to nobody."""


@dataclass(frozen=True, kw_only=True)
class ResultStep(RecordingStep):
    """What the recipe's last step and `pysnid diarize` share."""

    format: str = ""
    """Kinds of annotation file to write, joined by commas."""
    pause: Callable[[], None] = no_pause
    """Called between recordings. It may raise, which leaves the folder as it was."""

    @cached_property
    def results(self) -> Results:
        """The folder's decisions, with every edit and correction so far. Read it under the lock."""
        places = (each.audio.location for each in self.recordings.values())
        check_inputs(self.out, (place for place in places if isinstance(place, Path)))
        results = Results(self.out, self.command)
        results.recognise(self.recordings)
        if self.corrections and self.corrections.name != DECISIONS:
            names = [*file_names(self.source).values()]
            given = read_sheets(self.corrections, self.tier, names, into=results)
            results.correct(self.recordings, given, self.corrections)
        return results

    @cached_property
    def truth(self) -> DataDir:
        """Holds the reference, if there is one to show."""
        return DataDir({})

    @property
    @abstractmethod
    def is_linked(self) -> bool: ...

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """All that `pysnid review` needs to make the same results again."""

    def prepare(self) -> None:
        formats_in(self.format)
        if self.results.news or not self.results.is_new:
            self.results.save()

    def media(self, id_: str) -> list[Path]:
        return media_files(self.analysis(id_), media_folder(self.out, id_))

    def outline(self, id_: str) -> list[int]:
        """Of the whole file, so an analysis of one channel does not give it."""
        audio, known = self.recordings[id_].audio, self.results.decisions.recordings[id_]
        if known.outline or not known.content:
            return known.outline
        return heard_outline(self.analysis(id_)) if audio.channel is None else outline_of(audio)

    def has_lapsed(self, item: str) -> bool:
        return not self.media(item)

    def analyse(
        self, id_: str, front_ends: Mapping[str, FrontEnd], has_spare_core: bool = False
    ) -> Features:
        """The same decode makes the page's media, if they are missing."""
        analysis = self.analysis(id_)
        listener = None if self.media(id_) else listening(analysis, has_spare_core)
        return analysis.features(front_ends, listener)

    def inputs(self) -> object:
        # An older table that has been put back changes no decision, but must be replaced.
        files = (self.out / name for name in (DECISIONS, *TABLES))
        return formats_in(self.format), self.source, [digest(f) for f in files if f.is_file()]

    def publishing(self) -> AbstractContextManager[Path]:
        return self.results.publishing(
            [*filter(None, (self.corrections, self.regions))], self.is_kept
        )

    def is_kept(self, name: str) -> bool:
        """Whether a file from an earlier run stays, though this one does not write it."""
        return name in self._in_place

    def tidy(self) -> None:
        if self.analysis_cache is None:
            prune(self.analyses, self.recordings)
            for id_ in self.recordings:
                if self.results.decisions.recordings[id_].shown:
                    release_media(self.analysis(id_))

    def summary(self) -> str:
        rttm, page = (published_as(self.out, name) for name in ("rttm", PAGE))
        return f"Wrote {rttm}; open {page} to listen"

    def shown(self, id_: str, found: Diarization, items: Sequence[Item] = ()) -> Recording:
        reference, scored = (self.truth.turns or {}).get(id_), (self.truth.uem or {}).get(id_)
        if reference is None and scored is not None:
            reference = []
        name = self.recordings[id_].name
        return Recording(
            id_, name, found.duration, found.turns, found.votes, reference, scored, items
        )

    def write(self, answers: Mapping[str, Diarization], draft: Path) -> None:
        turns, examined = OnDemand(answers, lambda id_: answers[id_].turns), {}
        self.results.show_only(answers.keys())
        self.results.decisions.options = self.options()
        known = self.results.decisions.recordings
        items = {
            id_: [
                replace(i, turns=())
                for i in catalogued(found.item_spans, found.turns, known[id_].work)
            ]
            for id_, found in answers.items()
        }
        self.results.write_items(items, draft)
        stems = file_stems(answers)
        for id_, found in answers.items():
            self.pause()
            whole = [Span(0.0, found.duration)]
            examined[id_] = intersect(self.segments[id_], whole)
            if not found.singing:
                logger.warning("%s: no singing found", self.recordings[id_].name)
            for note in disagreements(found.disputes):
                logger.warning("%s: %s", self.recordings[id_].name, note)
            self._place_media(id_, draft)
            self.results.remember(id_, found.turns, found.duration, self.outline(id_))
            place = self.recordings[id_].audio.location
            media, theirs = place if isinstance(place, Path) else None, self.results.sheet(id_)
            stem = stems[id_]
            for format_ in formats_in(self.format):
                write_annotations(
                    draft, self.out, format_, id_, found.turns, media, found.duration, theirs, stem
                )
        write_rttm(draft / "rttm", turns)
        write_uem(draft / "uem", examined)
        notes = {id_: work.notes for id_, work in self.results.work.items()}
        write_turns(draft / TURNS, turns, file_names(self.source), notes, self.results.headings)
        pages = (self.shown(id_, found, items[id_]) for id_, found in answers.items())
        synthetic = (self.data / SYNTHETIC).exists()
        write_diarization_report(
            pages, draft, self.out, collar=COLLAR, synthetic=synthetic, linked=self.is_linked
        )

    @cached_property
    def _in_place(self) -> set[str]:
        """The media that the folder has already, and that need no copying."""
        return set()

    def _place_media(self, id_: str, draft: Path) -> None:
        media_folder(draft, id_).mkdir(parents=True)
        for file in self.media(id_):
            if file.parent == media_folder(self.out, id_):
                self._in_place.add(file.relative_to(self.out).as_posix())
            else:
                shutil.copyfile(file, media_folder(draft, id_) / file.name)


@dataclass(frozen=True, kw_only=True)
class WriteResults(ResultStep, LaterStep):
    """The recipe also draws each recording's timeline, and shows the reference if there is one."""

    @cached_property
    def truth(self) -> DataDir:
        return read_data_dir(self.data)

    @property
    def is_linked(self) -> bool:
        return (self.answers / SINGERS).exists()

    def options(self) -> dict[str, Any]:
        return {"steps": steps_before(self.answers) | {"write_results": arguments_of(self)}}

    def inputs(self) -> object:
        return super().inputs(), self.options()

    def items(self) -> Mapping[str, object]:
        turns, uem = self.truth.turns or {}, self.truth.uem or {}
        return {
            id_: (
                state,
                self.analysis(id_).state,
                self.recordings[id_].name,
                turns.get(id_),
                uem.get(id_),
            )
            for id_, state in super().items().items()
        }

    def compute(self, item: str, folder: Path) -> None:
        from pysnid.report.pictures import draw_timeline

        self.analyse(item, {})
        draw_timeline(self.shown(item, self.earlier[item]), folder / "timeline.png", collar=COLLAR)

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        self.write(OnDemand(results, self.earlier.__getitem__), draft)
        (draft / "timelines").mkdir()
        for id_, stem in file_stems(results).items():
            shutil.copyfile(results[id_] / "timeline.png", draft / "timelines" / f"{stem}.png")


def disagreements(disputes: Sequence[Dispute]) -> Iterator[str]:
    """One for each two names, however many stretches they concern."""
    for name, likelier in dict.fromkeys((each.name, each.likelier) for each in disputes):
        first, *others = (d for d in disputes if (d.name, d.likelier) == (name, likelier))
        more = f" and {len(others)} more" if others else ""
        sound = f"like {likelier}" if likelier else f"unlike the rest of {name}"
        yield (
            f"pysnid disagrees with the name {name} at {first.start:.1f}-{first.end:.1f} s{more}, "
            f"which sounds {sound}; your correction stands, but is not applied elsewhere"
        )
