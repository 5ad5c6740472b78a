"""decisions.json of format 1, in which singers went by their names and labels."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pysnid.diarization.result import Answer
from pysnid.formats.annotations.columns import Note
from pysnid.formats.annotations.names import turn_of, unmarked
from pysnid.formats.annotations.tiers import Interval, Tier
from pysnid.formats.annotations.turns import TURNS
from pysnid.formats.files import read_text
from pysnid.formats.ids import singer_of, tidy
from pysnid.formats.item_list import ItemRow
from pysnid.formats.kaldi.tables import read_config
from pysnid.items.item import Item, Kind
from pysnid.names import names_nobody
from pysnid.store import schema
from pysnid.store.cast import parse_label
from pysnid.store.decisions import Annotations, ItemCorrection, SingerId, in_order, turn_by
from pysnid.store.folders import DECISIONS, RECIPE_RESULTS
from pysnid.store.importers.turns import STATEMENT, Statement
from pysnid.store.migrations.shown import (
    EarlierRoster,
    adopt_singers,
    adopt_songs,
    adopt_turns,
    as_heading,
    as_notes,
    named_singer,
    with_whole_list,
)
from pysnid.store.recognition import unpack
from pysnid.store.records import NIGHT, AudioFile, ListVersion, Recording, SavedFile, SourceOptions
from pysnid.store.results import night_key, refresh, remember_items
from pysnid.store.store import SINGERS, TRACK_LIST, Store
from pysnid.timeline import Sound, Span, Turn, Voices, crop, sung

Stored = Mapping[str, Any]
_NETWORK, _BUILTIN = "scorer.network", "builtin"


def migrate(store: Store, stored: Stored) -> None:
    """Fill an empty store."""
    ours = stored["bookkeeping"]
    store.files, store.earlier_files = dict(ours["files"]), list(ours["earlier_files"])
    _take_columns(store, stored)
    for key, (digest, _) in ours["taken"].items():
        store.saved[key] = SavedFile(digest)
    if store.is_night:
        _migrate_night(store, stored)
        return

    links_folder, typed = store.folder, stored["singers"]
    if store.command == RECIPE_RESULTS:
        links_folder = _take_recipe_options(store, ours["options"].get("steps", {}))
        if (links_folder / DECISIONS).is_file():
            linked = json.loads(read_text(links_folder / DECISIONS))
            typed = linked["singers"]
            _take_columns(store, linked)
    elif ours["options"]:
        _take_options(store, ours["options"])
    roster = EarlierRoster.read(links_folder)
    for label, row in typed.items():
        place = singer_of(label) or 0
        roster.typed[place] = row["name"], as_notes(row["notes"])
        roster.num_singers = max(roster.num_singers, place + 1)
    adopt_singers(store, roster)

    for id_, known in ours["recordings"].items():
        recording = store.recordings[id_] = Recording(id_, id_, [_audio_file(known, ours)])
        recording.files[0].key = id_
        recording.former_labels, recording.seconds = known["former_ids"], known["seconds"]
        if known["shown"] or not known["versions"]:
            recording.source = _source_of(store, known["path"])
        work = stored["recordings"].get(id_, {})
        _migrate_tape(store, recording, known, work, roster.voices.get(id_, ()))
    for key, (_, packed) in ours["taken"].items():
        for id_, (version, *said) in unpack(packed).items():
            written = store.get(schema.TURNS, store.recordings[id_].turn_versions.get(version, ""))
            blob = store.put(STATEMENT, _statement(said, written or ()))
            store.saved[key].turns[id_] = version, blob


def _take_columns(store: Store, stored: Stored) -> None:
    for table, headings in stored["columns"].items():
        store.columns[table] = headings if table == TURNS else list(map(as_heading, headings))


def _take_options(store: Store, options: Stored) -> None:
    """They are those of the last command line."""
    settings, method = store.settings, dict(options["method"])
    settings.link, settings.home = bool(options.get("link")), options.get("out", "")
    settings.formats = tuple(filter(None, options.get("format", "").split(",")))
    settings.singers = options.get("singers", "")
    network = method.pop(_NETWORK, _BUILTIN).strip('"')
    if method.get("method") != "paper" or network != _BUILTIN or settings.link:
        settings.voice_model = network
    keys = "channel", "num_singers", "min_singers", "max_singers", "reco2num_spk", "regions", "tier"
    source_options = SourceOptions(method, **{key: options[key] for key in keys if key in options})
    for path in (options["data"], *options.get("more", ())):
        store.sources[path] = source_options


def _take_recipe_options(store: Store, steps: Stored) -> Path:
    """Returns the folder of the linking stage."""
    linked = store.folder.parent / Path(steps.get("link_singers", {}).get("out", "linked")).name
    if last := steps.get("write_results"):
        clustering = steps.get("cluster_singers", {})
        config = Path(clustering.get("config") or f"{clustering.get('features')}/method.conf")
        method = (
            {key: text for key, (text, _) in read_config(config).items()}
            if config.is_file()
            else {}
        )
        given = {**steps.get("detect_singing", {}), **clustering, **steps.get("name_singers", {})}
        _take_options(store, given | last | {"method": method, "link": "link_singers" in steps})
        store.settings.cache = last.get("analysis_cache", "")
        store.settings.can_analyse = bool(method) and "mfcc.own-columns" not in method
    if (linked / DECISIONS).is_file():
        store.settings.singer_list = os.path.relpath(linked / SINGERS, store.folder)
    return linked


def _source_of(store: Store, path: str) -> str:
    inside = (source for source in store.sources if Path(path).is_relative_to(source))
    return next(inside, next(iter(store.sources), path))


def _audio_file(known: Stored, ours: Stored) -> AudioFile:
    # The released format has the channel only among the command's options.
    channel = ours["options"].get("channel")
    return AudioFile(
        known["file"],
        known["path"],
        content=known["content"],
        fingerprint=known.get("fingerprint", ""),
        outline=known["outline"],
        channel=known.get("channel", channel),
        chosen_channel=known.get("chosen_channel", channel),
        seconds=known["seconds"],
    )


def _migrate_tape(
    store: Store,
    recording: Recording,
    known: Stored,
    work: Stored,
    voices: Sequence[tuple[str, str, int]],
) -> None:
    checked, anchors = _turns(work.get("turns", ()), True), _turns(work.get("names", ()), False)
    anchors += _turns(work.get("anchors", ()), False)
    versions = {v: list(map(Turn.from_json, unpack(p))) for v, p in known["versions"].items()}
    lists = {v: list(map(_item, unpack(packed))) for v, packed in known["lists"].items()}
    shown: list[Turn] = []
    if versions:
        latest = known["shown"] or next(reversed(versions))
        spans = [item.span for item in next(reversed(lists.values()), [])]
        names = {turn.label for turn in (*checked, *anchors)}
        shown = adopt_turns(store, recording, versions[latest], spans, voices, names)
        versions[latest] = shown
    for version, turns in versions.items():
        recording.turn_versions[version] = store.put(schema.TURNS, tuple(turns))
    for version, items in lists.items():
        blob = store.put(schema.ITEM_ROWS, list(map(ItemRow.of, items)))
        recording.list_versions.append(ListVersion(version, 0, blob))
    for key, (version, packed) in known["saves"].items():
        blob = store.put(schema.ITEM_ROWS, [ItemRow.of(_item(row)) for row in unpack(packed)])
        store.saved.setdefault(key, SavedFile()).rows[recording.id] = version, blob

    ids = _singers_of_work(store, recording, [*checked, *anchors], shown)
    for name, marked in work.get("voices", {}).items():
        singer = ids.get(name) or named_singer(store, name)
        decided = store.decisions.singer(singer)
        store.decisions.set_singer(singer, replace(decided, voices=Voices(marked)))

    def by_id(turn: Turn) -> Turn:
        if turn.sound is not Sound.SINGING or turn.is_bare_mark:
            return turn
        return replace(
            turn_by(ids[turn.label], turn.span, turn.checked), confidence=turn.confidence
        )

    answers = []
    for *times, same, elsewhere in work.get("answers", ()):
        answers.append(Answer(Span(*times[:2]), Span(*times[2:]), same, elsewhere))
    corrections = replace(
        store.corrections(recording).anchored(map(by_id, anchors)),
        turns=in_order(map(by_id, checked)),
        accompaniment=in_order(_turns(work.get("accompaniment", ()), True)),
        answers=tuple(answers),
        annotations=_annotations(work),
    )
    if "items" in work:
        entries = [_entry(store, row, shown) for row in work["items"]]
        corrections = with_whole_list(corrections, entries, recording)
    store.decisions.set_corrections(recording.id, corrections)
    refresh(store, recording)


def _singers_of_work(
    store: Store, recording: Recording, turns: Sequence[Turn], shown: Sequence[Turn]
) -> dict[str, SingerId]:
    """A person's label for a singer may not be the one that the result shows."""
    by_name = {tidy(turn.display_name): turn.singer for turn in sung(shown)}
    by_place = {(turn.span, turn.checked): turn.singer for turn in sung(shown)}
    ids = {}
    for label in dict.fromkeys(turn.label for turn in sung(turns) if not turn.is_bare_mark):
        own_turns = [turn for turn in turns if turn.label == label]
        places = [by_place.get((turn.span, turn.checked)) for turn in own_turns]
        # Unless the result has all of these turns, it was made before the person's last edit.
        there = places[0] if len(set(places)) == 1 else None
        if numbered := parse_label(label, is_night=False):
            singer = there or by_name.get(label) or store.new_singer(numbered[0])
        elif names_nobody(label):
            singer = there or store.new_singer()
        else:
            is_renamed = there and store.settings.link and own_turns[0].checked
            known = by_name.get(label) or (there if is_renamed else None)
            singer = known or named_singer(store, label)
        ids[label] = singer
    return ids


def _entry(store: Store, row: Stored, shown: Sequence[Turn]) -> ItemCorrection:
    by_name = {turn.display_name: turn.singer for turn in sung(shown)}
    singers = tuple(by_name.get(n) or named_singer(store, n) for n in row.get("singers", ()))
    return ItemCorrection(
        store.new_item(),
        Span(float(row["start"]), float(row["end"])),
        fixed_start=True,
        fixed_end=True,
        title=row.get("title") or None,
        notes=as_notes(row.get("notes", {})),
        kind=Kind(row["kind"]) if row.get("kind") else None,
        singers=singers or None,
        confirmed=bool(singers),
    )


def _annotations(work: Stored) -> Annotations:
    tiers = []
    for tier in work.get("tiers", ()):
        intervals = tuple(Interval(*interval) for interval in tier["intervals"])
        tiers.append(Tier(**tier | {"intervals": intervals}))
    marks = tuple(Interval(*mark) for mark in work.get("marks", ()))
    notes = tuple(Note(**note) for note in work.get("notes", ()))
    return Annotations(marks, tuple(tiers), notes, work.get("elan", ""))


def _statement(said: Sequence[Any], written: Sequence[Turn]) -> Statement:
    turns, namesakes, playing, marks, tiers, voices = said
    names = {}
    for namesake in _turns(namesakes, False):  # It is one of our guesses, under its tier's name.
        ours = crop(sung(written), [namesake.span])
        names[unmarked(tidy(ours[0].display_name)) if ours else namesake.label] = namesake.label
    return Statement(
        frozenset(_turns(turns, True)),
        names,
        frozenset(Interval(*mark) for mark in marks),
        tiers,
        frozenset((name, Voices(marked)) for name, marked in voices),
        frozenset(_turns(playing, True)),
    )


def _turns(rows: Iterable[Stored], checked: bool) -> list[Turn]:
    turns = []
    for row in rows:
        turn = turn_of(Span(float(row["start"]), float(row["end"])), row["who"])
        turns.append(Turn(*turn.span, turn.label, turn.sound, "", row.get("confidence"), checked))
    return turns


def _item(row: Stored, origin: float = 0.0) -> Item:
    return Item(
        round(origin + row["start"], 3),
        round(origin + row["end"], 3),
        tuple(row["singers"]),
        row["title"],
        row["confidence"],
        row["confirmed"],
        as_notes(row["notes"]),
        Kind(row.get("kind", Kind.DUET if row["singers"][1:] else Kind.SOLO)),
        row.get("accompanied", False),
    )


def _migrate_night(store: Store, stored: Stored) -> None:
    """Each of its files was a recording of its own, and a song's times counted from that."""
    ours, settings = stored["bookkeeping"], store.settings
    if not (options := ours["options"]):
        return
    settings.album, settings.audio_format = options["album"], options["audio_format"]
    settings.voice_model = options.get("voice_model", _BUILTIN)
    settings.home = options.get("folder", "")
    store.sources = dict.fromkeys(options["paths"], SourceOptions())
    night = store.recordings[NIGHT] = Recording(NIGHT, NIGHT, source=options["paths"][0])
    for name, known in ours["recordings"].items():
        file = replace(_audio_file(known, ours), name=name, former_names=known["former_ids"])
        night.files.append(file)
    night.seconds = night.file_spans[-1].end
    starts = {
        file.name: span.start for file, span in zip(night.files, night.file_spans, strict=True)
    }

    def songs_in(rows: Iterable[Stored]) -> list[Item]:
        return sorted((_item(row, starts[row["recording"]]) for row in rows), key=lambda s: s.span)

    lists = list(map(unpack, ours["lists"]))
    is_decided = stored["songs"] is not None
    if is_decided or lists:
        adopt_songs(
            store, night, songs_in(stored["songs"] if is_decided else lists[-1]), is_decided
        )
        night.analysed = night_key(night, SourceOptions(), settings.voice_model)
    for rows in lists:
        listed = list(map(ItemRow.of, songs_in(rows)))
        if rows and rows[0].get("saved"):
            saved = store.saved.setdefault(TRACK_LIST, SavedFile())
            saved.rows[NIGHT] = "", store.put(schema.ITEM_ROWS, listed)
        else:
            remember_items(store, night, listed)
