"""The methods by name, and their settings as options.

A model, a project or a configuration stores only the name of its method, and a name is only ever
looked up. So opening someone else's files runs no code that the user has not installed or listed.
"""

import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pysnid.errors import UserError
from pysnid.settings import as_options, check_types, override

if TYPE_CHECKING:
    from pysnid.diarization.method import Diarizer
    from pysnid.identification.method import Method
    from pysnid.voice.scorer import Scorer

Scored = TypeVar("Scored", bound="Method")

VARIABLE = "PYSNID_METHODS"
"""It lists Python files that define methods, separated as the folders in PATH are."""
ENTRY_POINTS = "pysnid.methods"
"""The group in which an installed package lists its methods, each under its name."""

# Only the method that is asked for gets imported, which keeps a job's start-up short.
_CLASSES = {
    "identification": {"default": "DefaultMethod", "paper": "PaperMethod"},
    "diarization": {"default": "DefaultDiarizer", "paper": "PaperDiarizer"},
}
_custom: dict[str, dict[str, type]] = {task: {} for task in _CLASSES}


def method_from(
    task: str, name: str | None, options: Mapping[str, tuple[str, int]], path: Path
) -> Any:
    """The method of that name, else the one that the options name, else the default one."""
    options = dict(options)
    stated, line = options.pop("method", ("default", 0))
    chosen = name or stated
    if (kind := _find_class(task, chosen)) is None:
        choices = ", ".join([*_CLASSES[task], *_custom[task]])
        message = (
            f"there is no method {chosen[:40]!r} for {task}; --method takes one of {choices}. "
            f"To add a method, install its package or list its Python file in ${VARIABLE}"
        )
        raise UserError(message) if name else UserError(message, path, line or None)
    if chosen == "paper" and "mfcc.own-columns" in options:
        from pysnid.frontend.mfcc import OwnFeatures

        return override(kind(mfcc=OwnFeatures()), options, path)
    method = override(_with_defaults(kind), options, path)
    if task == "identification" and chosen == "default":
        return with_scorer(method, method.scorer)
    return method


def register(task: str, kind: type) -> None:
    """Make a user's class a choice of --method, unless it is a base class without a `name`."""
    if (name := vars(kind).get("name")) is None:
        return
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]*", str(name)):
        raise UserError(f"a method's name takes letters, digits and _.+-, not {name!r}")
    earlier = _custom[task].get(name, kind)
    # A notebook may define one class many times.
    is_same = (earlier.__module__, earlier.__name__) == (kind.__module__, kind.__name__)
    if name in _CLASSES[task] or not is_same:
        raise UserError(f"there is a method {name!r} already; give {kind.__name__} another name")
    _custom[task][name] = kind


def is_importable(method: object) -> bool:
    """Whether another process can find its class. That of a script or a notebook cannot."""
    kind = type(method)
    return kind.__module__ != "__main__" and "<locals>" not in kind.__qualname__


def with_scorer(settings: "Scored", scorer: "Scorer") -> "Scored":
    """Give an identification method a scorer. The default one has a form for each network."""
    from pysnid.identification.default import DefaultMethod
    from pysnid.identification.embedding import EmbeddingMethod

    method: Any = replace(settings, scorer=scorer)  # type: ignore[type-var]
    if method.name == "default":
        method = (DefaultMethod if scorer.is_builtin else EmbeddingMethod).like(method)
    return cast("Scored", method)


def method_options(method: "Method | Diarizer") -> dict[str, str]:
    """All that it takes to make the same method again."""
    return {"method": method.name, **as_options(method)}


def _find_class(task: str, name: str) -> Any:
    if name in _CLASSES[task]:
        return getattr(import_module(f"pysnid.{task}.{name}"), _CLASSES[task][name])
    if name not in _custom[task]:
        for file in filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)):
            _import_file(Path(file).expanduser().absolute())
    if name not in _custom[task]:
        from importlib.metadata import entry_points

        for entry_point in entry_points(group=ENTRY_POINTS, name=name):
            with _reporting_faults(entry_point.module):
                entry_point.load()
    return _custom[task].get(name)


def _import_file(path: Path) -> None:
    """Import a file by way of sys.path, where its neighbours and worker processes find it too."""
    if not path.is_file() or path.suffix != ".py":
        raise UserError(f"is listed in ${VARIABLE}, but is not a Python file", path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # At the end, so that it hides no installed module.
    found = None if "." in path.stem else find_spec(path.stem)
    if not (found and found.origin and Path(found.origin).resolve() == path.resolve()):
        problem = "cannot be imported, because its name has a dot or is another module's"
        raise UserError(f"{problem}; rename it", path)
    with _reporting_faults(str(path)):
        import_module(path.stem)


@contextmanager
def _reporting_faults(source: str) -> Iterator[None]:
    """A caller that is reading a model would take an error in a user's code for damage."""
    try:
        yield
    except Exception as error:
        line = error.lineno if isinstance(error, SyntaxError) else None
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename == source:
                line = frame.lineno
        problem = f"cannot be imported ({type(error).__name__}: {error})"
        raise UserError(problem, source, line) from error


def _with_defaults(kind: Any) -> Any:
    if missing := sorted(kind.__abstractmethods__):
        raise UserError(f"the method {kind.name} must define `{'` and `'.join(missing)}`")
    method = kind()
    check_types(method)
    return method
