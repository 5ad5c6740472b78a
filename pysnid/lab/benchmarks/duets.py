"""Two people at once: on tapes, in the tracks of a night, and where there is no duet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pysnid.corpora.layouts import read_corpus
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.overlaps import by_duration
from pysnid.diarization.tuning import COLLAR
from pysnid.formats.audio import Audio
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.frontend.base import Features, extract
from pysnid.items.catalogue import catalogue, covering
from pysnid.items.item import Item, Kind
from pysnid.lab.benchmarks.harness import SHIPPED, Figure, Scorers, error_rate, share
from pysnid.lab.benchmarks.items import listed_items
from pysnid.lab.benchmarks.night import Repertoire, enrolled, matching_track, repertoire
from pysnid.metrics.der import compare
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.pipelines.tracks import night_front_ends, songs_in
from pysnid.simulate.duets import DuetSettings, DuetStyle
from pysnid.simulate.night_mixer import NightSettings, duet_lines, mix_night
from pysnid.simulate.tape import Mix
from pysnid.timeline import Span, Turn, alone, crop

CAST_SIZE, DUET_SECONDS = 6, 50
MANNERS = {
    "in turn": DuetSettings(DuetStyle.TURNS),
    "in turn and then in harmony": DuetSettings(DuetStyle.HARMONY),
    "in turn and then in unison": DuetSettings(DuetStyle.UNISON),
    "in harmony throughout": DuetSettings(DuetStyle.HARMONY, together=1),
    "in unison throughout": DuetSettings(DuetStyle.UNISON, together=1),
}


def measure(data: Path, scorers: Scorers = SHIPPED) -> Iterator[Figure]:
    # The choir whose members sing half of the duets is in the same fold as MIR-1K.
    method = DefaultDiarizer(scorer=scorers["mir1k"])
    yield from on_tapes(data / "duets", method)
    yield _false_duets(data, scorers)
    yield from _in_tracks(data, method)


def on_tapes(folder: Path, method: DefaultDiarizer) -> Iterator[Figure]:
    tapes, truth = read_data_dir(folder), listed_items(folder / "items.csv")
    errors, outcomes = [], []
    for id_, clip in tapes.utterances.items():
        reference, scored = (tapes.turns or {})[id_], (tapes.uem or {})[id_]
        turns, items = _diarized(extract(clip.audio.blocks(), method.front_ends()), method)
        errors.append(compare(reference, turns, scored, COLLAR).times)
        for duet in (item for item in truth[id_] if item.kind is Kind.DUET):
            found = _match(duet.span, items)
            labels = found.singers if found and found.kind is Kind.DUET else ()
            people = sorted(_singer_of(label, turns, reference) for label in labels)
            outcomes.append(people == sorted(duet.singers))
    yield error_rate("duets: DER, with overlap scored", errors)
    yield _rate("duets: catalogued as a duet of the right two people", outcomes)


def _false_duets(data: Path, scorers: Scorers) -> Figure:
    """None of these recordings has a duet. An item counts if `diarize` or `tracks` calls it one."""
    outcomes, tapes = [], read_data_dir(data / "tapes")
    for id_, clip in tapes.utterances.items():
        method = DefaultDiarizer(scorer=scorers.for_soloists((tapes.turns or {})[id_], data))
        _, items = _diarized(extract(clip.audio.blocks(), method.front_ends()), method)
        outcomes += [item.kind is Kind.DUET for item in items if item.kind.is_sung]
    method = DefaultDiarizer(scorer=scorers["mir1k"])
    for path in sorted(data.glob("parties/*.opus")):
        features = extract(Audio(path).blocks(), night_front_ends(None, method))
        outcomes += [song.kind is Kind.DUET for song in songs_in(features, method=method)]
    return _rate(
        "false duets: sung items of tapes/ in `diarize`, and of parties/ in `tracks`", outcomes
    )


def _in_tracks(data: Path, method: DefaultDiarizer) -> Iterator[Figure]:
    """Each half of MIR-1K's singers has a night with backing, and is enrolled from another song."""
    songs, rng = repertoire(read_corpus(data / "mir1k")), np.random.default_rng(0)
    singers = sorted({singer for singer, _ in songs})
    outcomes, solos = defaultdict[str, list[bool]](list), list[bool]()
    for first in range(0, len(singers), CAST_SIZE):
        cast = singers[first : first + CAST_SIZE]
        model = enrolled(songs, cast, method.scorer)
        night, manners = draw_night(songs, cast, rng)
        features = extract([night.samples], night_front_ends(model, method))
        tracks = songs_in(features, model=model, method=method)
        for entry, manner in zip(night.items, manners, strict=True):
            track = _match(Span(entry.start, entry.end), tracks)
            is_right = track is not None and track.kind == entry.kind and not track.is_in_doubt
            named = set(track.singers if track and is_right else ())
            (outcomes[manner] if manner else solos).append(named == set(entry.singer.split(" & ")))
    for what, has_verses in (("with solo verses", True), ("with no solo verse", False)):
        manners = [name for name in MANNERS if (MANNERS[name].together < 1) == has_verses]
        pooled = [outcome for manner in manners for outcome in outcomes[manner]]
        yield _rate(f"mixed nights with backing: duets {what} named rightly in `tracks`", pooled)
        for manner in manners:
            yield _rate(f"  of those sung {manner}", outcomes[manner])
    yield _rate("  and the same nights' solos", solos)


def draw_night(
    songs: Repertoire, cast: Sequence[str], rng: np.random.Generator
) -> tuple[Mix, list[str]]:
    """Mix a solo by everybody and three duets in each of MANNERS. Also give each song's manner."""
    programme = [("", songs[name, 2]) for name in cast]
    for manner, settings in MANNERS.items():
        for pair in rng.permutation(cast).reshape(-1, 2).tolist():
            lines = {name: songs[name, int(rng.integers(3, 6))] for name in pair}
            voices = {name: [line.voice for line in own] for name, own in lines.items()}
            programme.append((manner, duet_lines(voices, DUET_SECONDS, settings, rng)))
    programme = [programme[index] for index in rng.permutation(len(programme))]
    night = mix_night([lines for _, lines in programme], [], NightSettings(), rng)
    return night, [manner for manner, _ in programme]


def _diarized(features: Features, method: DefaultDiarizer) -> tuple[list[Turn], list[Item]]:
    found = diarize_features(method, features, Hints())
    return found.singing, catalogue(covering(found.item_spans, found.regions), found.turns)


def _singer_of(label: str, turns: Sequence[Turn], reference: Sequence[Turn]) -> str:
    """Find who sings most of what has this label alone."""
    spans = [turn.span for turn in alone(turns) if turn.label == label]
    return "".join(by_duration(crop(reference, spans))[:1])


def _match(span: Span, items: Sequence[Item]) -> Item | None:
    index = matching_track(span, [item.span for item in items])
    return None if index is None else items[index]


def _rate(measure: str, outcomes: Sequence[bool]) -> Figure:
    counted = f"{measure}, {sum(outcomes)} of {len(outcomes)}"
    return share(counted, [(outcome, 1) for outcome in outcomes], "constructed")
