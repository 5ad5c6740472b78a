"""The steps of `pipelines.diarization`, each from one folder of answers to the next."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pysnid.diarization.method import Diarizer
from pysnid.diarization.result import Diarization
from pysnid.diarization.xvectors import XvectorDiarizer
from pysnid.errors import UserError
from pysnid.formats.annotations.turns import write_turns
from pysnid.formats.diarization import write_diarization
from pysnid.formats.files import read_text, write_text
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.formats.model import load_model, model_digest
from pysnid.pipelines import diarization
from pysnid.pipelines.linking import link_turns
from pysnid.pipelines.methods import choose_method
from pysnid.project.linking import cached_voiceprints
from pysnid.project.methods import changed_settings
from pysnid.settings import parse
from pysnid.stages.diarization.inputs import ANSWER, Answers, file_names, read_hints, write_list
from pysnid.stages.diarization.tune import THRESHOLD, WIDTH, Xvectors
from pysnid.stages.features import StoredFeatures, seconds_of, settings_in
from pysnid.stages.runner import Run
from pysnid.store.analysis import Analysis
from pysnid.store.embedded import keeping_embedded
from pysnid.voice.voiceprint import Voiceprint


def detect_singing(
    run: Run,
    data: Path,
    features: Path,
    config: Path | None = None,
    regions: Path | None = None,
    corrections: Path | None = None,
    tier: str | None = None,
) -> None:
    """Find the sounds. `config` has settings in place of those that the features were made for."""
    source = read_data_dir(data, references=False)
    method, stored = open_features(features, config)
    hints = read_hints(source, regions, corrections, tier)
    _answer_each(
        run,
        file_names(source),
        [id_ for id_ in hints if id_ in stored],
        lambda id_: (method.sound_detector(), stored.state(id_), hints[id_]),
        lambda id_: diarization.detect_singing(method, stored[id_], hints[id_]),
        stored.size,
        {"regions": _whole(regions), "tier": tier if regions else None},
    )


def segment_dcap(
    run: Run, data: Path, features: Path, answers: Path, config: Path | None = None
) -> None:
    """Vote on the boundaries within the singing."""
    names, earlier = file_names(read_data_dir(data, references=False)), Answers.read(answers)
    method, stored = open_features(features, config)

    def segment(id_: str) -> Diarization:
        with _using_partial_results(run, stored, id_):
            return diarization.segment_dcap(method, stored[id_], earlier[id_])

    def write_votes(found: Answers, draft: Path) -> None:
        lines = []
        for id_, answer in found.items():
            lines += [f"{id_} {time:.2f} {votes}\n" for time, votes in answer.votes.items()]
        write_text(draft / "votes", "".join(lines))

    _answer_each(
        run,
        names,
        [id_ for id_ in earlier if id_ in names and id_ in stored],
        lambda id_: (method.dcap.penalties, stored.state(id_), earlier.state(id_)),
        segment,
        stored.size,
        earlier.settings,
        write_votes,
    )


def cluster_singers(
    run: Run,
    data: Path,
    features: Path,
    answers: Path,
    config: Path | None = None,
    corrections: Path | None = None,
    tier: str | None = None,
    num_singers: int | None = None,
    min_singers: int | None = None,
    max_singers: int | None = None,
    reco2num_spk: Path | None = None,
    analysis_cache: Path | None = None,
) -> None:
    """Find who sings when, and how many singers there are."""
    source, earlier = read_data_dir(data, references=False), Answers.read(answers)
    method, stored = open_features(features, config)
    counts = num_singers, min_singers, max_singers
    hints = read_hints(source, None, corrections, tier, counts, reco2num_spk)
    clips, cache = source.whole_recordings().utterances, run.shared_cache(analysis_cache)

    def state(id_: str) -> object:
        kinds = [turn.voices for turn in hints[id_].corrections]
        return method, stored.state(id_), earlier.state(id_), hints[id_], kinds

    def cluster(id_: str) -> Diarization:
        for_the_index = keeping_embedded(Analysis.of(clips[id_], cache))
        with _using_partial_results(run, stored, id_), for_the_index:
            return diarization.cluster_singers(method, stored[id_], earlier[id_], hints[id_])

    settings = {
        **earlier.settings,
        **dict(zip(("num_singers", "min_singers", "max_singers"), counts, strict=True)),
        "reco2num_spk": _whole(reco2num_spk),
        "method": changed_settings(method),
        "voice_model": method.scorer.network,
        "can_analyse": "mfcc.own-columns" not in changed_settings(method),
    }
    ids = [id_ for id_ in earlier if id_ in hints and id_ in stored]
    _answer_each(run, file_names(source), ids, state, cluster, stored.size, settings)


def cluster_xvectors(
    run: Run,
    data: Path,
    features: Path,
    answers: Path,
    xvectors: Path,
    config: Path,
    fuse: bool = False,
    num_singers: int | None = None,
    min_singers: int | None = None,
    max_singers: int | None = None,
    reco2num_spk: Path | None = None,
) -> None:
    """Find the singers from someone's embeddings. `config` is what `tune_xvectors` wrote."""
    source, earlier = read_data_dir(data, references=False), Answers.read(answers)
    method, stored = open_features(features, config)
    theirs = Xvectors(xvectors)
    if (tuned_width := read_text(config.with_name(WIDTH)).strip()) != str(theirs.width):
        problem = (
            f"has vectors of {theirs.width} values, but those of the dev set have {tuned_width}"
        )
        raise UserError(f"{problem}; embed both with one model", xvectors)
    clusterer = method
    if not fuse:
        threshold = parse(THRESHOLD, read_text(config.with_name(THRESHOLD)).strip(), float)
        clusterer = XvectorDiarizer(ours=method, threshold=threshold)
    counts = num_singers, min_singers, max_singers
    hints = read_hints(source, counts=counts, reco2num_spk=reco2num_spk)

    def cluster(id_: str) -> Diarization:
        with_vectors = theirs.added_to(id_, stored[id_])
        found = diarization.with_items(method, with_vectors, earlier[id_], hints[id_])
        return diarization.label_singers(clusterer, with_vectors, found, hints[id_])

    _answer_each(
        run,
        file_names(source),
        [id_ for id_ in earlier if id_ in hints and id_ in stored],
        lambda id_: (
            clusterer,
            stored.state(id_),
            earlier.state(id_),
            hints[id_],
            theirs.state(id_),
        ),
        cluster,
        stored.size,
        {},
    )


def name_singers(
    run: Run, data: Path, singers: Path, answers: Path, analysis_cache: Path | None = None
) -> None:
    """Put the names of enrolled people on their turns."""
    source, earlier = read_data_dir(data, references=False), Answers.read(answers)
    clips, model = source.whole_recordings().utterances, load_model(singers)
    cache, model_state = run.shared_cache(analysis_cache), (model.method, model_digest(singers))

    def name(id_: str) -> Diarization:
        features = Analysis.of(clips[id_], cache).features(diarization.further_front_ends(model))
        return diarization.name_singers(model, features, earlier[id_])

    _answer_each(
        run,
        file_names(source),
        [id_ for id_ in earlier if id_ in clips],
        lambda id_: (earlier.state(id_), model_state, Analysis.of(clips[id_], cache).state),
        name,
        lambda id_: seconds_of(clips[id_].audio),
        {**earlier.settings, "singers": _whole(singers)},
    )


def link_singers(
    run: Run,
    data: Path,
    answers: Path,
    config: Path | None = None,
    analysis_cache: Path | None = None,
) -> None:
    """Link by the voices alone, for scoring. The results add what people have decided.

    `config` has the diarizer's settings, which name its scorer.
    """
    source, earlier = read_data_dir(data, references=False), Answers.read(answers)
    clips, cache = source.whole_recordings().utterances, run.shared_cache(analysis_cache)
    scorer = choose_method("diarization", config=config).scorer

    def voiceprints_of(id_: str) -> dict[str, Voiceprint]:
        return cached_voiceprints(Analysis.of(clips[id_], cache), earlier[id_].singing, scorer)

    done = run.jobs(
        [id_ for id_ in earlier if id_ in clips],
        lambda id_: (earlier.state(id_), Analysis.of(clips[id_], cache).state, scorer),
        lambda id_, _: voiceprints_of(id_),  # They stay in the cache that the project reads.
        "voiceprints",
        lambda id_: seconds_of(clips[id_].audio),
    )
    settings = {**earlier.settings, "voice_model": scorer.network, "unlinked": _whole(answers)}

    def write(draft: Path) -> None:
        linked = link_turns(((i, earlier[i].turns, voiceprints_of(i)) for i in done), scorer)
        files = {}
        for id_, folder in done.items():
            name = f"answers/{folder.parent.name}.json"
            write_diarization(draft / name, replace(earlier[id_], turns=linked[id_]))
            files[id_] = run.out.absolute() / name
        write_list(draft, files, settings)
        write_turns(draft / "turns.tsv", linked, file_names(source))

    run.publish(write, (file_names(source), settings))


def open_features(features: Path, config: Path | None) -> tuple[Diarizer, StoredFeatures]:
    method = choose_method("diarization", config=config or settings_in(features))
    return method, StoredFeatures(features, method.front_ends())


def _answer_each(
    run: Run,
    names: Mapping[str, str],
    ids: Iterable[str],
    state: Callable[[str], object],
    answer: Callable[[str], Diarization],
    cost: Callable[[str], float],
    settings: Mapping[str, Any],
    write_more: Callable[[Answers, Path], None] | None = None,
) -> None:
    """Run a job for each recording, and list the answers for the next step."""

    def compute(id_: str, folder: Path) -> None:
        write_diarization(folder / ANSWER, answer(id_))

    folders = run.jobs(ids, state, compute, "diarization", cost)
    answers = Answers({id_: folder / ANSWER for id_, folder in folders.items()}, settings)

    def write(draft: Path) -> None:
        answers.write(draft, names)
        if write_more:
            write_more(answers, draft)

    run.publish(write, (names, settings))


def _using_partial_results(
    run: Run, stored: StoredFeatures, id_: str
) -> AbstractContextManager[None]:
    return Analysis(id_, list, "", run.cache).recalling(stored.state(id_))


def _whole(path: Path | None) -> str | None:
    return str(path.absolute()) if path else None
