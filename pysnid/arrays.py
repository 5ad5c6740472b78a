"""Names for the arrays that pass between layers."""

from typing import Any, TypeAlias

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
