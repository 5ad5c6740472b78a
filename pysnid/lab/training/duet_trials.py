"""Fit the weights with which `diarization/duets.py` tells a duet from a choir.

Usage: python -m pysnid.lab.training.duet_trials DATA

It mixes short tapes from corpora that the benchmark's duets do not use. Nearly half have a duet.
The rest have what is most easily taken for one: a small choir that includes its leaders, one voice
multiplied, a real choir, solos over backing, or a soloist who sings with somebody who has no solo.
Choose the speaker network with PYSNID_VOICE_MODEL.
"""

import csv
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from pysnid.arrays import SAMPLE_RATE, Floats, Mask, Samples
from pysnid.corpora.layouts import read_singers
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.duets import PairTrial, pair_trial
from pysnid.diarization.groups import find_soloists_and_groups
from pysnid.diarization.method import Task
from pysnid.diarization.overlaps import Crowding, by_duration, with_known
from pysnid.formats.audio import Audio
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.frontend.base import extract
from pysnid.lab.benchmarks.harness import default_scorer
from pysnid.lab.mixers.drawing import read_some
from pysnid.lab.mixers.tape import Piece, mix_tape
from pysnid.pipelines.diarization import Hints, detect_singing, segment_dcap, with_items
from pysnid.simulate.duets import IN_TURN, DuetSettings, DuetStyle, sing_along
from pysnid.simulate.room import at_level
from pysnid.simulate.tape import LEVEL, Mix, Performer, TapeBuilder
from pysnid.simulate.turn_mixer import CHOIR, in_unison, mix_duet, with_backing
from pysnid.store.sources import find_audio
from pysnid.timeline import Span, Turn, crop, intersect, overlap_of, sung, total_seconds
from pysnid.voice.calibration import BIAS
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import Voiceprint

CORPORA = {"pesnq": ("pesnq",), "ravdess": (), "trained": ("makam", "nhss", "gtsinger")}
SCENES = (
    *("duet", "choir", "duet", "multiplied", "duet without verses", "choir"),
    *("duet", "stranger", "duet without verses", "real choir", "duet"),
    *("solos", "solos"),
)
NUM_TAPES = 585
BACKED_SHARE = 0.3
CAST_SIZE = 7
ENROLLED_SECONDS = 30
RIDGE = 0.5
"""The penalty on the weights of features that have been scaled to unit variance."""

Corpora: TypeAlias = Mapping[str, Mapping[str, Sequence[Samples]]]
"""Clips, by corpus and singer."""


def read_corpora(data: Path, rng: np.random.Generator) -> Corpora:
    singers = {}
    for corpus, folders in CORPORA.items():
        clips: dict[str, list[Utterance]] = {}
        for path in [data / "voices" / name for name in folders] or [data / corpus]:
            clips |= read_singers(path).singing.by_speaker()
        singers[corpus] = {name: read_some(own, 150, rng) for name, own in clips.items()}
    return singers


def draw_tapes(
    singers: Corpora, data: Path, rng: np.random.Generator
) -> Iterator[tuple[str, str, Mix]]:
    """Yield each tape's corpus, scene and audio."""
    rooms = [Audio(file.path).read() for file in find_audio(data / "rooms")]
    choirs = _real_choirs(data / "field_excerpts")
    for corpus, scene in islice(zip(cycle(CORPORA), cycle(SCENES)), NUM_TAPES):
        names = rng.permutation([*singers[corpus]])[:CAST_SIZE].tolist()
        cast = {name: singers[corpus][name] for name in names}
        pieces = _pieces(scene, cast, choirs[rng.integers(len(choirs))], rng)
        if scene == "solos" or rng.random() < BACKED_SHARE:
            for number, piece in enumerate(pieces):
                backed = with_backing(Mix(piece.samples, []), rng.uniform(-12, 0), rng)
                pieces[number] = piece._replace(samples=backed.samples)
        room = rooms[rng.integers(len(rooms))] if rng.random() < 0.7 else None
        yield corpus, scene, mix_tape(pieces, [], room, rng)


def _pieces(
    scene: str, cast: Mapping[str, Sequence[Samples]], real_choir: Samples, rng: np.random.Generator
) -> list[Piece]:
    """Make a scene's song, with a solo by each of those who need one to be known."""
    performers = {name: Performer(name, clips, rng) for name, clips in cast.items()}
    first, second, third, *others = cast
    style = DuetStyle.HARMONY if rng.random() < 0.5 else DuetStyle.UNISON
    soloists = [third]
    if scene == "solos":
        song = mix_duet({name: cast[name] for name in (first, second)}, 30, IN_TURN, rng)
        soloists += [first]
    elif scene in ("duet", "duet without verses", "stranger"):
        together = rng.uniform(0.2, 0.5) if scene == "duet" else 1.0
        pair = {name: cast[name] for name in (first, second)}
        song = mix_duet(pair, 35 if scene == "duet" else 16, DuetSettings(style, together), rng)
        soloists += {"duet": [], "stranger": [first, others[0]]}.get(scene, [first, second])
    else:
        tape = TapeBuilder()
        # Most songs have one leader. The other soloist then has a song of their own.
        leaders = [first, second if rng.random() < 0.3 else first]
        soloists += [second] * (second not in leaders)
        # Each of the two sings in the choir too, half the time.
        members = [name for name in (first, second) if rng.random() < 0.5]
        members = [*members, *others][: rng.integers(4, 7)]
        answers = np.array_split(real_choir, 4)
        for leader, answer in zip(leaders * 2, answers, strict=True):
            tape.add(performers[leader].perform(rng.uniform(3, 8)), leader)
            if scene != "real choir":
                answer = performers[members[0]].perform(rng.uniform(2, 5))
            if scene == "multiplied":
                answer = in_unison(answer, rng)
            elif scene == "choir":
                melody = answer
                for member in members[1:]:
                    answer = answer + sing_along(melody, performers[member], style, rng)
            tape.add(at_level(answer, LEVEL), CHOIR)
            tape.pause(rng.uniform(0, 0.4))
        song = tape.finish()
    pieces = [Piece(scene, song.samples, parts=song.turns)]
    for name in soloists:
        pieces.append(Piece("solo", performers[name].perform(rng.uniform(13, 18)), name))
    return pieces


def _real_choirs(folder: Path) -> list[Samples]:
    rows = csv.DictReader(read_text(folder / "labels.tsv").splitlines(), delimiter="\t")
    wanted = {int(r["song"]) for r in rows if (r["voices"], r["call_response"]) == ("several", "0")}
    files = [file.path for file in find_audio(folder)]
    return [Audio(path).read() for path in files if int(path.stem[-3:]) in wanted]


class LabelledTrial(NamedTuple):
    corpus: str
    trial: PairTrial
    is_right: Mask
    """For each of its pairs, and last for none of them. A singer may have two labels."""


def trials_of(
    corpus: str,
    reference: Sequence[Turn],
    crowding: Crowding,
    songs: Sequence[Span],
    known: Mapping[str, Voiceprint],
) -> Iterator[LabelledTrial]:
    """Try each passage of a tape against its soloists as they were found, and against `known`."""
    singer_of = {name: name for name in known}
    for label, spans in crowding.plain_solos.items():
        singer_of[label] = "".join(by_duration(crop(reference, spans))[:1])
    for song, passage in crowding.passages(songs):
        together = intersect(passage.spans, overlap_of(reference))
        is_duet = 2 * total_seconds(together) > total_seconds(passage.spans)
        duet = {turn.label for turn in crop(reference, together)} if is_duet else set()
        soloists, recognised = crowding.soloists(song), []
        for soloist in soloists:
            name = singer_of[soloist.label]
            recognised.append(soloist._replace(label=name) if name in known else soloist)
        for candidates in (soloists, with_known(recognised, known)):
            if trial := pair_trial(passage, candidates):
                right = [{singer_of[one], singer_of[other]} == duet for one, other in trial.pairs]
                yield LabelledTrial(corpus, trial, np.array([*right, not any(right)]))


def fit(trials: Sequence[LabelledTrial]) -> dict[str, float]:
    """Fit a multinomial logistic regression, whose classes are a trial's pairs and none of them."""
    names = [*trials[0].trial.features]
    inputs = [np.column_stack([each.trial.features[name] for name in names]) for each in trials]
    centre, spread = np.vstack(inputs).mean(axis=0), np.vstack(inputs).std(axis=0)
    inputs = [np.column_stack([(rows - centre) / spread, np.ones(len(rows))]) for rows in inputs]

    def cost(weights: Floats) -> tuple[float, Floats]:
        total, gradient = (
            RIDGE * weights[:-1] @ weights[:-1] / 2,
            RIDGE * np.append(weights[:-1], 0),
        )
        for rows, (_, trial, is_right) in zip(inputs, trials, strict=True):
            posteriors = scipy.special.softmax(np.append(rows @ weights + trial.log_priors, 0))
            likelihood = posteriors[is_right].sum()
            total -= np.log(likelihood)
            gradient += (posteriors - posteriors * is_right / likelihood)[:-1] @ rows
        return float(total), gradient

    *scaled, bias = scipy.optimize.minimize(cost, np.zeros(len(names) + 1), jac=True).x
    slopes = np.array(scaled) / spread
    weights = dict(zip([BIAS, *names], [bias - slopes @ centre, *slopes], strict=True))
    return {name: round(float(weight), 2) for name, weight in weights.items()}


def report(trials: Sequence[LabelledTrial]) -> None:
    """Print each condition's weights, and how they do on a corpus that is left out of the fit."""
    for condition in sorted({each.trial.condition for each in trials}):
        chosen = [each for each in trials if each.trial.condition == condition]
        found = wrong = 0
        for corpus in CORPORA:
            weights = fit([each for each in chosen if each.corpus != corpus])
            for _, trial, is_right in (each for each in chosen if each.corpus == corpus):
                if pair := trial.decide(weights):
                    found += int(is_right[trial.pairs.index(pair.labels)])
                    wrong += int(not is_right[trial.pairs.index(pair.labels)])
        duets = sum(not each.is_right[-1] for each in chosen)
        print(f"{condition}: {json.dumps(fit(chosen))}")
        print(f"  {found} of {duets} duets found, and {wrong} wrong in {len(chosen)} passages")


def known_people(corpora: Corpora, scorer: Scorer) -> dict[str, dict[str, Voiceprint]]:
    """Enrol each corpus's singers from their clean clips."""
    people: dict[str, dict[str, Voiceprint]] = {corpus: {} for corpus in corpora}
    for corpus, singers in corpora.items():
        for name, clips in singers.items():
            samples = np.concatenate(clips)[-ENROLLED_SECONDS * SAMPLE_RATE :]
            if voice := scorer.voiceprint(extract([samples], scorer.front_ends())):
                people[corpus][name] = voice
    return people


def main(data: Path) -> None:
    rng, scorer, trials = np.random.default_rng(0), default_scorer(), []
    methods = [
        DefaultDiarizer(scorer=each) for each in dict.fromkeys([scorer, scorer.with_builtin])
    ]
    corpora = read_corpora(data, rng)
    people = known_people(corpora, scorer)
    for number, (corpus, _, mix) in enumerate(draw_tapes(corpora, data, rng)):
        features = extract([mix.samples], methods[0].front_ends())
        known = some_of(people[corpus], number)
        for method in methods:
            found = segment_dcap(method, features, detect_singing(method, features, Hints()))
            found = with_items(method, features, found, Hints())
            task = Task(found.regions, method.dcap.kept(found.votes), items=found.item_spans)
            turns = find_soloists_and_groups(
                partial(method.find_singers, features), task, found.groups
            )
            crowding = Crowding(features, turns, method.scorer)
            trials += [*trials_of(corpus, sung(mix.turns), crowding, found.item_spans, known)]
    report(trials)


def some_of(people: Mapping[str, Voiceprint], seed: int) -> dict[str, Voiceprint]:
    """Leave a quarter of the people out, so that some duets have a stranger in them."""
    is_kept = np.random.default_rng(seed).random(len(people)) < 0.75
    return {name: people[name] for name, kept in zip(people, is_kept, strict=True) if kept}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
