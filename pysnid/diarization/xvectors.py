"""Someone else's embeddings of windows, clustered as in Kaldi's diarization recipes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import average, fcluster
from scipy.spatial.distance import pdist

from pysnid.arrays import Floats
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.method import Diarizer, Task
from pysnid.frontend.base import Features
from pysnid.paper.dcap import cut
from pysnid.sound.detector import Detector
from pysnid.timeline import Turn
from pysnid.voice.embedder import XVECTORS

NUM_THRESHOLDS = 30


@dataclass(frozen=True)
class XvectorDiarizer(Diarizer):
    name = XVECTORS

    ours: Diarizer = field(default_factory=DefaultDiarizer)
    """It finds the singing, so that only the singers are the embeddings' work."""
    threshold: float = 0.5
    """The mean cosine distance up to which two clusters are one singer."""

    def sound_detector(self) -> Detector:
        return self.ours.sound_detector()

    def find_singers(self, features: Features, task: Task) -> list[Turn]:
        """Each moment goes with the nearest window whose middle is sung."""
        middles, vectors = features[XVECTORS][:, :2].mean(axis=1), features[XVECTORS][:, 2:]
        is_sung = np.searchsorted(np.ravel(task.regions), middles) % 2 == 1
        middles, labels = middles[is_sung], np.ones(1, dtype=int)
        if len(middles) > 1:
            tree = average(pdist(vectors[is_sung], "cosine"))
            count = max(fcluster(tree, self.threshold, "distance").max(), task.count.minimum)
            labels = fcluster(tree, min(count, task.count.maximum or count), "maxclust")
        changes = np.flatnonzero(np.diff(labels))
        edges = (middles[changes] + middles[changes + 1]) / 2
        runs = labels[np.append(changes, -1)].tolist()
        names = {label: f"singer{n}" for n, label in enumerate(dict.fromkeys(runs), 1)}
        return [
            Turn(*span, names[runs[np.searchsorted(edges, sum(span) / 2)]])
            for span in cut(task.regions, edges.tolist())
        ]


def thresholds_for(recordings: Sequence[Floats]) -> list[float]:
    """Those worth trying, since every kind of embedding has distances of its own."""
    distances = np.concatenate([[0], *(pdist(each[:, 2:], "cosine") for each in recordings)])
    low, high = np.percentile(distances, [5, 100])
    return [round(float(each), 4) for each in np.linspace(low, high, NUM_THRESHOLDS)]
