"""The Python API's tasks that go on from a diarization: its items, and a collection's singers."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from pysnid.diarization.result import Diarization
from pysnid.identification.model import Model
from pysnid.items.catalogue import catalogue, covering
from pysnid.items.item import Item
from pysnid.pipelines.diarization import Hints, diarize, diarize_features, further_front_ends
from pysnid.pipelines.features import Clip, Clips, features_of, recordings_in
from pysnid.pipelines.linking import link_turns, voiceprints
from pysnid.pipelines.methods import choose_diarizer, model_from
from pysnid.pipelines.voice_model import VoiceModel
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
    """Find a recording's songs, tunes and announcements.

    Parameters
    ----------
    clip
        A path, or samples with their rate. A folder or a data directory gives a dict, by id.
    method, config, singers, voice_model
        As for `diarize`.

    Returns
    -------
    list of Item
        In order, as in items.csv.
    """

    def items(found: Diarization) -> list[Item]:
        return catalogue(covering(found.item_spans, found.regions), found.turns, found.doubtful)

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
    """Diarize several recordings, and give each singer one label in all of them.

    Nothing is remembered. To add recordings later, or to name the singers, use a `Project`.

    Parameters
    ----------
    recordings
        A folder, a data directory, or clips by id.
    method, config, singers, voice_model
        As for `diarize`.

    Returns
    -------
    dict of Diarization
        By id.
    """
    model, found = model_from(singers) if singers else None, {}
    settings = Path(config) if config else None
    diarizer = choose_diarizer(method, settings, voice_model=voice_model, singers=model, link=True)
    front_ends = further_front_ends(model, diarizer.scorer) | diarizer.front_ends()

    def heard() -> Iterator[tuple[str, list[Turn], dict[str, Voiceprint]]]:
        for id_, (clip, within) in recordings_in(recordings).items():
            features = features_of(clip, front_ends)
            found[id_] = diarize_features(diarizer, features, Hints(within=within), model)
            yield id_, found[id_].turns, voiceprints(features, found[id_].singing, diarizer.scorer)

    linked = link_turns(heard(), diarizer.scorer)
    return {id_: replace(diarization, turns=linked[id_]) for id_, diarization in found.items()}
