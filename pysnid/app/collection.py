"""A linked collection's singers: naming and merging them, and which two to ask about."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import special

from pysnid.diarization.questions import LEAST_WORTH, Query, excerpt, worth
from pysnid.diarization.result import Answer
from pysnid.errors import UserError
from pysnid.formats.ids import is_anonymous
from pysnid.formats.roster import FOLDER, write_roster
from pysnid.frontend.base import Features
from pysnid.pipelines.linking import Links, link_collection, voiceprints
from pysnid.store.decisions import KnownRecording
from pysnid.store.output import Output
from pysnid.store.singers import rename_singer, take_singers, typed_names
from pysnid.store.turns import add_answer, give_turns, name_in
from pysnid.timeline import Span, Turn, Voices, crop, sung
from pysnid.voice.gallery import score_across_recordings
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import Voiceprint


class Collection:
    """`output` has the roster and the rows of singers.csv, and must be held to change them."""

    def __init__(self, output: Output, known: Mapping[str, KnownRecording], scorer: Scorer) -> None:
        self.output, self._known, self._scorer = output, known, scorer
        self.roster = take_singers(output)

    def link(self, id_: str, features: Features, turns: Sequence[Turn]) -> list[Turn]:
        """Under the collection's labels. The roster is written, so that a later run keeps them."""
        heard = id_, sung(turns), voiceprints(features, sung(turns), self._scorer)
        links = link_collection(
            self.roster, typed_names(self.output, self.roster), [heard], self._scorer
        )
        with self.output.publishing(is_kept=lambda name: not name.startswith(FOLDER)) as draft:
            write_roster(self.roster, draft)
        return links.relabel(id_, turns)

    def unused_label(self, voices: Voices | None) -> str:
        return f"{'group' if voices is Voices.GROUP else 'singer'}{self.roster.num_singers + 1}"

    def names(self) -> list[str]:
        typed = typed_names(self.output, self.roster).values()
        return sorted({*self.roster.carried_names().values(), *typed})

    def has(self, name: str) -> bool:
        return bool(self._links().places(name)) or name in map(name_in, self.names())

    def rename(self, old: str, text: str) -> None:
        """In every recording. Another singer's name or label merges the two."""
        if not (places := self._links().places(old)):
            raise UserError(f"{old} is not linked yet; try again when the files are written")
        new = name_in(text) if text else self.roster.label(places[0])
        others = self._links().places(new)
        if len({place in self.roster.groups for place in (*places[:1], *others[:1])}) > 1:
            raise UserError("a soloist and a group are never one; first mark the turns as either")
        if others and is_anonymous(new) and not is_anonymous(old):
            rename_singer(self.output, self.roster, others, old)  # The name is worth keeping.
            return
        rename_singer(self.output, self.roster, places, new if is_anonymous(new) else text)
        if not is_anonymous(old):
            for known in self._known.values():
                known.work = known.work.renamed({old: new})

    def heed(self, id_: str, answer: Answer) -> None:
        known = self._known[id_]
        add_answer(known, answer)
        here, there = (self._at(*place) for place in _places(id_, answer))
        if here and there and answer.same == (here.label != there.label):
            if answer.same:
                self.rename(here.display_name, there.display_name)
            else:
                give_turns(known, crop([here], [answer.first]), self.unused_label(here.voices))

    def query(self, id_: str) -> Query | None:
        """About one of a recording's soloists, and a singer of some other recording."""
        answered = {
            frozenset(turn.label for place in _places(own, answer) if (turn := self._at(*place)))
            for own, known in self._known.items()
            for answer in known.work.answers
            if answer.elsewhere
        }
        for gain, label, other in sorted(self._pairs(id_), reverse=True):
            places = {at: own for at, own in self._voices[other].items() if at != id_}
            elsewhere = max(places, key=lambda at: places[at].seconds)
            first, second = self._turns(id_, label), self._turns(elsewhere, other)
            is_theirs = label == other and any(turn.checked for turn in first)
            is_named = label != other and not (is_anonymous(label) or is_anonymous(other))
            if first and second and not (is_theirs or is_named or {label, other} in answered):
                return Query(gain, excerpt(first), excerpt(second), elsewhere)
        return None

    def _pairs(self, id_: str) -> Iterator[tuple[float, str, str]]:
        """The worth of merging each two labels or, for a label with itself, of parting it."""
        voices = self._voices
        elsewhere = {
            label: sum(prints, Voiceprint())
            for label, own in voices.items()
            if (prints := [voice for at, voice in own.items() if at != id_])
        }
        for label in (label for label in voices if id_ in voices[label]):
            own = voices[label]
            # Two singers of one recording are that recording's question.
            rivals = [o for o in elsewhere if o == label or not voices[o].keys() & own.keys()]
            if not rivals:
                continue
            (ratios,) = score_across_recordings(
                self._scorer, [own[id_]], [elsewhere[o] for o in rivals]
            )
            # As in linking, a voice is as likely new as known.
            chances = special.softmax(np.append(ratios - np.log(len(elsewhere)), 0))[:-1]
            for other, odds in zip(rivals, special.logit(chances), strict=True):
                moved = [own[id_]] if other == label else own.values()
                seconds = min(sum(voice.seconds for voice in moved), elsewhere[other].seconds)
                if (
                    gain := float(worth(-odds if other == label else odds, seconds))
                ) >= LEAST_WORTH:
                    yield gain, label, other

    @cached_property
    def _voices(self) -> dict[str, dict[str, Voiceprint]]:
        """Each soloist's voiceprint in each recording, by label."""
        voices, links = defaultdict[str, dict[str, Voiceprint]](dict), self._links()
        for id_, own in self.roster.recordings.items():
            for voice in own if id_ in self._known and self._known[id_].shown else ():
                if voice.singer not in self.roster.groups:
                    prints = voices[links.label(voice.singer)]
                    prints[id_] = prints.get(id_, Voiceprint()) + voice.voiceprint
        return voices

    def _links(self) -> Links:
        return Links(self.roster, typed_names(self.output, self.roster), {})

    def _turns(self, id_: str, label: str) -> list[Turn]:
        return [turn for turn in sung(self._known[id_].turns()) if turn.label == label]

    def _at(self, id_: str, span: Span) -> Turn | None:
        turns = sung(self._known[id_].turns()) if id_ in self._known else []
        return next((turn for turn in turns if turn.start <= sum(span) / 2 < turn.end), None)


def _places(id_: str, answer: Answer) -> tuple[tuple[str, Span], tuple[str, Span]]:
    return (id_, answer.first), (answer.elsewhere, answer.second)
