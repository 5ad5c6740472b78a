"""Writes report.html, with its style sheet and scripts in the folder beside it."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pysnid.formats.files import write_text
from pysnid.timeline import clock

if TYPE_CHECKING:
    import jinja2

PAGE = "report.html"
ASSETS = "report"
WEB = Path(__file__).with_name("web")
COMMON_SCRIPTS = ("elements.js", "player.js")
STYLES = ("common.css", "report.css")

_MODULE_SYNTAX = re.compile(r"^(?:export |import .*\n)", re.MULTILINE)


def write_page(kind: str, draft: Path, scripts: tuple[str, ...], **values: object) -> None:
    """Fill the template web/KIND.html, and copy what it needs.

    Some scripts are modules, which the application imports too. A page that is opened from disk
    may not load modules, so here they become classic scripts, which share one scope.
    """
    scripts = (*COMMON_SCRIPTS, *scripts)
    template = _templates().get_template(f"{kind}.html")
    write_text(draft / PAGE, template.render(values, assets=ASSETS, styles=STYLES, scripts=scripts))
    for name in (*STYLES, *scripts):
        source = (WEB / name).read_text(encoding="utf-8")
        write_text(draft / ASSETS / name, _MODULE_SYNTAX.sub("", source))


@cache
def _templates() -> "jinja2.Environment":
    """Every value is escaped, so that users' text is never read as HTML."""
    import jinja2  # Most commands and jobs write no page.

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WEB),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=clock, counted=_counted)
    return environment


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
