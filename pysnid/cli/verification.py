"""pysnid embed and verify"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.console import carrying_on, progress
from pysnid.cli.options import Channel, Sources, audio_alone
from pysnid.errors import UserError

EMBED = "pysnid embed"

ScorerFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A voice scorer of your own, from egs/models/run.sh."),
]

logger = logging.getLogger(__name__)


def embed(
    sources: Sources,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the embeddings.")],
    scorer: ScorerFolder = None,
    channel: Channel = None,
) -> None:
    """Write each utterance's voice as a vector, in Kaldi's xvector.scp and its ark.

    Example: pysnid embed clips --out xvectors
    """
    from pysnid.formats.kaldi.datadir import is_data_dir
    from pysnid.formats.kaldi.xvectors import write_xvectors
    from pysnid.pipelines import verification
    from pysnid.stages.identification.trials import open_trial_clips
    from pysnid.store.publishing import publishing

    if is_data_dir(out):
        raise UserError("is a data directory, whose tables would be replaced; choose another", out)
    data = open_trial_clips(sources, channel)
    with carrying_on() as report, publishing(out, EMBED, sources) as draft:
        with progress("Embedding") as tick:
            vectors = verification.embed(
                data.utterances, scorer=scorer, progress=tick, on_problem=report
            )
        if not vectors:
            raise typer.Exit(1)
        write_xvectors(vectors, data, draft, out)
        logger.info("%s: %d of %d embedded", out, len(vectors), len(data.utterances))


def verify(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SRC", help="A folder of audio, or a data directory.", callback=audio_alone
        ),
    ],
    trials: Annotated[
        Path, typer.Argument(metavar="TRIALS", help="Lines of 'id id [target|nontarget]', or -.")
    ],
    det: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the DET curve of labelled trials.")
    ] = None,
    p_target: Annotated[float, typer.Option(help="The prior of a target, for minDCF.")] = 0.01,
    scorer: ScorerFolder = None,
    channel: Channel = None,
) -> None:
    """Print 'id id score' for each trial: the log-likelihood ratio of one singer to two.

    With labels it also reports EER, minDCF and Cllr, on stderr.

    Example: pysnid verify data/test trials --det det.png > scores
    """
    from pysnid.formats.files import replacing
    from pysnid.pipelines import verification
    from pysnid.stages.identification.trials import open_trial_clips

    if not 0 < p_target < 1:
        raise UserError("--p-target takes a number between 0 and 1")
    if det and det.suffix.lower() != ".png":
        raise UserError("--det takes a name that ends in .png", det)
    trials = Path("/dev/stdin") if trials == Path("-") else trials
    clips = open_trial_clips([source], channel).utterances
    with carrying_on() as report:
        with progress("Listening") as tick:
            found = verification.verify(
                clips, trials, scorer=scorer, progress=tick, on_problem=report
            )
        for trial, score in zip(found.trials, found.scores, strict=True):
            print(f"{trial.enrolled} {trial.test} {score:.5f}")
        if (measures := found.detection) is None:
            if det or any(trial.is_target is not None for trial in found.trials):
                note = f"{trials}: the measures and the curve need target and nontarget trials"
                report(note) if det else logger.warning("%s", note)
            return
        logger.info(
            "EER %.2f %%, minDCF %.3f at P(target) = %g, Cllr %.3f bits; "
            "%d target and %d nontarget trials",
            *(measures.eer, measures.min_dcf(p_target), p_target, measures.cllr),
            *(len(measures.targets), len(measures.nontargets)),
        )
        if det:
            from pysnid.report.det import draw_det

            with replacing(det) as draft:
                draw_det(measures, draft)
