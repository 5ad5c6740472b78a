"""pysnid embed, verify and calibrate"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.console import carrying_on, progress
from pysnid.cli.options import Channel, Sources, VoiceModel, audio_alone
from pysnid.errors import UserError

EMBED = "pysnid embed"
NETWORK_NOTE = "voice_model"
"""Beside the embeddings, the network that made them."""

ScorerFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A voice scorer of your own, from egs/models/run.sh."),
]

logger = logging.getLogger(__name__)


def embed(
    sources: Sources,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the embeddings.")],
    voice_model: VoiceModel = None,
    scorer: ScorerFolder = None,
    channel: Channel = None,
) -> None:
    """Write each utterance's voice as a vector, in Kaldi's xvector.scp and its ark.

    Example: pysnid embed clips --out xvectors
    """
    from pysnid.formats.files import write_text
    from pysnid.formats.kaldi.datadir import is_data_dir
    from pysnid.formats.kaldi.xvectors import write_xvectors
    from pysnid.pipelines import verification
    from pysnid.pipelines.voice_model import choose_scorer
    from pysnid.stages.identification.trials import open_trial_clips
    from pysnid.store.publishing import publishing
    from pysnid.voice.scorer import Scorer

    if is_data_dir(out):
        raise UserError("is a data directory, whose tables would be replaced; choose another", out)
    data = open_trial_clips(sources, channel)
    network = choose_scorer(Scorer(str(scorer or "")), voice_model, _last_network(out)).network
    with carrying_on() as report, publishing(out, EMBED, sources) as draft:
        with progress("Embedding") as tick:
            vectors = verification.embed(
                data.utterances,
                voice_model=network,
                scorer=scorer,
                progress=tick,
                on_problem=report,
            )
        if not vectors:
            raise typer.Exit(1)
        write_xvectors(vectors, data, draft, out)
        write_text(draft / NETWORK_NOTE, f"{network}\n")
        logger.info("%s: %d of %d embedded", out, len(vectors), len(data.utterances))


def _last_network(out: Path) -> str | None:
    from pysnid.formats.files import read_text
    from pysnid.voice.scorer import BUILTIN

    if (out / NETWORK_NOTE).is_file():
        return read_text(out / NETWORK_NOTE).strip()
    return BUILTIN if (out / "xvector.scp").exists() else None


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
    voice_model: VoiceModel = None,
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
                clips,
                trials,
                voice_model=voice_model,
                scorer=scorer,
                progress=tick,
                on_problem=report,
            )
        for trial, score in zip(found.trials, found.scores, strict=True):
            print(f"{trial.enrolled} {trial.test} {score:.5f}")
        if (measures := found.detection) is None:
            if det or any(trial.is_target is not None for trial in found.trials):
                note = f"{trials}: the measures and the curve need target and nontarget trials"
                report(note) if det else logger.warning("%s", note)
            return
        logger.info(
            "EER %.2f %%, minDCF %.3f at P(target) = %g%s; %d target and %d nontarget trials",
            *(measures.eer, measures.min_dcf(p_target), p_target),
            f", Cllr {measures.cllr:.3f} bits" if found.is_calibrated else "",
            *(len(measures.targets), len(measures.nontargets)),
        )
        if det:
            from pysnid.report.pictures import draw_det

            with replacing(det) as draft:
                draw_det(measures, draft)


def calibrate(
    singers: Annotated[
        Path,
        typer.Argument(
            metavar="SRC",
            help="Singing, with a subfolder for each of five or more people, or a data directory.",
            callback=audio_alone,
        ),
    ],
    voice_model: Annotated[
        str, typer.Option(metavar="FILE", envvar="PYSNID_VOICE_MODEL", help="Your ONNX network.")
    ],
    channel: Channel = None,
) -> None:
    """Calibrate a speaker network of your own, so that every command can use it.

    The result is a small file beside the network, which must stay with it.

    Example: pysnid calibrate singers --voice-model resnet34.onnx
    """
    from pysnid.formats.files import replacing, write_text
    from pysnid.pipelines import calibration
    from pysnid.pipelines.identification import people_in
    from pysnid.pipelines.voice_model import choose_scorer
    from pysnid.voice.calibration import scale_file
    from pysnid.voice.hub import CAMPPLUS
    from pysnid.voice.scorer import Scorer

    people, scorer = people_in(singers, channel), choose_scorer(Scorer(), voice_model)
    if (network := scorer.speaker_network) is None or network.id == CAMPPLUS:
        logger.info(
            "pysnid comes with a calibration for %s, so there is nothing to do", voice_model
        )
        return
    with carrying_on() as report, replacing(scale_file(network.path)) as draft:
        with progress("Listening") as tick:
            found = calibration.calibrate(scorer, people, tick, report)
        write_text(draft, found.scale.as_text(network.id))
        logger.info(
            "Wrote %s. On these %d singers, the network has an EER of %.1f %%",
            *(scale_file(network.path), found.num_singers, found.detection.eer),
        )
