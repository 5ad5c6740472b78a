"""Writes report.html, with its style sheet and scripts in the folder beside it."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from pysnid.formats.files import write_text
from pysnid.report.style import clock

PAGE = "report.html"
ASSETS = "report"
WEB = Path(__file__).with_name("web")
COMMON_SCRIPTS = ("elements.js", "player.js")


def write_page(kind: str, draft: Path, scripts: tuple[str, ...], **values: object) -> None:
    """Fill the template web/KIND.html, and copy what it needs."""
    write_text(draft / PAGE, render(kind, scripts, [WEB], **values))
    for name in ("report.css", *COMMON_SCRIPTS, *scripts):
        write_text(draft / ASSETS / name, (WEB / name).read_text(encoding="utf-8"))


def render(kind: str, scripts: tuple[str, ...], folders: Sequence[Path], **values: object) -> str:
    """Fill a template. Every value is escaped, so that users' text is never read as HTML."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=clock, counted=_counted)
    template = environment.get_template(f"{kind}.html")
    return template.render(assets=ASSETS, scripts=(*COMMON_SCRIPTS, *scripts), **values)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
