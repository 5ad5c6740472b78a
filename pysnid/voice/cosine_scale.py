"""The calibration of a user's own speaker network: a line from its cosines to those of CAM++.

All of CAM++'s weights then serve that network too. Unlike those weights, two numbers can be fitted
on a dozen singers.
"""

import json
import math
from pathlib import Path
from typing import NamedTuple

from pysnid.errors import UserError

FORMAT_VERSION = 1


class CosineScale(NamedTuple):
    slope: float = 1.0
    offset: float = 0.0

    def as_text(self, network_id: str) -> str:
        fields = {"format_version": FORMAT_VERSION, "network": network_id, **self._asdict()}
        return json.dumps(fields, indent=1) + "\n"


def scale_file(network: Path) -> Path:
    """The calibration lies beside the network."""
    return network.with_name(f"{network.name}.calibration.json")


def read_scale(network: Path, network_id: str) -> CosineScale | None:
    """None if the network has no calibration, or only that of an earlier file of its name."""
    if not (path := scale_file(network)).exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
        scale = CosineScale(float(fields["slope"]), float(fields["offset"]))
        if not math.isfinite(sum(scale)):
            raise ValueError(scale)
        return scale if fields["network"] == network_id else None
    except (ValueError, LookupError, TypeError):
        raise UserError("is damaged; delete it, and run `pysnid calibrate` again", path) from None
