"""The catalogue of whole tapes, and the tracks of parties."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.layouts import read_corpus, read_singers
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.audio import Audio
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.frontend.base import extract
from pysnid.items.catalogue import catalogue, covering
from pysnid.items.item import Item, Kind, singers_in
from pysnid.lab.benchmarks.harness import SHIPPED, Figure, Scorers, rate, share
from pysnid.lab.benchmarks.night import enrolled, grouped_rightly, repertoire
from pysnid.lab.benchmarks.verification import songs_by_corpus
from pysnid.lab.mixers.archive import BAND, Archive
from pysnid.lab.mixers.party import RECORD
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.pipelines.identification import enroll
from pysnid.pipelines.tracks import night_front_ends, songs_in
from pysnid.simulate.tape import Mix
from pysnid.timeline import subtract, total_seconds

TAPE_TOLERANCE, PARTY_TOLERANCE = 3.0, 5.0
MIXED_TAPES, MIXED_PARTIES, UNUSED_SEED = 16, 8, 1000


class _Night(NamedTuple):
    truth: Sequence[Item]
    found: Sequence[Item]

    @property
    def pairs(self) -> list[tuple[Item, Item]]:
        return _matched(self.truth, self.found, PARTY_TOLERANCE)


def measure(data: Path, scorers: Scorers = SHIPPED) -> Iterator[Figure]:
    tapes, truth = read_data_dir(data / "tapes"), listed_items(data / "tapes" / "items.csv")
    methods = {id_: scorers.for_soloists(turns, data) for id_, turns in (tapes.turns or {}).items()}
    yield from _tapes(
        "tapes",
        [
            (truth[id_], _catalogue(clip.audio.read(), DefaultDiarizer(scorer=methods[id_])))
            for id_, clip in tapes.utterances.items()
        ],
    )
    method = DefaultDiarizer(scorer=scorers["mir1k"])
    yield from _parties(data, method)
    yield from _whole_songs(data, scorers)
    yield from _mixed(data, method)


def _tapes(name: str, tapes: Sequence[tuple[Sequence[Item], Sequence[Item]]]) -> Iterator[Figure]:
    counts = []
    for both in tapes:
        truth, found = ([item for item in own if item.kind is not Kind.SPEECH] for own in both)
        right = sum(a.kind is b.kind for a, b in _matched(truth, found, TAPE_TOLERANCE))
        counts.append((right, len(truth), len(found)))
    what = f"{name}: items with both edges and the kind right"
    yield share(f"{what}, found", [(right, true) for right, true, _ in counts], "constructed")
    yield share(f"{what}, of those written", [(right, n) for right, _, n in counts], "constructed")


def _parties(data: Path, method: DefaultDiarizer) -> Iterator[Figure]:
    truth, songs = (
        listed_items(data / "parties" / "songs.csv"),
        repertoire(read_corpus(data / "mir1k")),
    )
    guests = {song.credit for own in truth.values() for song in own}
    readers = read_singers(data / "voices" / "nhss").speech.by_speaker()
    amateurs = sorted(guests & {singer for singer, _ in songs})
    speech = {name: [(c.audio.read(), SAMPLE_RATE) for c in own] for name, own in readers.items()}
    model = enroll(speech=speech, model=enrolled(songs, amateurs, method.scorer))
    unnamed, named = [], []
    for id_, own in truth.items():
        audio = Audio(data / "parties" / f"{id_}.opus")
        features = extract(audio.blocks(), night_front_ends(model, method))
        unnamed.append(_Night(own, songs_in(features, method=method)))
        named += _Night(own, songs_in(features, model=model, method=method)).pairs
    yield from _nights("parties", unnamed)
    for who, names in (("from the voice of one song", amateurs), ("from speech", readers)):
        right = sum(
            a.credit == b.credit and not b.is_in_doubt for a, b in named if a.credit in names
        )
        total = sum(song.credit in names for own in truth.values() for song in own)
        yield _count(f"parties: named rightly, enrolled {who}", right, total)


def _nights(name: str, nights: Sequence[_Night]) -> Iterator[Figure]:
    pairs = [pair for night in nights for pair in night.pairs]
    truth = [song for night in nights for song in night.truth]
    tracks, duets = sum(len(n.found) for n in nights), sum(s.kind is Kind.DUET for s in truth)
    said = [true.kind is Kind.DUET for true, found in pairs if found.kind is Kind.DUET]
    yield _count(f"{name}: cut", len(pairs), len(truth))
    grouped = sum(grouped_rightly(night.pairs) for night in nights)
    yield _count(f"{name}: solos cut and grouped rightly", grouped, len(truth) - duets)
    yield _count(f"{name}: other tracks", tracks - len(pairs), tracks)
    yield _count(f"{name}: false duets", len(said) - sum(said), len(truth) - duets)
    if duets:
        yield _count(f"{name}: duets cut and found", sum(said), duets)


def _whole_songs(data: Path, scorers: Scorers) -> Iterator[Figure]:
    """Real songs have longer forms and rests than any mixer gives them."""
    solos = (
        (song, scorers[corpus])
        for corpus, songs in songs_by_corpus(data)
        if corpus not in ("csd", "ravdess")
        for _, _, song in songs
    )
    records = ((Audio(p).read(), scorers["mir1k"]) for p in sorted(data.glob("records/*.opus")))
    for name, songs in (("voices/ and MIR-1K", solos), ("records", records)):
        found = (_catalogue(song, DefaultDiarizer(scorer=scorer)) for song, scorer in songs)
        counts = (sum(item.kind is not Kind.SPEECH for item in own) for own in found)
        yield rate(f"{name}: a whole song is one item", (count == 1 for count in counts))


def _mixed(data: Path, method: DefaultDiarizer) -> Iterator[Figure]:
    """Harder than the others on purpose, from seeds that no fit has used."""
    folders = {name: data / name for name in ("rooms", "records", "crowds")}
    folders |= {"tunes": data / "instruments", "chatter": data / "speech"}
    archive = Archive.read(read_singers(data / "mir1k"), data / "speakers", **folders)
    rng, nights, kept = np.random.default_rng(UNUSED_SEED), [], []
    tapes = (archive.draw_tape(6, rng) for _ in range(MIXED_TAPES))
    yield from _tapes("mixed tapes", [(_true(t), _catalogue(t.samples, method)) for t in tapes])
    for _ in range(MIXED_PARTIES):
        party = archive.draw_party(10, rng)
        found = songs_in(extract([party.samples], night_front_ends(None, method)), method=method)
        nights.append(_Night(_true(party), found))
        singing = [turn.span for turn in party.turns if turn.label != BAND]
        kept.append(
            (
                total_seconds(subtract(singing, (song.span for song in found))),
                total_seconds(singing),
            )
        )
    yield from _nights("mixed parties", nights)
    yield share("mixed parties: singing outside every track", kept, "constructed")


def _catalogue(samples: Samples, method: DefaultDiarizer) -> list[Item]:
    found = diarize_features(method, extract([samples], method.front_ends()), Hints())
    return catalogue(covering(found.item_spans, found.regions), found.turns)


def _matched(truth: Sequence[Item], found: Sequence[Item], slack: float) -> list[tuple[Item, Item]]:
    near = ((a, b) for a in truth for b in found)
    return [(a, b) for a, b in near if np.abs(np.subtract(a.span, b.span)).max() <= slack]


def _true(mix: Mix) -> list[Item]:
    return [
        Item(entry.start, entry.end, singers_in(entry.singer), kind=Kind(entry.kind))
        for entry in mix.items
        if entry.kind != RECORD
    ]


def listed_items(path: Path) -> Mapping[str, list[Item]]:
    items = defaultdict(list)
    for row in csv.DictReader(read_text(path).splitlines()):
        span, kind = (float(row["start"]), float(row["end"])), Kind(row.get("kind", Kind.SOLO))
        items[row["recording"]].append(Item(*span, singers_in(row["singer"]), kind=kind))
    return items


def _count(measure: str, count: int, total: int) -> Figure:
    return Figure(measure, count, f"of {total}", "constructed")
