"""Which voice scorer hears each corpus: the one that ships, or the fold that left it out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pysnid.formats.files import read_text
from pysnid.identification.default import DefaultMethod
from pysnid.identification.method import DefaultSettings
from pysnid.methods import with_scorer
from pysnid.pipelines.methods import find_encoder
from pysnid.pipelines.voice_model import choose_scorer, ready
from pysnid.timeline import Turn
from pysnid.voice.scorer import LEFT_OUT, Scorer


def default_scorer() -> Scorer:
    """With the network that a new result would get."""
    return ready(choose_scorer(Scorer()))


def new_model_method(scorer: Scorer, encoder: str | None = None) -> DefaultSettings:
    folder = "" if not scorer.is_builtin else find_encoder() if encoder is None else encoder
    return with_scorer(DefaultMethod(encoder=folder), scorer)


@dataclass(frozen=True)
class Scorers:
    by_corpus: Mapping[str, Scorer] = field(default_factory=dict)

    @classmethod
    def of_folds(cls, folder: Path, network: str) -> Self:
        lists = folder.glob(f"*/{LEFT_OUT}")
        return cls(
            {name: Scorer(str(f.parent), network) for f in lists for name in read_text(f).split()}
        )

    def __getitem__(self, corpus: str) -> Scorer:
        return self.by_corpus[corpus] if self.by_corpus else default_scorer()

    def for_soloists(self, reference: Iterable[Turn], data: Path) -> Scorer:
        """Those of a constructed recording come from one corpus, but for a choir's leader."""
        homes = {path.name: path.parent.name for path in data.glob("voices/*/*")}
        labels = {turn.label for turn in reference}
        if any(label.startswith("actor") for label in labels):
            return self["ravdess"]
        return self[min({homes[name] for name in labels & homes.keys()} - {"csd"}, default="mir1k")]


SHIPPED = Scorers()
