"""Bring the analysis of a project's tapes up to date. Each is diarized by itself."""

import logging
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path

from pysnid.arrays import Samples
from pysnid.batch import allotted_cores, each
from pysnid.diarization.method import Diarizer
from pysnid.diarization.result import Diarization, Dispute
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.diarization import read_diarization, write_diarization
from pysnid.formats.files import digest_of
from pysnid.frontend.base import Features, FrontEnd
from pysnid.identification.model import Model
from pysnid.methods import is_importable
from pysnid.pipelines.diarization import (
    Hints,
    diarize_features,
    further_front_ends,
    name_singers,
    singer_count,
)
from pysnid.project.media import cached_outline, listening, media_entry
from pysnid.project.methods import Methods
from pysnid.project.progress import Watch
from pysnid.project.sources import audio_of, measure
from pysnid.project.workers import in_processes
from pysnid.report.media import LISTENING_COPY, media_folder
from pysnid.store.analysis import Analysis, audio_state, seed_of
from pysnid.store.cache import Entry, version_of
from pysnid.store.cast import Cast
from pysnid.store.embedded import keeping_embedded
from pysnid.store.folders import written_files
from pysnid.store.identities import accept_diarization
from pysnid.store.recognition import outline_of
from pysnid.store.records import Recording
from pysnid.store.results import digest_of_turns, refresh
from pysnid.store.store import Store
from pysnid.timeline import Span, Turn, clock, intersect

WORTH_PROCESSES = 1200.0
"""Seconds of new audio. For less, starting processes takes longer than they save."""
_DIARIZATION = "diarization.json"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """All that it takes to diarize one recording. It needs no store, so any process can do it.

    Attributes
    ----------
    result
        Where the diarization goes, or None if only the page's media are wanted.
    """

    analysis: Analysis
    method: Diarizer
    front_ends: Mapping[str, FrontEnd]
    hints: Hints
    model: Model | None
    result: Entry | None
    wants_media: bool = False
    has_spare_core: bool = False

    @property
    def can_be_sent(self) -> bool:
        """Whether another process can import the classes of its methods and front ends."""
        parts = self.method, self.model and self.model.method, *self.front_ends.values()
        return all(map(is_importable, parts))

    def run(self, features: Features | None = None) -> None:
        listener = listening(self.analysis, self.has_spare_core) if self.wants_media else None
        if self.result is None or self.result.is_whole():
            self.analysis.features({}, listener)
            return
        features = features or self.analysis.features(self.front_ends, listener)
        with recalling(self.analysis, self.method), keeping_embedded(self.analysis):
            found = diarize_features(self.method, features, self.hints, None)
            if self.model:
                found = name_singers(self.model, features, found, keep_labels=True)
        with self.result.writing() as draft:
            write_diarization(draft / _DIARIZATION, found)
        self.result.drop_older()


class Tapes:
    """`present` has the audio of the recordings that have just been scanned, by id."""

    def __init__(self, store: Store, methods: Methods, present: Mapping[str, Audio]) -> None:
        self.store, self.methods, self._present = store, methods, present
        self._method_keys: dict[int, str] = {}
        self._in_memory: tuple[object, Features] = None, {}

    def jobs(self, leave_out: Container[str] = ()) -> dict[str, Job]:
        """Work out what each recording that is new or has changed needs, by its id."""
        jobs = {}
        for recording in self.store.members():
            if recording.id not in leave_out and (job := self._job(recording, with_media=True)):
                jobs[recording.id] = job
        return jobs

    def analyse(self, watch: Watch, leave_out: Container[str] = ()) -> list[str]:
        """Diarize what is new or has changed. Returns a message for each recording that failed."""
        jobs = self.jobs(leave_out)
        failures = []
        for id_, error in self.run_jobs(jobs, watch):
            recording = self.store.recordings[id_]
            if error is None:
                for note in self._accept(recording, jobs[id_]):
                    logger.warning("%s: %s", recording.name, note)
            elif id_ in self._present:
                failures.append(str(error))
            elif jobs[id_].result:
                logger.warning("%s; its last result stays, with your corrections", error)
        return failures

    def relabel(self, recording: Recording) -> list[str]:
        """Diarize one recording again if it needs that. Returns what the person should be told."""
        if (job := self._job(recording, with_media=False)) is None:
            return []
        job.run(self.features(recording))
        return self._accept(recording, job)

    def warm_up(self, recording: Recording) -> None:
        """Diarize a recording and drop the result, so that the next edit finds all loaded."""
        method, features = self.diarizer(recording), self.features(recording)
        with recalling(self.analysis(recording), method):
            diarize_features(method, features, self.hints(recording), self.methods.model)

    def accept(self, recording: Recording, found: Diarization) -> None:
        """Take a diarization that a recipe has made."""
        held = {
            (turn.span, turn.label) for turn in self.hints(recording).corrections if turn.singer
        }
        unsung = [t.span for t in self.store.corrections(recording).held if t.label == t.sound]
        is_applied = held <= {(turn.span, turn.label) for turn in found.turns}
        is_applied = is_applied and not intersect(unsung, found.regions)
        self._take(recording, found, self._key(recording) if is_applied else "-")
        if not is_applied:
            recording.applied = "-"
            refresh(self.store, recording)

    def analysis(self, recording: Recording) -> Analysis:
        """The features in the cache stay usable while the audio is out of reach."""
        file, audio = recording.files[0], self._present.get(recording.id)
        muted = self.store.corrections(recording).restricted
        blocks = (
            replace(audio, muted=muted).blocks if audio else partial(self._blocks_of, recording)
        )
        state = audio_state(audio) if audio and not file.state else file.state
        state = digest_of(state, muted) if muted else state
        seed = seed_of(file.name, Audio(Path()))
        return Analysis(recording.label, blocks, state, self.methods.cache, seed)

    def diarizer(self, recording: Recording) -> Diarizer:
        return self.methods.diarizer(self.methods.options(recording))

    def features(self, recording: Recording) -> Features:
        """The last recording's stay in memory, for a person's next edit."""
        analysis, front_ends = self.analysis(recording), self._front_ends(recording)
        key = analysis.id, analysis.state, repr(front_ends)
        if self._in_memory[0] != key or analysis.lacks(front_ends):
            self._in_memory = key, analysis.features(front_ends)
        return self._in_memory[1]

    def hints(self, recording: Recording) -> Hints:
        options, count = self.methods.options(recording), recording.count
        counts = (options.num_singers, options.min_singers, options.max_singers)
        if not any(counts):
            counts = None, None, self.store.corrections(recording).max_singers
        return replace(
            corrections_as_hints(self.store, recording),
            regions=recording.regions,
            count=singer_count(count, None, None) if count else singer_count(*counts),
            within=recording.segments,
        )

    def is_current(self, recording: Recording) -> bool:
        if not self.store.settings.can_analyse:
            return True
        return self.methods.is_current(recording, self._key(recording))

    def is_behind(self, recording: Recording) -> bool:
        """Whether it has corrections that its analysis did not know of."""
        is_applied = recording.applied == digest_of_turns(self.store.corrections(recording))
        return self.store.settings.can_analyse and not is_applied

    def has_published_media(self, recording: Recording) -> bool:
        if recording.media != media_entry(self.analysis(recording)).path.name:
            return False
        folder = media_folder(self.store.folder, recording.label)
        names = self._published_media.get(folder.name, set())
        try:
            return LISTENING_COPY in names and names <= {path.name for path in folder.iterdir()}
        except OSError:
            return False

    def forget_published_media(self) -> None:
        vars(self).pop("_published_media", None)

    @cached_property
    def _published_media(self) -> dict[str, set[str]]:
        folders = defaultdict(set)
        for name in written_files(self.store.folder):
            if name.count("/") == 2 and name.endswith((LISTENING_COPY, ".jpg")):
                folders[name.split("/")[1]].add(name.split("/")[2])
        return folders

    def _blocks_of(self, recording: Recording) -> Iterator[Samples]:
        muted = self.store.corrections(recording).restricted
        return replace(audio_of(self.store, recording), muted=muted).blocks()

    def _front_ends(self, recording: Recording) -> dict[str, FrontEnd]:
        linker = self.methods.linker if self.store.settings.link else None
        return (
            further_front_ends(self.methods.model, linker) | self.diarizer(recording).front_ends()
        )

    def _key(self, recording: Recording) -> str:
        """Digest all that its diarization depends on, but for a model of the singers."""
        method = self.diarizer(recording)
        if id(method) not in self._method_keys:
            front_ends = method.front_ends().values()
            versions = [version_of(type(front_end).__name__) for front_end in front_ends]
            identities = [front_end.identity for front_end in front_ends]
            self._method_keys[id(method)] = digest_of(method, identities, versions)
        hints = self.hints(recording)
        kinds = [turn.voices for turn in hints.corrections]
        versions = [version_of("decoding"), version_of("diarization")]
        state = self.analysis(recording).state
        return digest_of(self._method_keys[id(method)], versions, state, hints, kinds)

    def _job(self, recording: Recording, with_media: bool) -> Job | None:
        analysis, audio = self.analysis(recording), self._present.get(recording.id)
        if audio and recording.files[0].state not in ("", audio_state(audio)):
            # The scan could not read it. Decoding it gives the reason.
            analysis = replace(analysis, state=audio_state(audio))
            return Job(analysis, self.diarizer(recording), {}, Hints(), None, None, True)
        wants_media = with_media and not self.has_published_media(recording)
        wants_media = wants_media and not media_entry(analysis).is_whole()
        if self.is_current(recording):
            result, front_ends, model = None, {}, None
            if not wants_media:
                return None
        else:
            key = self._key(recording), self.methods.model_digest
            result = analysis.entry("diarization", "diarization", key)
            front_ends, model = self._front_ends(recording), self.methods.model
        method, hints = self.diarizer(recording), self.hints(recording)
        return Job(analysis, method, front_ends, hints, model, result, wants_media)

    def run_jobs(
        self, jobs: Mapping[str, Job], watch: Watch
    ) -> Iterator[tuple[str, UserError | None]]:
        """They write only to the cache, so the folder need not be held."""
        new = [id_ for id_, job in jobs.items() if job.wants_media and id_ in self._present]
        has_spare_core = len(new) < allotted_cores()
        uses_processes = min(len(new), allotted_cores()) > 1 and self._is_long(new)
        uses_processes = uses_processes and all(job.can_be_sent for job in jobs.values())

        with in_processes(Job.run) if uses_processes else nullcontext(Job.run) as run_elsewhere:

            def run(id_: str) -> None:
                job = replace(jobs[id_], has_spare_core=has_spare_core)
                if uses_processes and id_ in self._present:
                    run_elsewhere(job)
                    return
                blocks = partial(_watched, job.analysis.blocks, watch)
                replace(job, analysis=replace(job.analysis, blocks=blocks)).run()

            yield from each(run, list(jobs), watch.stage("Diarizing"))

    def _is_long(self, ids: Sequence[str]) -> bool:
        def seconds_of(id_: str) -> float:
            recording = self.store.recordings[id_]
            if isinstance(self._present[id_].location, Path):
                measure([recording], self._present)
            return recording.seconds or 60.0

        return any(total > WORTH_PROCESSES for total in accumulate(map(seconds_of, ids)))

    def _accept(self, recording: Recording, job: Job) -> list[str]:
        if job.result is None:
            return []
        found = read_diarization(job.result.path / _DIARIZATION)
        self._take(recording, found, self._key(recording))
        notes = [] if found.singing else ["no singing found in this recording"]
        return notes + list(_disagreements(self.store, recording, found.disputes))

    def _take(self, recording: Recording, found: Diarization, key: str) -> None:
        store, file, analysis = self.store, recording.files[0], self.analysis(recording)
        accept_diarization(store, recording, found, has_model=bool(self.methods.model_digest))
        self.methods.note_analysed(recording, key)
        recording.applied = digest_of_turns(store.corrections(recording))
        refresh(store, recording)
        file.seconds = file.seconds or found.duration
        if (doubts := analysis.doubts()) is not None:
            recording.doubts = [doubt.removeprefix(f"{file.path}: ") for doubt in doubts]
        if file.content and not file.outline:  # It is of the whole file, and not of one channel.
            whole = Audio(Path(file.path))
            file.outline = cached_outline(analysis) if file.channel is None else outline_of(whole)


def corrections_as_hints(store: Store, recording: Recording) -> Hints:
    """Tell a diarizer what people have decided. It sees ids, so that no name changes its answer."""
    corrections, turns = store.corrections(recording), []
    for turn in corrections.held:
        if turn.singer:
            cast = Cast(store)
            voices = cast.voices(turn.singer) or cast.voices(cast.head(turn.singer))
            turn = replace(turn, name=turn.label, voices=voices)  # A model names no named voice.
        turns.append(turn)
    answers = [answer for answer in corrections.answers if not answer.elsewhere]
    turns.sort(key=lambda turn: (turn.span, turn.label))
    return Hints(corrections=turns, accompaniment=corrections.accompaniment, answers=answers)


def recalling(analysis: Analysis, method: Diarizer) -> AbstractContextManager[None]:
    return analysis.recalling([front_end.identity for front_end in method.front_ends().values()])


def _watched(blocks: Callable[[], Iterable[Samples]], watch: Watch) -> Iterator[Samples]:
    for block in blocks():
        watch.check()
        yield block


def _disagreements(
    store: Store, recording: Recording, disputes: Sequence[Dispute]
) -> Iterator[str]:
    """Say one thing for each two singers. An anchor is nobody's word, so it is not disputed."""
    cast, corrections = Cast(store), store.corrections(recording)
    singers = {turn.label: turn.singer for turn in corrections.held}

    def called(label: str) -> str:
        voice = singers.get(label)
        return (
            cast.person(recording, cast.singer_of(recording, voice)).display_name if voice else ""
        )

    def is_checked(turn: Turn, dispute: Dispute) -> bool:
        return turn.label == dispute.name and bool(intersect([turn.span], [Span(*dispute[:2])]))

    grouped = defaultdict(list)
    for dispute in disputes:
        if any(is_checked(turn, dispute) for turn in corrections.turns):
            grouped[called(dispute.name), called(dispute.likelier)].append(dispute)
    for (name, likelier), (first, *others) in grouped.items():
        if name != likelier:
            more = f" and {len(others)} more" if others else ""
            sound = f"like {likelier}" if likelier else f"unlike the rest of {name}"
            yield (
                f"pysnid disagrees with the name {name} at {clock(first.start)}-{clock(first.end)}"
                f"{more}, which sounds {sound}; your correction stands, but is not applied "
                "elsewhere. Listen again in case it was a slip"
            )
