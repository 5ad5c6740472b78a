"""Writes report.html, with its style sheet and scripts in the folder beside it."""

from importlib.resources import files
from pathlib import Path

import jinja2

from pysnid.formats.files import write_text
from pysnid.report.style import clock

PAGE = "report.html"
ASSETS = "report"


def write_page(kind: str, draft: Path, scripts: tuple[str, ...], **values: object) -> None:
    """Fill the template web/KIND.html. Every value is escaped, so users' text stays text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pysnid.report", "web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=clock, counted=_counted)
    scripts = ("player.js", *scripts)
    template = environment.get_template(f"{kind}.html")
    write_text(draft / PAGE, template.render(assets=ASSETS, scripts=scripts, **values))
    for name in ("report.css", *scripts):
        source = files("pysnid.report") / "web" / name
        write_text(draft / ASSETS / name, source.read_text(encoding="utf-8"))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
