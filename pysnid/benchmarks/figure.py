"""One measured figure."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float
    unit: str
    audio: Literal["real", "constructed", "synthetic", "none"]
