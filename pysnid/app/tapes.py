"""A diarization's folder under review."""

import copy
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pysnid.app.acts import Tape
from pysnid.app.collection import Collection
from pysnid.app.desk import OVERTAKEN, Act, Desk, History, StaleError, View
from pysnid.app.follower import Follower
from pysnid.app.runs import Pause, Rerun, SupersededError, Turnstile
from pysnid.diarization.questions import Solos
from pysnid.errors import UserError
from pysnid.formats.annotations.sheet import surest
from pysnid.formats.files import digest_of
from pysnid.formats.ids import is_anonymous
from pysnid.formats.roster import Appearance
from pysnid.report.diarization import Row, page_data
from pysnid.report.lanes import lay_out
from pysnid.report.media import media_folder
from pysnid.report.results import Recording
from pysnid.report.style import Palette
from pysnid.stages.demo import SYNTHETIC
from pysnid.stages.diarization.results import disagreements
from pysnid.store.decisions import KnownRecording, SingerRow, as_stored
from pysnid.store.folders import DIARIZE, RECIPE_LINKS, claimed
from pysnid.store.items import catalogued, entries_of, items_of
from pysnid.store.locks import BOOKKEEPING
from pysnid.store.output import Output
from pysnid.store.results import Results
from pysnid.store.work import Work
from pysnid.timeline import Span, Turn

_STAMP = f"{BOOKKEEPING}/stamp"
"""A run leaves it when its files are whole. Without it, they may lag behind the decisions."""


@dataclass(frozen=True)
class _Decided:
    """All that an act can change."""

    work: dict[str, Work]
    singers: dict[str, SingerRow]
    voices: list[Appearance]
    """The recording's, in the roster."""


@dataclass(frozen=True)
class _Folder:
    """As it is on disk now, with any edits to its files."""

    results: Results
    collection: Collection | None

    @property
    def known(self) -> dict[str, KnownRecording]:
        return self.results.decisions.recordings

    @property
    def outputs(self) -> list[Output]:
        return [
            *dict.fromkeys([self.results, *([self.collection.output] if self.collection else [])])
        ]

    def decided(self, id_: str) -> _Decided:
        work = {key: own.work for key, own in self.known.items()}
        if not self.collection:
            return _Decided(work, {}, [])
        singers = copy.deepcopy(self.collection.output.decisions.singers)
        return _Decided(work, singers, [*self.collection.roster.recordings.get(id_, [])])

    def undo(self, id_: str, before: _Decided, after: _Decided) -> None:
        now = self.decided(id_)
        works = [key for key, own in before.work.items() if own != after.work[key]]
        labels = {*before.singers, *after.singers}
        rows = [key for key in labels if before.singers.get(key) != after.singers.get(key)]
        if any(now.work.get(key) != after.work[key] for key in works) or any(
            now.singers.get(key) != after.singers.get(key) for key in rows
        ):
            raise UserError(OVERTAKEN)
        for key in works:
            self.known[key].work = before.work[key]
        if self.collection:
            singers = now.singers | {key: before.singers.get(key, SingerRow()) for key in rows}
            self.collection.output.decisions.singers = {
                key: row for key, row in singers.items() if row != SingerRow()
            }
            self.collection.roster.recordings[id_] = before.voices

    def save(self) -> None:
        for output in self.outputs:
            output.save()


class TapeDesk(Desk):
    is_night = False

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        results = self._results()
        self._command, self._rerun = results.command, Rerun.of(results)
        self._ids = self._ids_in(results)
        self._history: dict[str, History[_Decided]] = defaultdict(History)
        self._told: dict[str, set[tuple[object, ...]]] = {}
        """The disputes that stood at each recording's last message."""
        self._palette = Palette() if self._rerun.links else None
        self._relabelled: set[str] = set()
        """Those that know of the last change to the collection, while the files do not."""
        self._computing, self._prepared = threading.Lock(), ""
        self._follower = Follower(self._write)
        if not (folder / _STAMP).exists() or results.news or not results.is_applied:
            self._follower.fall_behind()

    def rows(self) -> list[Row]:
        results = self._results()
        self._ids, rows = self._ids_in(results), []
        for id_ in self._ids.values():
            known = results.decisions.recordings[id_]
            shown = Recording(id_, known.file or id_, known.seconds or 0.0, known.turns())
            layout = lay_out(shown, 0.0, self._palette)
            rows.append(Row.of(shown, layout, media_folder(self.folder, id_)))
        return rows

    def page_values(self) -> dict[str, object]:
        is_recipe = self._command != DIARIZE
        name = self.folder.resolve().parent.name if is_recipe else self.folder.resolve().name
        return {"name": name, "synthetic": (self._rerun.data / SYNTHETIC).exists()}

    def media(self, key: str) -> Path:
        return media_folder(self.folder, self._id(key))

    def view(self, key: str) -> View:
        """It waits for the folder only if the recording has to be relabelled."""
        id_ = self._id(key)
        with suppress(UserError, OSError):  # Its files may be moving. If not, the error recurs.
            if not self._is_outdated(folder := self._read(), id_):
                self._follower.when_idle(partial(self._prepare, id_, folder.results.work))
                return self._view(folder, id_)
        with self._holding() as folder:
            return self._view(folder, id_, self._relabel(folder, id_))

    def act(self, key: str, act: Act) -> View:
        id_ = self._id(key)
        with self._holding() as folder:
            if self._is_outdated(folder, id_):
                self._relabel(folder, id_, is_told=False)
            if act.version != _version(folder.known[id_]):
                raise StaleError
            before, history = folder.decided(id_), self._history[id_]
            if act.verb != "undo":
                least_like = partial(self._least_like, folder.known[id_], id_)
                Tape(id_, folder.known[id_], folder.collection, least_like).do(act)
            else:
                folder.undo(id_, *history.pop(act.tab))
            folder.known[id_].work = as_stored(folder.known[id_])
            after = folder.decided(id_)
            if act.verb != "undo" and (before.work, before.singers) != (after.work, after.singers):
                history.add(act.tab, before, after)
            self._relabelled.clear()
            if folder.collection or folder.known[id_].is_behind or act.verb == "undo":
                return self._view(folder, id_, self._relabel(folder, id_))
            self._save(folder)
            return self._view(folder, id_)

    def question(self, key: str) -> View | None:
        id_, folder = self._id(key), self._read()
        known = folder.known[id_]
        solos = self._solos(known, id_)
        with self._computing, self._rerun.remembering(id_):
            queries = [solos.query(known.work.answers) if solos else None]
        queries.append(folder.collection.query(id_) if folder.collection else None)
        best = max(filter(None, queries), default=None)
        if best is None:
            return None
        other = best.elsewhere or id_
        place = {"folder": media_folder(self.folder, other).name, "name": folder.known[other].file}
        return best._asdict() | place | {"version": _version(known)}

    def state(self) -> View:
        follower = self._follower
        return super().state() | {"behind": follower.is_behind, "trouble": follower.trouble}

    def close(self) -> None:
        self._follower.close()

    def _write(self, turnstile: Turnstile, pause: Pause) -> None:
        try:
            self._rerun.write(turnstile, pause)
        except SupersededError:
            self._rerun = Rerun.of(self._results())  # The follower comes round again.

    def _results(self) -> Results:
        if (results := Results.at(self.folder)) is None:
            raise UserError("no longer holds the results; diarize again", self.folder)
        return results

    def _ids_in(self, results: Results) -> dict[str, str]:
        shown = (id_ for id_, known in results.decisions.recordings.items() if known.shown)
        return {media_folder(self.folder, id_).name: id_ for id_ in shown}

    def _id(self, key: str) -> str:
        if key not in self._ids:
            raise UserError("has no such recording; reload the page", self.folder)
        return self._ids[key]

    def _read(self) -> _Folder:
        results = self._results()
        if results.decisions.options != self._rerun.options:
            self._rerun = Rerun.of(results)
        known, links = results.decisions.recordings, self._rerun.links
        if gone := [id_ for id_ in self._ids.values() if id_ not in known]:
            raise UserError(f"no longer has {gone[0]}; reload the page", self.folder)
        output = links and (results if links == self.folder else Output(links, RECIPE_LINKS))
        scorer = self._rerun.method.scorer
        return _Folder(results, Collection(output, known, scorer) if output else None)

    @contextmanager
    def _holding(self) -> Iterator[_Folder]:
        with self._follower.ahead(), ExitStack() as held:
            held.enter_context(claimed(self.folder, self._command))
            if (links := self._rerun.links) and links != self.folder:
                held.enter_context(claimed(links, RECIPE_LINKS))
            yield self._read()

    def _is_outdated(self, folder: _Folder, id_: str) -> bool:
        if any(output.news for output in folder.outputs):
            self._relabelled.clear()
            return True
        is_relinked = folder.collection and self._follower.is_behind
        return folder.known[id_].is_behind or bool(is_relinked and id_ not in self._relabelled)

    def _save(self, folder: _Folder) -> None:
        (self.folder / _STAMP).unlink(missing_ok=True)
        folder.save()
        self._follower.fall_behind()

    def _relabel(self, folder: _Folder, id_: str, is_told: bool = True) -> str:
        """Returns what the person should be told. Their decisions are saved whatever happens."""
        self._save(folder)
        known = folder.known[id_]
        try:
            with self._computing:
                found = self._rerun.answer(id_, folder.results.work)
            turns = found.turns
            if folder.collection:
                turns = folder.collection.link(id_, self._rerun.features(id_), turns)
        except UserError as error:
            return f"Saved, but the other turns cannot be relabelled: {error}"
        folder.results.remember(id_, turns, found.duration, known.outline)
        known.remember_items(catalogued(found.item_spans, turns, known.work), known.companies[-1])
        folder.results.save()
        self._relabelled.add(id_)
        if not is_told:
            return ""
        disputes = {(d.name, d.likelier, d.start, d.end): d for d in found.disputes}
        told, self._told[id_] = self._told.get(id_, set()), {*disputes}
        return next(disagreements([d for key, d in disputes.items() if key not in told]), "")

    def _prepare(self, id_: str, work: dict[str, Work]) -> None:
        """So that the first act waits for nothing to load."""
        with self._computing:
            if self._prepared != id_:
                self._rerun.answer(id_, work)
                self._prepared = id_

    def _solos(self, known: KnownRecording, id_: str) -> Solos | None:
        return self._rerun.method.solos(self._rerun.features(id_), known.turns(), known.work.held)

    def _least_like(
        self, known: KnownRecording, id_: str, span: Span, among: Sequence[Turn]
    ) -> Sequence[Turn]:
        solos = self._solos(known, id_)
        with self._rerun.remembering(id_):
            return (solos and solos.least_like(span, among)) or surest(among, [])

    def _view(self, folder: _Folder, id_: str, note: str = "") -> View:
        known = folder.known[id_]
        turns, items = known.corrected(), items_of(known)
        shown = Recording(id_, known.file or id_, known.seconds or 0.0, turns, items=items)
        names = folder.collection.names() if folder.collection else []
        return page_data(
            shown, lay_out(shown, 0.0, self._palette), media_folder(self.folder, id_)
        ) | {
            "version": _version(known),
            "canUndo": bool(self._history[id_]),
            "names": [name for name in names if not is_anonymous(name)],
            "note": note,
        }


def _version(known: KnownRecording) -> str:
    return digest_of(as_stored(known), known.shown, [e.span for e in entries_of(known)])
