"""From the names and labels that people type in a file to the singers whom they mean."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Self

from pysnid.formats.annotations.names import unmarked
from pysnid.formats.ids import tidy
from pysnid.formats.item_list import ItemRow
from pysnid.names import name_key
from pysnid.store.cast import Cast, parse_label
from pysnid.store.decisions import SingerId
from pysnid.store.edits import NewSinger, SingerRef
from pysnid.store.identities import match_to_earlier
from pysnid.store.records import Recording
from pysnid.store.results import result_of
from pysnid.store.store import Store
from pysnid.timeline import Span, Turn, Voices, sung


class Directory:
    """A text means whom it meant when the file was written, and otherwise whom it means now.

    One name, however it is spelled, is one person.
    """

    def __init__(self, store: Store, recording: Recording) -> None:
        self._store, self._recording = store, recording
        self._meanings: dict[str, SingerRef] = {}

    @classmethod
    def of_turns(cls, store: Store, recording: Recording, written: Iterable[Turn]) -> Self:
        directory, unknown = cls(store, recording), defaultdict(list)
        for turn in sung(written):
            if turn.singer:
                directory.assign(turn.label, turn.singer)
                directory.assign(turn.display_name, turn.singer)
            else:
                unknown[turn.display_name].append(turn.span)
        directory._place_labels(unknown)
        return directory

    @classmethod
    def of_rows(cls, store: Store, recording: Recording, written: Iterable[ItemRow]) -> Self:
        directory, unknown = cls(store, recording), defaultdict(list)
        for row in written:
            names = [row.credit] if len(row.singer_ids) == 1 else directory.names_in(row.credit)
            if len(names) == len(row.singer_ids):
                for name, singer in zip(names, row.singer_ids, strict=True):
                    directory.assign(name, singer)
            elif len(names) == 1:
                unknown[row.credit].append(row.span)
        directory._place_labels(unknown)
        return directory

    def assign(self, text: str, singer: SingerRef) -> None:
        self._meanings[self._key(text)] = singer

    def find(self, text: str) -> SingerId | None:
        """Find a singer whom the project has already."""
        meaning, cast = self._meanings.get(self._key(text)), Cast(self._store)
        if isinstance(meaning, int):
            return meaning
        text = unmarked(tidy(text))
        if self.is_label(text):
            is_known = meaning is None and self._recording.hypothesis
            return cast.labelled(text, self._recording) if is_known else None
        return cast.named(text, self._recording) or cast.labelled(text)

    def singer(self, text: str, voices: Voices | None = None) -> SingerRef:
        """Find a singer, or make a new one. `voices` is how the text is marked."""
        key = self._key(text)
        if key not in self._meanings:
            text = unmarked(tidy(text))
            label = parse_label(text, self._store.is_night)
            new = NewSinger("", *label) if label else NewSinger(text, voices)
            self._meanings[key] = self.find(text) or new
        return self._meanings[key]

    def is_label(self, text: str) -> bool:
        return parse_label(text, self._store.is_night) is not None

    def names_in(self, credit: str) -> list[str]:
        """Part a cell at each `&`, except inside a name that somebody has."""
        parts, names = credit.split("&"), []
        while parts:
            joined = ("&".join(parts[:count]) for count in range(len(parts), 1, -1))
            name = next(filter(self.find, joined), parts[0])
            names.append(name.strip())
            del parts[: name.count("&") + 1]
        return list(filter(None, names))

    def _key(self, text: str) -> str:
        text = unmarked(tidy(text))
        return name_key(text).replace(" ", "") if self.is_label(text) else name_key(text)

    def _place_labels(self, spans: Mapping[str, list[Span]]) -> None:
        """A label that was written without an id means whoever sings most of its time now."""
        labels = {}
        for text, own_spans in spans.items():
            if self.is_label(text) and self._key(text) not in self._meanings:
                labels[text] = own_spans
        if not (labels and self._recording.hypothesis):
            return
        heard = defaultdict(list)
        for turn in result_of(self._store, self._recording).turns:
            if turn.singer:
                heard[turn.singer].append(turn.span)
        matched = match_to_earlier(labels, heard)
        for text in labels:
            voices, _ = parse_label(text, self._store.is_night) or (None, 0)
            self.assign(text, matched.get(text) or NewSinger(voices=voices))
