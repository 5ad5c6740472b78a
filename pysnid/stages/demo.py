"""Generate the audio of a recipe's demo."""

from pathlib import Path

from pysnid.corpora import demo
from pysnid.formats.files import write_text
from pysnid.stages.runner import Run
from pysnid.store.cache import version_of
from pysnid.store.folders import SYNTHETIC

NOTICE = "The audio is synthetic, so the results say nothing about real voices.\n"


def make_demo(run: Run, task: str) -> None:
    """Write recordings with turns for diarization, or else a corpus and a night of its singers."""

    def write(draft: Path) -> None:
        if task == "diarization":
            demo.write_demo_turns(draft, run.out)
        else:
            demo.write_demo_corpus(draft)
            demo.write_demo_night(draft / "night", run.out / "night")
            write_text(draft / "night" / "audio" / SYNTHETIC, NOTICE)
        write_text(draft / SYNTHETIC, NOTICE)

    run.publish(write, (task, version_of("simulation")))
