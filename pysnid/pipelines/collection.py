"""The Python API's tasks that go on from a diarization: its items, and a collection's singers."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from pysnid.diarization.result import Diarization
from pysnid.formats.roster import Roster
from pysnid.identification.model import Model
from pysnid.items.item import Item
from pysnid.pipelines.diarization import Hints, diarize, diarize_features, further_front_ends
from pysnid.pipelines.features import Clip, Clips, features_of, recordings_in
from pysnid.pipelines.linking import link_collection, voiceprints
from pysnid.pipelines.methods import choose_diarizer, model_from
from pysnid.pipelines.voice_model import VoiceModel
from pysnid.store.items import catalogued
from pysnid.store.work import Work
from pysnid.timeline import Turn
from pysnid.voice.voiceprint import Voiceprint


def find_items(
    clip: Clip,
    *,
    method: str | None = None,
    config: str | PathLike[str] | None = None,
    singers: Model | str | PathLike[str] | None = None,
    voice_model: VoiceModel | None = None,
) -> list[Item] | Any:
    """A recording's songs, tunes and announcements. A folder gives a dict of such lists, by id."""

    def items(found: Diarization) -> list[Item]:
        return catalogued(found.item_spans, found.turns, Work())

    found = diarize(clip, method=method, config=config, singers=singers, voice_model=voice_model)
    return (
        {i: items(each) for i, each in found.items()} if isinstance(found, dict) else items(found)
    )


def link(
    recordings: Clips,
    *,
    method: str | None = None,
    config: str | PathLike[str] | None = None,
    singers: Model | str | PathLike[str] | None = None,
    voice_model: VoiceModel | None = None,
) -> dict[str, Diarization]:
    """Diarize several recordings, and give each singer one label in all of them."""
    model, found = model_from(singers) if singers else None, {}
    settings = Path(config) if config else None
    diarizer = choose_diarizer(method, settings, voice_model=voice_model, singers=model, link=True)
    front_ends = further_front_ends(model, diarizer.scorer) | diarizer.front_ends()

    def heard() -> Iterator[tuple[str, list[Turn], dict[str, Voiceprint]]]:
        for id_, (clip, within) in recordings_in(recordings).items():
            features = features_of(clip, front_ends)
            own = found[id_] = diarize_features(diarizer, features, Hints(within=within), model)
            yield id_, own.turns, voiceprints(features, own.singing, diarizer.scorer)

    links = link_collection(Roster(), {}, heard(), diarizer.scorer)
    return {id_: replace(own, turns=links.relabel(id_, own.turns)) for id_, own in found.items()}
