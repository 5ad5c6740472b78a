"""Names for the arrays that pass between layers."""

from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
"""Every recording is analysed at this rate, whatever rate it is stored at."""

Samples: TypeAlias = NDArray[np.float32]
"""Mono audio at SAMPLE_RATE, with full scale at 1."""

Frames: TypeAlias = NDArray[np.float32]
"""Features, frames by dimensions."""

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


class Rows(Protocol):
    """Frames that may be left on disk. Index by a slice or row numbers, and then any columns."""

    def __len__(self) -> int: ...

    def __getitem__(self, key: Any, /) -> Frames: ...
