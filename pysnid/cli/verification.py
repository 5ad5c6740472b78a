"""pysnid embed, verify and calibrate"""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from pysnid.cli.console import carrying_on, progress
from pysnid.cli.options import Channel, OneOffVoiceModel, Sources, audio_alone
from pysnid.errors import UserError

EMBED = "pysnid embed"
NETWORK_NOTE = "voice_model"
"""Beside the embeddings, the network that made them."""

ScorerFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="A voice scorer that you have trained with egs/models/run.sh."
    ),
]

logger = logging.getLogger(__name__)


def embed(
    sources: Sources,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the embeddings.")],
    window: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="Embed sliding windows of this length, and write their times to DIR/segments.",
        ),
    ] = None,
    period: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="The time from the start of one window to the next. The default is half a window.",
        ),
    ] = None,
    voice_model: OneOffVoiceModel = None,
    scorer: ScorerFolder = None,
    channel: Channel = None,
) -> None:
    """Write voice embeddings as Kaldi's xvector.scp and its ark.

    Each utterance gets one vector. With --window, each window that has a voice gets one.

    Example: pysnid embed clips --out xvectors
    """
    from pysnid.formats.files import write_text
    from pysnid.formats.kaldi.datadir import is_data_dir
    from pysnid.formats.kaldi.xvectors import write_windows, write_xvectors
    from pysnid.pipelines import embedding
    from pysnid.pipelines.voice_model import choose_scorer
    from pysnid.stages.identification.trials import open_trial_clips
    from pysnid.store.publishing import publishing
    from pysnid.store.sources import open_sources
    from pysnid.voice.scorer import Scorer

    if period is not None and window is None:
        raise UserError("--period is the time between windows, so give --window too")
    if is_data_dir(out):
        raise UserError(
            "is a data directory, whose tables would be replaced; choose another folder for the "
            "embeddings",
            out,
        )
    if window is None:
        data = open_trial_clips(sources, channel)
    else:  # Windows are for diarization, so the recordings get the ids that its recipe gives them.
        data = open_sources(sources, channel, references=False)
    network = choose_scorer(Scorer(str(scorer or "")), voice_model, _last_network(out)).network
    with carrying_on() as report, publishing(out, EMBED, sources) as draft:
        with progress("Embedding") as tick:
            options: dict[str, Any] = {"voice_model": network, "scorer": scorer}
            options |= {"progress": tick, "on_problem": report}
            if window is None:
                vectors = embedding.embed(data.utterances, **options)
                write_xvectors(vectors, data, draft, out)
                num_embedded = len(vectors)
            else:
                windows = embedding.embed_windows(data.utterances, window, period, **options)
                write_windows(windows, data, draft, out)
                num_embedded = len(windows)
        if not num_embedded:
            raise typer.Exit(1)
        write_text(draft / NETWORK_NOTE, f"{network}\n")
        logger.info("%s: embedded %d of %d utterances", out, num_embedded, len(data.utterances))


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
        Path,
        typer.Argument(
            metavar="TRIALS",
            help="A file of lines 'id id' or 'id id target|nontarget'. Give - to read stdin.",
        ),
    ],
    det: Annotated[
        Path | None,
        typer.Option(metavar="FILE.png", help="Draw the DET curve. The trials must have labels."),
    ] = None,
    p_target: Annotated[
        float,
        typer.Option(metavar="P", help="The prior probability of a target trial, for minDCF."),
    ] = 0.01,
    voice_model: OneOffVoiceModel = None,
    scorer: ScorerFolder = None,
    channel: Channel = None,
) -> None:
    """Score trials of whether two clips are by one singer.

    It prints 'id id score' for each trial. The score is the log-likelihood ratio of one singer to
    two. If the trials have labels, it also reports EER, minDCF and Cllr on stderr.

    Example: pysnid verify data/test trials --det det.png > scores
    """
    from pysnid.formats.files import replacing
    from pysnid.pipelines import verification
    from pysnid.stages.identification.trials import open_trial_clips

    if not 0 < p_target < 1:
        raise UserError(f"--p-target takes a number between 0 and 1, not {p_target:g}")
    if det and det.suffix.lower() != ".png":
        raise UserError(f"--det takes a file name that ends in .png, not {det}")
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
                wanted = "--det" if det else "the EER"
                note = f"{trials}: {wanted} needs both target and nontarget trials"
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
            help="The singing of five or more people: a folder with a subfolder for each, "
            "or a data directory.",
            callback=audio_alone,
        ),
    ],
    voice_model: Annotated[
        str,
        typer.Option(
            metavar="FILE", envvar="PYSNID_VOICE_MODEL", help="The ONNX file of your network."
        ),
    ],
    channel: Channel = None,
) -> None:
    """Calibrate a speaker network of your own.

    Until you do, only embed and verify can use the network. This writes a small file beside it.
    Keep the two files together.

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
