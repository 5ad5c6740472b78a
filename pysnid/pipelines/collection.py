"""The Python API's tasks that go on from a diarization: its items, and a collection's singers."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from pysnid.diarization.overlaps import has_open_group, with_known_duets
from pysnid.diarization.result import Diarization
from pysnid.identification.model import Model
from pysnid.items.catalogue import catalogue, covering
from pysnid.items.item import Item
from pysnid.pipelines.diarization import Hints, diarize, diarize_features, further_front_ends
from pysnid.pipelines.features import Clip, Clips, features_of, recordings_in
from pysnid.pipelines.linking import link_turns, voiceprints
from pysnid.pipelines.methods import choose_diarizer, model_from
from pysnid.pipelines.voice_model import VoiceModel
from pysnid.timeline import Turn, Voices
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

    clips, scorer, prints = recordings_in(recordings), diarizer.scorer, {}
    for id_, (clip, within) in clips.items():
        features = features_of(clip, front_ends)
        found[id_] = diarize_features(diarizer, features, Hints(within=within), model)
        prints[id_] = voiceprints(features, found[id_].singing, scorer)
    linked = link_turns(((id_, found[id_].turns, prints[id_]) for id_ in found), scorer)

    soloists: dict[str, dict[Turn, Voiceprint]] = {id_: {} for id_ in linked}
    for id_, turns in linked.items():
        label_of = {old.label: new for old, new in zip(found[id_].turns, turns, strict=True)}
        for label, voice in prints[id_].items():
            if label_of[label].voices is Voices.SOLO:
                singer = Turn(0.0, 0.0, label_of[label].label, name=label_of[label].name)
                soloists[id_][singer] = voice
    for id_, turns in linked.items():
        found[id_] = replace(found[id_], turns=turns)
        if has_open_group(found[id_]) and not scorer.is_builtin:
            known: dict[Turn, Voiceprint] = {}
            for other in (other for other in soloists if other != id_):
                for singer, voice in soloists[other].items():
                    known[singer] = known.get(singer, Voiceprint()) + voice
            features = features_of(clips[id_][0], scorer.front_ends())
            turns = with_known_duets(found[id_], features, known, scorer)
            found[id_] = replace(found[id_], turns=turns)
    return found
