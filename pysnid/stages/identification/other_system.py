"""Score the answers of another identification system, so that it can be compared with ours."""

import logging
from collections import Counter
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.formats.kaldi.tables import read_entries
from pysnid.formats.rttm import read_rttm
from pysnid.identification.method import UNKNOWN
from pysnid.names import name_key, names_nobody
from pysnid.report.results import Decision
from pysnid.stages.comparison import write_tallies
from pysnid.stages.identification.summary import ADAPTED, SINGING, SPEECH, System, tallies_by_singer
from pysnid.stages.own_features import find_users_keys
from pysnid.stages.runner import Run
from pysnid.timeline import sung

logger = logging.getLogger(__name__)


def score_answers(run: Run, experiment: Path, hypothesis: Path) -> None:
    """Tally who another system says sings each test clip, beside our system with the most data."""
    clips = read_data_dir(experiment / "clips", references=False)
    answers = _read_answers(hypothesis, clips)
    keys = find_users_keys(experiment / "clips", clips.utterances, answers.keys(), hypothesis)
    decisions, lacking = [], []
    for folder in sorted(experiment.glob("fold*/test")):
        for id_, clip in read_data_dir(folder, references=False).utterances.items():
            if keys[id_] not in answers:
                lacking.append(keys[id_])
            truth, answer = clips.speaker_name(clip.speaker), answers.get(keys[id_], UNKNOWN)
            decisions.append(Decision(id_, clip.name, truth, answer, None, "", clip.audio))
    if lacking:
        message = "%s: has no answer for %d test clips, such as %s, so they count as wrong"
        logger.warning(message, hypothesis, len(lacking), lacking[0])
    tallies = {str(_fullest_system(experiment / "fold1")): tallies_by_singer(decisions)}
    run.publish(lambda draft: write_tallies(tallies, draft), tallies)


def _fullest_system(fold: Path) -> System:
    if not (fold / "singing_all").is_dir():
        return System(SPEECH, 0)
    return System(ADAPTED if (fold / "speech").is_dir() else SINGING, None)


def _read_answers(path: Path, clips: DataDir) -> dict[str, str]:
    """Read each clip's singer, by the experiment's spelling of their name."""
    names = {}
    for speaker in clips.by_speaker():
        name = clips.speaker_name(speaker)
        names[name_key(speaker)] = names[name_key(name)] = name

    def name_of(answer: str, line: int | None = None) -> str:
        if answer and names_nobody(answer):
            return UNKNOWN
        if name_key(answer) not in names:
            raise UserError(
                f"--hypothesis gives the singer {answer[:60]!r}, who is not in the experiment; "
                f"give each clip's id and then one of the singers, or {UNKNOWN}",
                path,
                line,
            )
        return names[name_key(answer)]

    if not path.name.lower().endswith("rttm"):
        return {id_: name_of(*entry) for id_, entry in read_entries(path).items()}
    answers = {}
    for id_, turns in read_rttm(path).items():
        milliseconds = Counter[str]()
        for turn in sung(turns):
            milliseconds[turn.display_name] += round(1000 * turn.duration)
        for answer, _ in milliseconds.most_common(1):
            answers[id_] = name_of(answer)
    return answers
