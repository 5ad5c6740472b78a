"""One output folder: its sources, its settings, what people decide in it, and its results.

Whatever cuts audio is imported by the methods that need it, so that a search starts quickly.
"""

import logging
import os
import threading
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from pysnid.errors import UserError
from pysnid.formats.annotations.writing import formats_in
from pysnid.formats.kaldi.tables import OnProblem, refuse
from pysnid.formats.model import load_model
from pysnid.formats.running_order import read_running_order
from pysnid.formats.track_list import ListOf
from pysnid.identification.model import Model
from pysnid.pipelines.diarization import singer_count
from pysnid.pipelines.features import Clip, Clips
from pysnid.pipelines.methods import diarizer_settings
from pysnid.pipelines.voice_model import VoiceModel, choose_scorer
from pysnid.project import archive_lists, sources, transfers
from pysnid.project.changes import Change
from pysnid.project.finding import find_recording
from pysnid.project.methods import changed_settings
from pysnid.project.night_questions import best_night_question
from pysnid.project.progress import Progress, Watch
from pysnid.project.questions import Question, best_question
from pysnid.project.search import Hit, Profile, find_voice, open_index, profiles_of
from pysnid.project.selection import Selection
from pysnid.project.workspace import Keeper, Workspace
from pysnid.store import history
from pysnid.store.annotations import read_sheets
from pysnid.store.cast import Cast, Person
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.edits import Edit, RemoveRecording, StaleError
from pysnid.store.folders import DIARIZE, TRACKS, check_owner, owner_of
from pysnid.store.importers.intake import has_edited_files
from pysnid.store.opening import PROJECT_OWNERS
from pysnid.store.records import NIGHT, Recording, Settings, SourceOptions
from pysnid.store.results import Result, result_of
from pysnid.store.store import Store
from pysnid.voice.scorer import Scorer

if TYPE_CHECKING:
    from pysnid.project.forgetting import Forgetting

PathText: TypeAlias = str | PathLike[str]
NONE, DEFAULT = "none", "default"
"""The words that turn a setting off."""

logger = logging.getLogger(__name__)


class Project:
    """A folder of results that remembers its sources, its settings and every edit.

    Every method holds the folder's lock while it changes anything, and saves before it returns. So
    commands, browsers and scripts may all work on one project.

    Parameters
    ----------
    folder
        It need not exist yet.
    night
        Whether a new project is a karaoke night. Its files are then joined on one clock, each song
        has one singer or two, and its result is tracks. By default, a folder stays what it is.

    Examples
    --------
    >>> project = Project("results")
    >>> project.configure(link=True)
    >>> project.add("tapes")
    >>> project.run()
    """

    def __init__(self, folder: PathText, night: bool | None = None) -> None:
        self.folder = Path(folder)
        owner = owner_of(self.folder)
        if night is None and owner in PROJECT_OWNERS:
            command = owner or DIARIZE
        else:
            command = TRACKS if night else DIARIZE
        check_owner(self.folder, command)
        self._keeper = Keeper(self.folder, command)

    @classmethod
    def open(cls, folder: PathText) -> Self:
        """Open a project that exists. A recipe's is also found from its work folder."""
        folder = Path(folder)
        places = [folder, folder / "results", *sorted(folder.glob("exp/*/results"))]
        found = [place for place in places if owner_of(place) in PROJECT_OWNERS]
        if not found:
            raise UserError("is not a folder that diarize, its recipe or tracks wrote", folder)
        if found[0] != folder and found[1:]:
            raise UserError(f"holds several results; give one, such as {found[0]}", folder)
        return cls(found[0])

    @classmethod
    def owned_by(cls, folder: Path, command: str) -> Self:
        """Open or begin the project of one command, which refuses any other's folder."""
        check_owner(folder, command)
        project = cls(folder, night=command == TRACKS or None)
        project._keeper.command = command
        return project

    @property
    def is_night(self) -> bool:
        return self._keeper.command == TRACKS

    # Sources and settings

    def configure(
        self,
        *,
        link: bool | None = None,
        formats: Sequence[str] | None = None,
        singers: PathText | Model | None = None,
        voice_model: VoiceModel | None = None,
        album: str | None = None,
        audio_format: str | None = None,
    ) -> None:
        """Change the settings that last. Whatever is None stays as it is.

        Parameters
        ----------
        link
            Whether to give each singer one label in all the recordings.
        formats
            The kinds of annotation file to write, such as "eaf". An empty list turns them off.
        singers
            A model whose people are named, or "none". Only a model's folder can be remembered.
        voice_model
            "campplus", "builtin", the path of an ONNX file, or "default" to choose afresh.
        album, audio_format
            These are for a night's tracks.
        """
        with self.holding() as workspace:
            store = workspace.store
            settings = store.settings
            if link is not None and not self.is_night:
                settings.link = link
            if formats is not None:
                text = formats if isinstance(formats, str) else ",".join(formats)
                settings.formats = () if text.lower() == NONE else tuple(formats_in(text))
            if singers is not None:
                _set_model(workspace, singers)
            workspace.forget_methods()
            if voice_model == DEFAULT:
                settings.voice_model = ""
            elif voice_model:
                scorer = choose_scorer(Scorer(), voice_model, singers=workspace.methods.model)
                settings.voice_model = scorer.network
            settings.album = album or settings.album
            settings.audio_format = audio_format or settings.audio_format

    def add(
        self,
        paths: PathText | Sequence[PathText] = (),
        *,
        method: str | None = None,
        config: PathText | None = None,
        sound_model: PathText | None = None,
        channel: int | None = None,
        num_singers: int | None = None,
        min_singers: int | None = None,
        max_singers: int | None = None,
        reco2num_spk: PathText | None = None,
        regions: PathText | None = None,
        tier: str | None = None,
        order: PathText | None = None,
        num_songs: int | None = None,
        no_duets: bool | None = None,
    ) -> list[RecordingId]:
        """Scan sources for recordings. The project's other sources stay as they are.

        Parameters
        ----------
        paths
            Audio files, folders of them, or data directories. With none, every source that the
            project has is scanned again.
        method, config, sound_model, channel, num_singers, min_singers, max_singers
            As for `pysnid diarize`. They hold for these sources until those are given again.
            Without `paths`, those that are given change every source. A count of 0 is no count.
        reco2num_spk, regions, tier
            The same.
        order, num_songs, no_duets
            These are for a night, as in `pysnid tracks`. An order stays until it is "none".

        Returns
        -------
        list of str
            The ids of the recordings in these sources.
        """
        counts = {
            "num_singers": num_singers,
            "min_singers": min_singers,
            "max_singers": max_singers,
        }
        singer_count(*(count or None for count in counts.values()))
        if num_songs is not None and num_songs < 0:
            raise UserError("the number of songs cannot be negative")
        options: dict[str, Any] = {"channel": channel, "tier": tier, "no_duets": no_duets}
        options |= {"regions": _whole(regions), "reco2num_spk": _whole(reco2num_spk)}
        if method or config or sound_model:
            config_file, network = (Path(p) if p else None for p in (config, sound_model))
            options["method"] = changed_settings(diarizer_settings(method, config_file, network))
        if order is not None:
            options["order"] = () if order == NONE else tuple(read_running_order(Path(order)))
        options = {name: value for name, value in options.items() if value is not None}
        if any(count is not None for count in counts.values()):  # One takes the place of all three.
            options |= {name: count or None for name, count in counts.items()}
        if num_songs is not None:
            options["num_songs"] = num_songs or None
        listed = [paths] if isinstance(paths, str | PathLike) else paths
        return self.scan([os.path.abspath(path) for path in listed], options)  # noqa: PTH100

    def scan(
        self, given: Sequence[str], options: Mapping[str, Any], keep_missing: bool = False
    ) -> list[RecordingId]:
        """`add`, for absolute paths and for options that are fields of `SourceOptions` already.

        With `keep_missing`, a tape whose file has left its folder stays in the project.
        """
        from pysnid.project import running

        with self.holding() as workspace:
            workspace.forget_methods()
            if self.is_night:
                running.open_night(workspace, given, options)
                return [NIGHT]
            store = workspace.store
            workspace.take_in()
            if given:
                wanted = dict.fromkeys(given, SourceOptions(**options))
            elif store.sources:
                wanted = {path: replace(old, **options) for path, old in store.sources.items()}
            else:
                raise UserError("has no recordings yet; give their files or folder", self.folder)
            found = sources.scan(store, wanted, keep_missing)
            workspace.present.update(found)
            # A recording that was removed stays out when its folder is scanned, unless it is named.
            named = [id_ for id_ in found if store.recordings[id_].files[0].path in given]
            named = [id_ for id_ in named if not transfers.stays_out(store, id_)]
            workspace.apply([RemoveRecording(id_, removed=False) for id_ in named])
            return [id_ for id_ in found if not store.decisions.corrections(id_).is_removed]

    def correct(
        self,
        path: PathText,
        tier: str | None = None,
        *,
        list_of: ListOf | None = None,
        recording: RecordingId | None = None,
    ) -> None:
        """Take in corrections or lists that are kept outside the project.

        A list about a recording that has not been analysed yet is taken in by the next `run`.

        Parameters
        ----------
        path
            A file, or a folder of them. Each is recognised by its content: an annotation file, a
            list of items, a track list with or without start times, a cue sheet, a list of
            performers, or a table of facts about recordings.
        tier
            The tier of an annotation file that has the singers.
        list_of
            "tracks", "performers" or "recordings", for a list whose content does not tell.
        recording
            The recording of a track list or a list of performers, if the file names none.
        """
        with self.holding() as workspace:
            store, intake, source = workspace.store, workspace.take_in(), Path(path)
            sources.measure(store.members(), workspace.present)
            names = [each.name for each in store.members()]
            lists = archive_lists.find_lists(store, source, list_of)
            sheets = read_sheets(source, tier, names, into=store, other_lists=lists)
            intake.take_corrections(sheets, source)
            for file, kind in lists.items():
                archive_lists.take_list(workspace, file, kind, recording)
            if intake.is_waiting:
                again = partial(self.correct, path, tier, list_of=list_of, recording=recording)
                workspace.corrections.append(again)
            elif not (lists or store.decisions.recordings or store.decisions.singers):
                logger.warning(
                    "no corrections found: change a turn, or mark it on the 'checked' tier"
                )

    def replace(
        self, recording: PathText, path: PathText, channel: int | None = None
    ) -> RecordingId:
        """Put another transfer of a tape in a recording's place, as one step of the history.

        The two are aligned, and every title, name, note and correction moves to its time in the
        new file. The next `run` analyses that file, with the options that the old one had.

        Parameters
        ----------
        recording
            The id, the label or the file of the recording to replace. Its audio may be gone.
        path
            The new audio file. It is refused if it is not the same tape.
        channel
            The channel of the new file to use. By default, all are mixed.

        Returns
        -------
        str
            The id of the new recording.
        """
        with self.holding() as workspace:
            if self.is_night:
                raise UserError(
                    "is a night, whose files cannot be replaced; start a new project for the new "
                    "files",
                    self.folder,
                )
            workspace.take_in()
            whole_path = Path(os.path.abspath(path))  # noqa: PTH100
            return transfers.replace_recording(workspace, os.fspath(recording), whole_path, channel)

    def find(self, name: PathText) -> RecordingId:
        """Find a recording by its label, its id, its file's name or its file's path."""
        with self.reading() as workspace:
            return find_recording(workspace.store, os.fspath(name)).id

    # Running

    def run(
        self,
        progress: Callable[[Progress], None] | None = None,
        cancel: threading.Event | None = None,
        waiting: Container[RecordingId] = (),
    ) -> list[str]:
        """Take in any edits to the files, analyse what is new or changed, and write the results.

        Parameters
        ----------
        progress
            It is told how far each stage has come. It may be called from any thread.
        cancel
            Once it is set, the run raises `CancelledError`. The next run goes on from there.
        waiting
            Tapes to leave as they are for now.

        Returns
        -------
        list of str
            A message for each recording that could not be read. The others have their results.
        """
        from pysnid.project import running

        watch = Watch(progress, cancel)
        with self.holding() as workspace:
            if self.is_night:
                running.run_night(workspace, self._keeper.save, watch)
                return []
            return running.run_tapes(workspace, self._keeper.save, watch, waiting)

    # Reading

    @property
    def settings(self) -> Settings:
        """A copy of the settings that last. `configure` changes them."""
        with self.reading() as workspace:
            return replace(workspace.store.settings)

    def recordings(self) -> list[RecordingId]:
        """List the ids of the recordings that have a result."""
        with self.reading() as workspace:
            return [recording.id for recording in workspace.store.listed()]

    def result(self, recording: RecordingId) -> Result:
        """Get a recording's turns, items and singers, with every edit that has been taken in."""
        with self.reading() as workspace:
            return result_of(workspace.store, self._listed(workspace.store, recording))

    def singers(self) -> dict[SingerId, Person]:
        """Get everyone who sings in the project, by id."""
        with self.reading() as workspace:
            cast, people = Cast(workspace.store), {}
            for recording in workspace.store.members():
                for singer in cast.singers_in(recording):
                    if singer not in people:
                        people[singer] = cast.person(recording, singer)
            return people

    def question(self, recording: RecordingId) -> Question | None:
        """Find the two segments whose comparison should correct the most of a recording."""
        with self.reading() as workspace:
            if self.is_night:
                return best_night_question(workspace.store, open_index(self.folder, self.reading))
            listed = self._listed(workspace.store, recording)
            return best_question(workspace.tapes, workspace.linking, listed)

    def search(
        self,
        clips: Clips | Clip | None = None,
        *,
        singer: str | SingerId | None = None,
        recording: str | None = None,
        start: float | None = None,
        end: float | None = None,
        top: int | None = None,
        voice_model: VoiceModel | None = None,
        on_problem: OnProblem = refuse,
    ) -> list[Hit]:
        """Find where else a person sings. It needs neither the project's audio nor its cache.

        Parameters
        ----------
        clips
            Song or speech: a file, a folder, samples with their rate, or clips by id.
        singer
            In place of clips, the name, label or id of one of the project's singers.
        recording, start, end
            In place of clips, whoever sings the most in this time range, in seconds. With
            `singer`, the recording says whose label that is.
        top
            How many hits to give for each query. By default, those with a probability from 0.5 up.
        voice_model
            The project's network, if its file has moved.
        on_problem
            Is given the error of each clip that is unreadable or voiceless. By default it raises.

        Returns
        -------
        list of Hit
            Each query's hits, the likeliest first. The parts that make up a query are left out.
        """
        query = clips, singer, recording, start, end
        return find_voice(self.folder, self.reading, *query, top, voice_model, on_problem)

    def people(self) -> list[Profile]:
        """List everyone who sings, with the nameless voices that are likeliest to be them too.

        Returns
        -------
        list of Profile
            First those who have a name, and then by how long they sing.
        """
        with self.reading() as workspace:
            return profiles_of(workspace.store, open_index(self.folder, self.reading))

    # Editing

    def edit(self, edits: Sequence[Edit], seen: Mapping[RecordingId, str] | None = None) -> Change:
        """Apply edits as one step of the history, and relabel the recordings that they are about.

        The files in the folder follow at the next `run`.

        Parameters
        ----------
        edits
            From `pysnid.edits`. If one is refused, none is applied.
        seen
            The `Result.version` of each recording as the person saw it. If one has changed since,
            `StaleError` is raised.

        Returns
        -------
        Change
            What changed in every recording.
        """
        with self.holding() as workspace:
            self.catch_up()
            for id_, version in (seen or {}).items():
                if self.result(id_).version != version:
                    raise StaleError
            about = [
                getattr(edit, key, None) for edit in edits for key in ("recording", "elsewhere")
            ]
            return workspace.changing(filter(None, about), partial(workspace.apply, edits))

    def undo(self) -> Change:
        """Take back the last edit, whoever made it and wherever."""
        from pysnid.project import night

        with self.holding() as workspace:
            self.catch_up()
            store = workspace.store
            undo = night.undo if self.is_night else history.undo
            return workspace.changing(history.next_undo(store), partial(undo, store))

    def redo(self) -> Change:
        """Make the edit again that was undone last."""
        with self.holding() as workspace:
            store = workspace.store
            could_redo = bool(store.redoable)
            self.catch_up()
            if could_redo and not store.redoable:
                problem = "a file has been edited since the undo, so there is nothing to redo"
                raise UserError(problem, self.folder)
            return workspace.changing(history.next_redo(store), partial(history.redo, store))

    def history(self) -> tuple[list[str], list[str]]:
        """Describe the steps that can be undone and those that can be redone, the next one last."""
        with self.reading() as workspace:
            store = workspace.store
            return [s.description for s in store.undoable], [s.description for s in store.redoable]

    def forget(
        self, name: str, singers: PathText | None = None, dry_run: bool = False
    ) -> "Forgetting":
        """Erase a person who has withdrawn their consent. This empties the history of edits.

        Their name, notes and voiceprints go, and their time stays marked as restricted. No run
        hears it again, and exports and listening copies are silent there. No recording is changed.

        Parameters
        ----------
        name
            Their name, their label, or their id, as in "id:4".
        singers
            The folder of a model to take them out of too.
        dry_run
            Whether only to find out what would happen.

        Returns
        -------
        Forgetting
            What is done, and which files still hold the voice.
        """
        from pysnid.project import forgetting

        model = Path(singers) if singers else None
        with self.holding() as workspace:
            store = workspace.store
            self.catch_up()
            subject = forgetting.find_subject(store, name, model)
            planned = forgetting.plan(store, subject, model)
            if dry_run:
                return planned
            forgetting.forget(workspace, subject, planned)
            workspace.night_audio = None
            try:
                self.run()
            except UserError as error:
                logger.warning(
                    "The person is forgotten, but the results could not be made again: %s", error
                )
            return forgetting.with_mentions(store, subject, planned)

    def catch_up(self, recording: RecordingId | None = None) -> None:
        """Take in any edits to the folder's files, and relabel one recording if it needs that."""
        from pysnid.project import running

        with self.holding() as workspace:
            store = workspace.store
            if self.is_night and not (store.listed() and store.recordings[NIGHT].source):
                running.open_night(workspace, (), {})
            workspace.take_in()
            if recording:
                workspace.relabel([self._listed(store, recording)])
            Cast(store).give_numbers()

    def is_behind(self, recording: RecordingId) -> bool:
        """Whether `catch_up` has anything to do. It does not wait for the folder's lock."""
        with self.reading() as workspace:
            store = workspace.store
            if has_edited_files(store):
                return True
            return not self.is_night and workspace.tapes.is_behind(self._listed(store, recording))

    def export(
        self,
        out: PathText,
        formats: Sequence[str] = (),
        audio: bool = False,
        *,
        recordings: Sequence[PathText] = (),
        singers: Sequence[str | SingerId] = (),
        items: Sequence[str | int] = (),
        tracks: bool = False,
        audio_format: str | None = None,
        by_singer: bool = False,
        even_loudness: bool = False,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        """Write a catalogue to hand over, without bookkeeping, voiceprints or paths.

        Parameters
        ----------
        out
            The folder to write. An earlier export there is replaced.
        formats
            The kinds of annotation file, by default the project's own.
        audio
            Whether to add the recordings or a night's tracks, and the report.
        recordings, singers, items
            What to export, by default everything. An item must fit each list that is given. A
            recording is an id, a label or a file. A singer is an id, a name or a label. An item is
            an id, or a recording and a number, as in "side_a:3".
        tracks
            Whether to cut a tagged file for each item. Each of the next three implies it.
        audio_format
            "flac", "m4a", "mp3", "opus" or "mp4". The default is a night's own, or else "flac".
        by_singer
            Whether to put these files in a folder for each singer.
        even_loudness
            Whether to bring each of them to -23 LUFS.
        progress
            It is told how many have been cut.
        """
        from pysnid.project.export import Request, export
        from pysnid.project.export_audio import Cutting

        if any(isinstance(names, str) for names in (recordings, singers, items)):
            raise UserError("recordings, singers and items each take a list")
        chosen = tuple(os.fspath(recording) for recording in recordings)
        selection = Selection(chosen, tuple(singers), tuple(items))
        cutting = Cutting(audio_format or "", by_singer, even_loudness)
        wanted_cutting = cutting if tracks or cutting != Cutting() else None
        request = Request(formats_in(",".join(formats)), audio, selection, wanted_cutting)
        if selection.has_excerpts and not self.is_night:
            # The project remembers an excerpt, so as to know it when it comes back.
            with self.holding() as workspace:
                workspace.take_in()
                export(self.folder, Path(out), request, Watch(progress), workspace.store)
        else:
            export(self.folder, Path(out), request, Watch(progress))

    # Holding the folder

    def holding(self) -> AbstractContextManager[Workspace]:
        """Hold the folder for several calls. If one fails, nothing since the last save is kept."""
        return self._keeper.holding()

    def reading(self) -> AbstractContextManager[Workspace]:
        """Look at the project as it was last saved, without waiting for the folder's lock."""
        return self._keeper.reading()

    def stamp(self) -> str:
        """Get a text that changes whenever the project does. It is cheap to ask for."""
        return self._keeper.stamp()

    def _listed(self, store: Store, id_: RecordingId) -> Recording:
        recording = store.recordings.get(id_)
        if recording is None or not store.has_blob(recording.hypothesis):
            raise UserError(f"has no result for a recording with the id {id_!r}", self.folder)
        return recording


def _whole(path: PathText | None) -> str | None:
    return str(Path(path).absolute()) if path else None


def _set_model(workspace: Workspace, singers: PathText | Model) -> None:
    store = workspace.store
    if isinstance(singers, Model):
        workspace.model, store.settings.singers = singers, ""
    elif singers != NONE:
        workspace.model, store.settings.singers = None, str(Path(singers).absolute())
        workspace.forget_methods()
        if not workspace.methods.has_model:
            load_model(singers)  # It says what is wrong.
    else:
        workspace.model, store.settings.singers = None, ""
        for recording in store.recordings.values():
            if recording.recognised or " " in recording.analysed:
                recording.recognised, recording.analysed = {}, "-"
                recording.stranger_label = "Singer"
