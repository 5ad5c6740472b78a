"""The methods by name, and their settings as options."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pysnid.errors import UserError
from pysnid.settings import as_options, override

if TYPE_CHECKING:
    from pysnid.diarization.method import Diarizer
    from pysnid.identification.method import DefaultSettings, Method
    from pysnid.voice.scorer import Scorer

# Only the method that is asked for gets imported, which keeps a job's start-up short.
_CLASSES = {
    "identification": {"default": "DefaultMethod", "paper": "PaperMethod"},
    "diarization": {"default": "DefaultDiarizer", "paper": "PaperDiarizer"},
}


def method_from(
    task: str, name: str | None, options: Mapping[str, tuple[str, int]], path: Path
) -> Any:
    """The method of that name, else the one that the options name, else the default one."""
    options = dict(options)
    stated, line = options.pop("method", ("default", 0))
    chosen = name or stated
    if chosen not in _CLASSES[task]:
        message = f"there is no method {chosen[:40]!r}; choose {' or '.join(_CLASSES[task])}"
        raise UserError(message) if name else UserError(message, path, line or None)
    kind = getattr(import_module(f"pysnid.{task}.{chosen}"), _CLASSES[task][chosen])
    if chosen == "paper" and "mfcc.own-columns" in options:
        from pysnid.frontend.mfcc import OwnFeatures

        return override(kind(mfcc=OwnFeatures()), options, path)
    method = override(kind(), options, path)
    if task == "identification" and chosen == "default":
        return with_scorer(method, method.scorer)
    return method


def with_scorer(settings: "DefaultSettings", scorer: "Scorer") -> "DefaultSettings":
    """The default identification method that suits the scorer's network."""
    from pysnid.identification.default import DefaultMethod
    from pysnid.identification.embedding import EmbeddingMethod

    settings = replace(settings, scorer=scorer)
    return DefaultMethod.like(settings) if scorer.is_builtin else EmbeddingMethod.like(settings)


def method_options(method: "Method | Diarizer") -> dict[str, str]:
    """All that it takes to make the same method again."""
    return {"method": method.name, **as_options(method)}
