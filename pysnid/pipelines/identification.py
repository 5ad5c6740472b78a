"""Enrol people, warn of clips that are filed under the wrong person, and say who sings a clip."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pysnid.batch import Progress, each, quietly
from pysnid.errors import UserError
from pysnid.formats.files import digest_of
from pysnid.formats.ids import is_anonymous, one_line
from pysnid.formats.kaldi.datadir import DataDir, Utterance, is_data_dir
from pysnid.formats.kaldi.tables import OnProblem, refuse
from pysnid.frontend.base import Features
from pysnid.identification.embedding import EmbeddingMethod
from pysnid.identification.learned import Origin
from pysnid.identification.model import Identification, Model, Singer
from pysnid.methods import with_scorer
from pysnid.names import name_key, names_nobody
from pysnid.pipelines.features import Clip, features_of, is_folder, utterances_in
from pysnid.pipelines.methods import (
    NO_ENCODER,
    asked_voice_model,
    choose_identifier,
    choose_method,
    model_from,
    with_voice_model,
)
from pysnid.pipelines.moving import Filed, withdraw_moved
from pysnid.pipelines.voice_model import VoiceModel
from pysnid.store.recognition import content_of
from pysnid.store.sources import open_sources
from pysnid.store.store import SINGERS
from pysnid.timeline import Span, Turn, overlap_of, subtract, sung
from pysnid.voice.embedder import embeddings_of
from pysnid.voice.scorer import Condition
from pysnid.voice.voiceprint import SYLLABLES, Voiceprint

People: TypeAlias = str | PathLike[str] | Mapping[str, Sequence[Clip]]
"""A folder with a subfolder for each person, a data directory, or each person's clips."""

logger = logging.getLogger(__name__)


SURE, LEAD = 5.0, 3.0
"""The thresholds for warning that a clip is filed under the wrong person.

Another person needs a log-likelihood ratio above SURE, and more than LEAD above that of the person
under whom the clip is filed.
"""
MOST_LISTED = 5
"""The number of clips that one warning names."""


def enroll(
    speech: People | None = None,
    singing: People | None = None,
    *,
    method: str | None = None,
    config: str | PathLike[str] | None = None,
    encoder: str | PathLike[str] | None = None,
    voice_model: VoiceModel | None = None,
    model: Model | None = None,
    progress: Progress = quietly,
    on_problem: OnProblem = refuse,
) -> Model:
    """Learn people's voices from their speech, their singing or both.

    Parameters
    ----------
    speech, singing
        A folder with a subfolder for each person, a data directory, or a mapping from names to
        clips. Either one alone will do. Names that differ only in letter case, Unicode form or
        spacing are one person.
    method
        "default", "paper", or the name of a method of your own.
    config
        A file of settings, with one --name=value on each line.
    encoder
        For the built-in network: a folder with a copy of openai/whisper-tiny, or "none". By default
        it is fetched.
    voice_model
        "campplus", "builtin" or the path of an ONNX file.
    model
        A model to add to. It is not modified. A clip that it has under another name moves to the
        name that it is given under now.
    progress
        Is told how much of the work is done.
    on_problem
        Is given the error of each clip or person that cannot be enrolled. By default it raises.

    Returns
    -------
    Model
        These people, and any that `model` has.
    """
    settings, source = Path(config) if config else None, str(encoder) if encoder else None
    spoken, songs = _under_one_spelling([_clips_of(speech), _clips_of(singing)], model)
    if not spoken and not songs:
        raise UserError("there is nobody to enrol; give speech, singing or both")
    names = sorted({*spoken, *songs})
    if model is None:
        model = Model(choose_identifier(method, settings, source, voice_model))
    else:
        _check_settings(model, method, settings, source)
        model = with_voice_model(model, asked_voice_model(voice_model, settings), names, source)

    def learn(name: str) -> _Enrolment:
        return _enroll_one(model, name, spoken.get(name, ()), songs.get(name, ()))

    singers, learned, filed = dict(model.singers), [], []
    for name, outcome in each(learn, names, progress):
        assert not isinstance(outcome, UserError)
        for problem in outcome.problems:
            on_problem(problem)
        if outcome.singer:
            singers[name] = outcome.singer
            learned += outcome.clips
            filed += outcome.filed
        elif name in singers and not model.method.knows(singers[name].voice):
            raise UserError(
                f"the voice model is not changed, since it has no usable clip of {name}; give a "
                "clip in which that person sings or speaks"
            )
    enrolled = Model(model.method, dict(sorted(singers.items())))
    enrolled, afresh = withdraw_moved(enrolled, filed)
    for name in afresh:
        again = _enroll_one(enrolled, name, spoken.get(name, ()), songs.get(name, ()))
        if again.singer:
            singers = {**enrolled.singers, name: again.singer}
            enrolled = replace(enrolled, singers=dict(sorted(singers.items())))
    warn_of_mix_ups(enrolled, learned)
    return enrolled


def _clips_of(people: People | None) -> Mapping[str, Sequence[Clip]]:
    if people is None:
        return {}
    return people if isinstance(people, Mapping) else people_in(Path(people))


def _under_one_spelling(
    sources: Sequence[Mapping[str, Sequence[Clip]]], model: Model | None
) -> list[dict[str, list[Clip]]]:
    """Gather each person's clips under the model's spelling, or else the first one given."""
    first_spellings: dict[str, str] = {}
    gathered = []
    for people in sources:
        clips_of: dict[str, list[Clip]] = {}
        for name, clips in people.items():
            if model and model.spelling(name) in model.singers:
                spelling = model.spelling(name)
            else:
                spelling = first_spellings.setdefault(name_key(name), name)
            clips_of.setdefault(spelling, []).extend(clips)
        gathered.append(clips_of)
    return gathered


def _check_settings(
    model: Model, method: str | None, config: Path | None, encoder: str | None
) -> None:
    """Refuse settings that differ from the model's, since all its people must share them."""
    chosen = choose_method("identification", method, config)
    if chosen.voice_scorer and (scorer := model.method.voice_scorer):
        chosen = with_scorer(chosen, replace(chosen.voice_scorer, network=scorer.network))
    if (method and chosen.name != model.method.name) or (config and chosen != model.method):
        raise UserError(
            f"the model has other settings (method {model.method.name}); "
            "leave out --method and --config to add to it, or make a new model"
        )
    has_encoder = "stem" in model.method.front_ends()
    is_unused = isinstance(model.method, EmbeddingMethod)
    if encoder and not is_unused and has_encoder == (encoder == NO_ENCODER):
        raise UserError(
            f"the model was made {'with' if has_encoder else 'without'} an encoder; "
            "leave out --encoder to add to it, or make a new model"
        )


@dataclass(frozen=True)
class Solo(Utterance):
    """A segment from the turns of a recording, whose edges a person may move later."""


class NewClip(NamedTuple):
    person: str
    place: str
    """What to call the clip in a message."""
    digest: str
    voiceprint: Voiceprint | None


class _Enrolment(NamedTuple):
    singer: Singer | None
    clips: list[NewClip]
    """The clips that are new to the singer."""
    problems: list[UserError]
    filed: list[Filed]
    """All the usable clips, whether they are new or not."""


def _enroll_one(
    model: Model, name: str, speech: Iterable[Clip], singing: Iterable[Clip]
) -> _Enrolment:
    """Enrol one person from those of their clips that can be read, and collect the errors."""
    method, problems = model.method, []
    old = model.singers.get(name)
    digests = old.heard if old and method.knows(old.voice) else frozenset()
    learned: dict[str, NewClip] = {}
    origins: dict[str, Origin] = {}

    def usable(clips: Iterable[Clip]) -> list[Features]:
        usable_clips = []
        for number, clip in enumerate(clips, 1):
            try:
                features = method.prepared(features_of(clip, method.enrolment_front_ends()))
            except UserError as error:
                problems.append(error)
                continue
            if (digest := method.digest(features)) in digests:
                origins[digest] = _origin_of(clip, number)
                continue
            place = clip.name if isinstance(clip, Utterance) else clip
            place = f"clip {number}" if isinstance(place, tuple) else str(place)
            if method.voiced_seconds(features) == 0:
                logger.warning("%s: is silent or too short, so it adds nothing to %s", place, name)
                continue
            usable_clips.append(features)
            origins[digest] = _origin_of(clip, number)
            learned[digest] = NewClip(name, place, digest, method.voiceprint(features))
        return usable_clips

    try:
        singer = model.enrolled(name, usable(speech), usable(singing), origins).singers[name]
    except UserError as error:
        return _Enrolment(None, [], [*problems, error], [])
    filed = [Filed(name, origin, digest) for digest, origin in origins.items()]
    return _Enrolment(singer, list(learned.values()), problems, filed)


def tape_id(content: str, channel: int | None) -> str:
    """Give the id under which a model notes the turns of a tape."""
    return digest_of(content, channel)


def _origin_of(clip: Clip, number: int) -> Origin:
    if isinstance(clip, str | PathLike):
        return Origin(one_line(Path(clip).name))
    if not isinstance(clip, Utterance):
        return Origin(f"clip {number}")
    audio = clip.audio
    if audio.end is None:
        return Origin(clip.name)
    name = f"{clip.name} at {audio.start:.1f} s"
    if not isinstance(clip, Solo):
        return Origin(name)
    recording = tape_id(content_of(audio) or clip.recording, audio.channel)
    return Origin(name, recording, Span(audio.start, audio.end))


def identify(
    model: Model | str | PathLike[str],
    clip: Clip,
    *,
    closed_set: bool = False,
    voice_model: VoiceModel | None = None,
) -> Identification | Any:
    """Say who sings a clip.

    Parameters
    ----------
    model
        The enrolled people, or the folder in which they are saved.
    clip
        An audio file, samples with their rate in hertz, a folder or a data directory.
    closed_set
        Whether always to name an enrolled person, and never to answer "unknown".
    voice_model
        A network to use in place of the model's own, if everyone has been enrolled with it too.

    Returns
    -------
    Identification or dict
        A folder or a data directory gives a dict with an `Identification` for each id.
    """
    singers = with_voice_model(model_from(model), voice_model)
    if is_folder(clip):
        utterances = utterances_in(clip).items()
        return {
            id_: identify(singers, utterance, closed_set=closed_set)
            for id_, utterance in utterances
        }
    return singers.identify(features_of(clip, singers.method.front_ends()), closed_set)


def people_in(source: Path, channel: int | None = None) -> dict[str, list[Utterance]]:
    """List each person's clips in a folder or a data directory.

    If a folder has no subfolders, each file is a person, who is named after the file.
    """
    data = open_sources([source], channel, references=False)
    if is_data_dir(source):
        return by_person(data)
    loose = {}
    for clip in data.utterances.values():
        if clip.speaker not in data.speaker_names:
            loose[clip.speaker] = clip
    if loose and data.speaker_names:
        stray = next(iter(loose.values())).audio.location
        raise UserError(
            "is in no person's subfolder; move it into the subfolder of the person who is heard "
            "in it, or out of this folder",
            str(stray),
        )
    names = data.speaker_names | {id_: Path(clip.name).stem for id_, clip in loose.items()}
    return by_person(DataDir(data.utterances, names))


def people_in_turns(
    source: Path, annotations: Path, tier: str | None = None, channel: int | None = None
) -> dict[str, list[Utterance]]:
    """List the segments in which each named person sings alone, as clips to enrol.

    Parameters
    ----------
    source
        The recordings: an audio file, a folder or a data directory.
    annotations
        Their annotations. The turns that a person made or checked are used. In a project, a singer
        who was named but has no such turn gets the turns that pysnid is sure of.
    tier
        The ELAN or Praat tier that names the singers.
    channel
        The audio channel to use.
    """
    from pysnid.formats.annotations.collect import corrections_of
    from pysnid.pipelines.named_singers import guessed_solos
    from pysnid.store.annotations import read_corrected

    if annotations.name == SINGERS and annotations.is_file():
        annotations = annotations.parent  # The list has the names, and its project has the turns.
    opened = open_sources([source], channel, references=False, results=[annotations])
    recordings = opened.whole_recordings().utterances
    names = {id_: recording.name for id_, recording in recordings.items()}
    people: dict[str, list[Utterance]] = {}

    def add(name: str, id_: str, solos: Iterable[Span]) -> None:
        clips, whole = people.setdefault(name, []), recordings[id_]
        for start, end in solos:
            audio = replace(whole.audio, start=start, end=end)
            clips.append(Solo(whole.id, whole.recording, whole.speaker, audio, whole.name))

    sheets = read_corrected(annotations, tier, names)
    worked_on = {id_: sheet for id_, sheet in sheets.items() if sheet.work()}
    for id_, corrections in (corrections_of(worked_on) if worked_on else {}).items():
        turns = [turn for turn in sung(corrections) if turn.checked]
        for name, solos in _solos_by_name(turns).items():
            # The other voice of a duet spoils a turn, whether or not anybody has checked it.
            add(name, id_, subtract(solos, overlap_of(sheets[id_].turns)))
    for name, by_recording in guessed_solos(annotations, recordings, list(people)).items():
        for id_, solos in by_recording.items():
            add(name, id_, solos)
    if not people:
        raise UserError(
            "has no named turn that a person made or checked; type a singer's name over a turn, "
            "or in the project's items.csv or singers.csv",
            annotations,
        )
    return people


def _solos_by_name(turns: Sequence[Turn]) -> dict[str, list[Span]]:
    """Find where each named person sings alone. `enroll` merges the spellings of one name."""
    solos: dict[str, list[Span]] = {}
    for name in dict.fromkeys(turn.display_name for turn in turns):
        # `singer2` is somebody else on the next tape, and `unknown` may be anybody.
        if is_anonymous(name) or names_nobody(name):
            continue
        segments, excluded = [], []
        for turn in turns:
            if turn.display_name == name:
                segments.append(turn.span)
            elif name_key(turn.display_name) != name_key(name) or turn.display_name in solos:
                excluded.append(turn.span)  # Another person, or counted under another spelling.
        solos[name] = subtract(segments, excluded)
    return solos


def by_person(data: DataDir) -> dict[str, list[Utterance]]:
    """Group the utterances by the names of their speakers."""
    people: dict[str, list[Utterance]] = {}
    for speaker, utterances in data.by_speaker().items():
        people.setdefault(data.speaker_name(speaker), []).extend(utterances)
    return people


def warn_of_mix_ups(model: Model, clips: Sequence[NewClip]) -> None:
    """Warn of newly enrolled clips that seem to be filed under the wrong person.

    The clips stay in the model, since only the user knows who sang.
    """
    people_of: dict[str, list[str]] = defaultdict(list)
    for name, singer in model.singers.items():
        for digest in singer.heard:
            people_of[digest].append(name)
    shared = {clip.digest: clip for clip in clips if len(people_of[clip.digest]) > 1}
    for digest, clip in shared.items():
        logger.warning(
            "%s: the same clip is enrolled for %s. Enrol it again under the right name alone",
            clip.place,
            " and for ".join(people_of[digest]),
        )

    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    unshared = [clip for clip in clips if clip.digest not in shared]
    for clip, other in _likelier_people(model, unshared):
        places[clip.person, other].append(clip.place)
    for (person, other), listed in places.items():
        more = f" and {len(listed) - MOST_LISTED} more" if len(listed) > MOST_LISTED else ""
        logger.warning(
            "%s: enrolled for %s, but sounds like %s. If that is so, enrol it again under that "
            "name, or take it out with `pysnid model unlearn`",
            ", ".join(listed[:MOST_LISTED]) + more,
            person,
            other,
        )


def _likelier_people(model: Model, clips: Sequence[NewClip]) -> Iterator[tuple[NewClip, str]]:
    """Yield each clip that sounds clearly more like another person, with that person's name."""
    if (scorer := model.method.voice_scorer) is None:
        return
    # A model of format 1 or 2 has too little of a voice for the scorer.
    voices = {
        name: singer.voice.voiceprint
        for name, singer in model.singers.items()
        if singer.voice.voiceprint.has(SYLLABLES)
    }
    names = list(voices)
    if len(names) < 2:
        return
    embeddings = embeddings_of(scorer.embedder, list(voices.values()))
    for clip in clips:
        if clip.voiceprint is None or clip.person not in voices:
            continue
        cosines = embeddings @ embeddings_of(scorer.embedder, [clip.voiceprint])[0]
        cosines[names.index(clip.person)] = -np.inf
        other = names[cosines.argmax()]
        # The clip is scored against its person's other clips, if there are enough of them.
        rest = voices[clip.person] - clip.voiceprint
        rivals = [voices[other], rest] if rest.seconds >= 1 else [voices[other]]
        for_other, *for_person = scorer.score([clip.voiceprint], rivals, Condition.CLIPS)[0]
        if for_other > max([SURE, *(ratio + LEAD for ratio in for_person)]):
            yield clip, other
