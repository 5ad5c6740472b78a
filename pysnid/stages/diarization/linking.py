"""Give each singer one label in all the recordings."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pysnid.diarization.result import Diarization
from pysnid.formats.annotations.turns import write_turns
from pysnid.formats.diarization import write_diarization
from pysnid.formats.files import digest, read_text, write_text
from pysnid.formats.kaldi.tables import write_table
from pysnid.formats.kaldi.utterances import Utterance
from pysnid.formats.roster import Roster
from pysnid.frontend.base import Features
from pysnid.items.item import Item, Kind
from pysnid.pipelines.linking import link_collection, voiceprints
from pysnid.pipelines.methods import choose_method
from pysnid.stages.diarization.answers import OnDemand
from pysnid.stages.diarization.hints import LaterStep, file_names
from pysnid.store.items import catalogued
from pysnid.store.output import SINGERS, Output
from pysnid.store.recordings import content_of
from pysnid.store.singers import take_singers, typed_names, write_singers
from pysnid.store.work import Work
from pysnid.timeline import Turn, Voices
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import Voiceprint

_VOICEPRINTS = "voiceprints.json"


@dataclass(frozen=True, kw_only=True)
class LinkSingers(LaterStep):
    config: Path | None = None
    """The diarizer's settings, which name its scorer."""

    @cached_property
    def scorer(self) -> Scorer:
        return choose_method("diarization", config=self.config).scorer

    def items(self) -> Mapping[str, object]:
        states = super().items().items()
        return {id_: (state, self.analysis(id_).state, self.scorer) for id_, state in states}

    def compute(self, item: str, folder: Path) -> None:
        features = self.analysis(item).features(self.scorer.front_ends())
        write_voiceprints(features, self.earlier[item].singing, self.scorer, folder)

    @cached_property
    def output(self) -> Output:
        return Output(self.out, self.command)

    @cached_property
    def roster(self) -> Roster:
        return take_singers(self.output)

    def inputs(self) -> object:
        sheet = self.out / SINGERS
        decided = {id_: work.items for id_, work in self.work.items() if work.items is not None}
        return sheet.exists() and digest(sheet), file_names(self.source), decided

    def publishing(self) -> AbstractContextManager[Path]:
        _ = self.roster  # Only a sheet whose edits are taken in may be replaced.
        return self.output.publishing()

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        linked = link(
            self.earlier,
            results,
            self.recordings,
            self.output,
            self.roster,
            self.work,
            self.scorer,
            draft,
        )
        files = {id_: f"answers/{folder.name}.json" for id_, folder in results.items()}
        for id_, file in files.items():
            write_diarization(draft / file, linked[id_])
        write_table(draft / "answers.scp", {i: self.out.absolute() / f for i, f in files.items()})
        turns = OnDemand(linked, lambda id_: linked[id_].turns)
        write_turns(draft / "turns.tsv", turns, file_names(self.source))


def write_voiceprints(
    features: Features, turns: Sequence[Turn], scorer: Scorer, folder: Path
) -> None:
    stored = {}
    for label, voice in voiceprints(features, turns, scorer).items():
        statistics = {id_: sums.tolist() for id_, sums in voice.statistics.items()}
        stored[label] = voice.seconds, statistics
    write_text(folder / _VOICEPRINTS, json.dumps(stored))


def _read_voiceprints(folder: Path) -> dict[str, Voiceprint]:
    voices = {}
    for label, (seconds, statistics) in json.loads(read_text(folder / _VOICEPRINTS)).items():
        arrays = {id_: np.array(sums, dtype=np.float32) for id_, sums in statistics.items()}
        voices[label] = Voiceprint(seconds, arrays)
    return voices


def link(
    answers: Mapping[str, Diarization],
    folders: Mapping[str, Path],
    recordings: Mapping[str, Utterance],
    output: Output,
    roster: Roster,
    work: Mapping[str, Work],
    scorer: Scorer,
    draft: Path,
) -> Mapping[str, Diarization]:
    """The answers under the collection's labels. `folders` hold the recordings' voiceprints."""

    def relabelled(id_: str) -> Diarization:
        found = answers[id_]
        return replace(found, turns=links.relabel(id_, found.turns))

    roster.recognise({id_: content_of(recordings[id_].audio) for id_ in folders})
    heard = ((id_, answers[id_].singing, _read_voiceprints(folders[id_])) for id_ in folders)
    links = link_collection(roster, typed_names(output, roster), heard, scorer)
    numbers: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    linked = OnDemand(folders, relabelled)
    for id_, found in linked.items():
        items = catalogued(found.item_spans, found.turns, work.get(id_, Work()))
        for number, item in enumerate(items, 1):
            for label in _labels_in(item):
                numbers[label][id_].append(number)
    tallies = {s: replace(own, items=numbers[links.label(s)]) for s, own in links.tallies.items()}
    write_singers(output, roster, tallies, draft)
    return linked


def _labels_in(item: Item) -> set[str]:
    """Of those whom it is credited to, and of the group that answers a leader."""
    has_answers = item.kind is Kind.LEADER_AND_GROUP
    return {
        turn.label
        for turn in item.turns
        if turn.display_name in item.singers or (has_answers and turn.voices is Voices.GROUP)
    }
