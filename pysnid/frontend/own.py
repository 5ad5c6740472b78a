"""Features that the user has computed, standing where the papers' methods have MFCCs."""

from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Floats, Frames, Samples
from pysnid.errors import UserError
from pysnid.frontend.mfcc import FLOOR, Mfcc


@dataclass(frozen=True)
class OwnFeatures(Mfcc):
    """Column 0 says only if there is a voice, in the place of the energy. The user's follow."""

    own_columns: int = 1
    frame_shift: float = Mfcc().shift

    @property
    def shift(self) -> float:
        return self.frame_shift

    def laid_out(self, frames: Frames, is_voice: Floats) -> Frames:
        return np.column_stack([np.where(is_voice, 0, np.log(FLOOR)), frames]).astype(np.float32)

    def blank(self, num_frames: int) -> Frames:
        return self.laid_out(np.zeros((num_frames, self.own_columns), "f"), np.zeros(num_frames))

    def analyse(self, samples: Samples) -> Frames:
        if len(samples):
            raise UserError(
                f"the model or settings are for your own features of {self.own_columns} columns, "
                "which cannot be computed from audio; run a recipe with --own-features true"
            )
        return self.blank(0)
