"""Put pysnid's messages, which are worded for a terminal, into words that fit the page."""

import os
import re
from pathlib import Path

from pysnid.app.adding import RECORDINGS
from pysnid.app.uploads import INCOMING, LISTS

_FIND_PART = (
    "{}: is part of this night, but pysnid cannot find it. Press “Locate it” on the page Songs, or "
    "remove it on the page Recording"
)
_PHRASES = {
    r"put the heading title or performer on its first line, or add --list-of.*": (
        "say which in the menu “What the list has”, and choose the list again"
    ),
    r"names none of the recordings .*": (
        "does not say which recording it is about. Pick that in the menu “The recording that it is "
        "about”, and choose the list again"
    ),
    r"which is none of the recordings .*": (
        "which is not in this project. Correct that name in the list, or add that recording first"
    ),
    r"(, line \d+)?: (is not UTF-8 text|is not an annotation file);.*": (
        ": is not a kind of list that pysnid can read. Open it in the program that made it, save "
        "it as plain text or CSV with the encoding UTF-8, and choose that file"
    ),
    r"Give --tier NAME .*": "Give the singers' tier the name “singers”, and choose the file again",
    r"put it back, add it to the project from its new place, or export without --audio": (
        "open that recording and press “Locate it”, or download the catalogue without any sound"
    ),
    r"put it back, or add it to the project again": "open that recording and press “Locate it”",
    r"diarize it again before you export": "add it again on the page Recordings",
    r".*: lists the songs of (.+) \(\d+ s\), which is not among those given;.*": (
        _FIND_PART.format(r"\1")
    ),
    r"(.+): is no longer there; give the recordings again": _FIND_PART.format(r"\1"),
    r"has no index of its voices yet; .* with a --voice-model to make it": (
        "was made without comparing its voices, so it has no questions and cannot be searched. To "
        "have those, make a new project from the same recordings"
    ),
    r"has no index of its voices yet; run `pysnid tracks.*": (
        "has not compared its voices yet. Press “Only cut the tracks” on the page Hand over, and "
        "then try again"
    ),
    r"has no index of its voices yet; run `pysnid diarize.*": (
        "has not compared its voices yet. Wait until everything is saved, and then try again"
    ),
    r"put it back, or run pysnid tracks again": "put it back, or make a new project for this night",
    r", in the browser or with `pysnid tracks`": " on the page Hand over",
    r"undo it in the browser or with `pysnid undo`": "press Undo",
    r", as `pysnid forget` does": " on the page People",
    r", and run again": ", and try again",
}
"""What to say in place of each pattern. Other modules know only the commands and their options."""


def for_page(message: str, project: Path) -> str:
    """Reword a message about a project. A person knows an uploaded file only by its name."""
    separator = re.escape(os.sep)
    uploads = rf"{re.escape(str(Path(INCOMING)))}{separator}\w+|{LISTS}|{RECORDINGS}"
    message = re.sub(rf"{re.escape(str(project))}{separator}({uploads}){separator}", "", message)
    message = re.sub(r"^([^:]+):(\d+): ", r"\1, line \2: ", message)
    message = re.sub(rf"^{re.escape(str(project))}: ", "this project ", message)
    for pattern, phrase in _PHRASES.items():
        message = re.sub(pattern, phrase, message)
    return message
