"""Tune on a development set, and write the result as a configuration.

What is tuned is the method itself, or else the use of someone's embeddings: a threshold for them
alone, or their weight in our scorer.
"""

import logging
import shutil
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.custom import CustomDiarizer
from pysnid.diarization import tuning
from pysnid.diarization.chunks import SearchSettings
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.method import Diarizer
from pysnid.diarization.paper import PaperDiarizer
from pysnid.diarization.tuning import Example
from pysnid.diarization.xvectors import XvectorDiarizer, thresholds_for
from pysnid.errors import UserError
from pysnid.formats.files import digest_of, read_text, write_text
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.formats.kaldi.tables import read_config, write_config
from pysnid.formats.kaldi.xvectors import read_windows
from pysnid.frontend.base import Features
from pysnid.methods import method_options
from pysnid.pipelines.adaptation import Segmented, adapt, der_of
from pysnid.pipelines.methods import choose_method
from pysnid.stages.features import StoredFeatures, settings_in
from pysnid.stages.runner import Run
from pysnid.voice.embedder import XVECTORS

TUNED, SCORER, SUMMARY = "tuned.conf", "scorer", "summary"
THRESHOLD, WIDTH = "threshold", "width"
"""The files beside a configuration for embeddings: where to stop merging, and their dimension."""
_PAPER_SETTINGS = ("dcap.", "cluster-penalty")
"""The settings that tuning chooses for the paper's method. It depends on no other."""

logger = logging.getLogger(__name__)


class Xvectors:
    """Someone's embeddings of windows, from an xvector.scp and the segments beside it.

    Attributes
    ----------
    windows
        For each recording, a row for each window: its start, its end and its vector.
    width
        The number of values in a vector.
    """

    def __init__(self, path: Path) -> None:
        self._path, self.windows = path, read_windows(path)
        self.width = max((rows.shape[1] - 2 for rows in self.windows.values()), default=0)

    def state(self, id_: str) -> str:
        """Changes when a recording's windows do."""
        return digest_of(id_ in self.windows and self.windows[id_].tobytes())

    def added_to(self, id_: str, features: Features) -> Features:
        if id_ not in self.windows:
            raise UserError(f"has no window of the recording {id_}; embed it too", self._path)
        return ChainMap({XVECTORS: self.windows[id_]}, features)  # type: ignore[arg-type]


def tune(run: Run, data: Path, features: Path) -> None:
    """Refit our scorer, choose the paper's penalties and S0, or try a user's candidates."""
    method = choose_method("diarization", config=settings_in(features))
    start, (examples, examples_state) = _as_shipped(method), _read_examples(data, features, method)

    def search(folder: Path) -> str:
        if isinstance(start, DefaultDiarizer):
            return _refit_scorer(start, list(examples.values()), folder)
        if isinstance(start, CustomDiarizer):
            return _choose_candidate(start, list(examples.values()), folder)
        assert isinstance(start, PaperDiarizer)
        return _choose_penalties(start, list(examples.values()), folder)

    _tune_in_a_job(run, method, len(examples), examples_state, search)


def tune_xvectors(run: Run, data: Path, features: Path, xvectors: Path, fuse: bool = False) -> None:
    """Choose a threshold for embeddings of windows or, with `fuse`, their weight in our scorer."""
    method = choose_method("diarization", config=settings_in(features))
    start, (examples, examples_state) = _as_shipped(method), _read_examples(data, features, method)
    if fuse and not isinstance(start, DefaultDiarizer):
        raise UserError(f"--fuse true needs the default method, and this one is {start.name}")
    theirs = Xvectors(xvectors)

    def search(folder: Path) -> str:
        write_text(folder / WIDTH, f"{theirs.width}\n")
        dev = []
        for id_, example in examples.items():
            with_vectors = replace(example, features=theirs.added_to(id_, example.features))
            dev.append(Segmented.of(start, with_vectors))
        if fuse and isinstance(start, DefaultDiarizer):
            der = der_of(adapt(start, dev, folder / SCORER), dev)
            return f"our scorer with the embeddings gives DER {der:.1f} %"
        outcomes = []
        for threshold in thresholds_for([theirs.windows[id_] for id_ in examples]):
            outcomes.append(
                (der_of(XvectorDiarizer(ours=start, threshold=threshold), dev), threshold)
            )
        der, threshold = min(outcomes)
        write_text(folder / THRESHOLD, f"{threshold}\n")
        return f"the embeddings give DER {der:.1f} % at a distance of {threshold}"

    state = examples_state, start.sound_detector(), list(map(theirs.state, examples)), fuse
    _tune_in_a_job(run, method, len(examples), state, search)


def _as_shipped(method: Diarizer) -> Diarizer:
    """Put back the search that ships, so that a change to the user's needs no tuning again."""
    if isinstance(method, DefaultDiarizer):
        return replace(method, search=SearchSettings())
    return method


def _read_examples(
    data: Path, features: Path, method: Diarizer
) -> tuple[dict[str, Example], object]:
    """Read the annotated recordings, and give a value that changes when they do."""
    dev, stored = read_data_dir(data), StoredFeatures(features, method.front_ends())
    examples = {}
    for id_, turns in (dev.turns or {}).items():
        if id_ in stored:
            examples[id_] = Example(stored[id_], turns, (dev.uem or {}).get(id_))
    return examples, (dev.turns, dev.uem, list(map(stored.state, examples)))


def _choose_penalties(start: PaperDiarizer, examples: Sequence[Example], folder: Path) -> str:
    best, figures = tuning.tune(start, examples)
    options = method_options(best)
    chosen = {name: options[name] for name in options if name.startswith(_PAPER_SETTINGS)}
    write_config(folder / TUNED, chosen)
    return f"it gives {figures}"


def _choose_candidate(start: CustomDiarizer, examples: Sequence[Example], folder: Path) -> str:
    dev = [Segmented.of(start, example) for example in examples]
    # The settings as they were given come first, so that they win a tie.
    outcomes = [(der_of(candidate, dev), candidate) for candidate in (start, *start.candidates())]
    der, best = min(outcomes, key=lambda outcome: outcome[0])
    if len(outcomes) == 1:
        return f"it gives DER {der:.1f} %; {start.name} has no `candidates` to try"
    before, after = method_options(start), method_options(best)
    changes = {name: text for name, text in after.items() if text != before[name]}
    write_config(folder / TUNED, changes)
    chosen = " ".join(f"--{name}={text}" for name, text in changes.items())
    return f"the best DER is {der:.1f} %, with {chosen or 'the settings as they were'}"


def _refit_scorer(start: DefaultDiarizer, examples: Sequence[Example], folder: Path) -> str:
    dev = [Segmented.of(start, example) for example in examples]
    before = der_of(start, dev)
    after = der_of(adapt(start, dev, folder / SCORER), dev)
    outcome = f"refitting the scorer takes DER from {before:.1f} to {after:.1f} %"
    if after > before:
        shutil.rmtree(folder / SCORER)
        outcome += ", so the scorer stays as it was"
    return outcome


def _tune_in_a_job(
    run: Run, method: Diarizer, num_recordings: int, state: object, search: Callable[[Path], str]
) -> None:
    """Run the search as the only item, so that on a cluster it is a job too.

    `search` writes what it chooses into a folder, and says how that fares.
    """

    def compute(_: str, folder: Path) -> None:
        outcome = search(folder)
        write_text(folder / SUMMARY, f"Tuned on {num_recordings} recordings, on which {outcome}.")

    start = method.name if isinstance(method, PaperDiarizer) else _as_shipped(method)
    result = run.jobs(["tuning"], lambda _: (start, state), compute, "diarization")["tuning"]
    summary = read_text(result / SUMMARY)

    def write(draft: Path) -> None:
        options = method_options(method)
        if (result / TUNED).exists():
            options |= {name: text for name, (text, _) in read_config(result / TUNED).items()}
        if (result / SCORER).exists():
            shutil.copytree(result / SCORER, draft / SCORER)
            options["scorer.model"] = str(run.out.absolute() / SCORER)
        write_config(draft / TUNED, options, summary)
        for name in (THRESHOLD, WIDTH):
            if (result / name).exists():
                shutil.copyfile(result / name, draft / name)

    run.publish(write, method, is_only_a_listing=True)
    if run.is_planner:
        logger.info("%s", summary)
