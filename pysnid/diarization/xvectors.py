"""Someone else's embeddings of windows, clustered as in Kaldi's diarization recipes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy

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
    """It detects the singing, so that the x-vectors only have to tell the singers apart."""
    threshold: float = 0.5
    """The mean cosine distance up to which two clusters are one singer."""

    def sound_detector(self) -> Detector:
        return self.ours.sound_detector()

    def find_singers(self, features: Features, task: Task) -> list[Turn]:
        """Cluster the sung windows by average linkage. A moment goes with the nearest one."""
        middles, vectors = features[XVECTORS][:, :2].mean(axis=1), features[XVECTORS][:, 2:]
        is_sung = np.searchsorted(np.ravel(task.regions), middles) % 2 == 1
        middles, labels = middles[is_sung], np.ones(1, dtype=int)
        if len(middles) > 1:
            hierarchy = scipy.cluster.hierarchy
            tree = hierarchy.linkage(vectors[is_sung], "average", "cosine")
            found = hierarchy.fcluster(tree, self.threshold, "distance").max()
            count = max(found, task.count.minimum)
            labels = hierarchy.fcluster(tree, min(count, task.count.maximum or count), "maxclust")
        changes = np.flatnonzero(np.diff(labels))
        edges = (middles[changes] + middles[changes + 1]) / 2
        turn_labels = labels[np.append(changes, -1)].tolist()
        names = {label: f"singer{n}" for n, label in enumerate(dict.fromkeys(turn_labels), 1)}
        turns = []
        for span in cut(task.regions, edges.tolist()):
            label = turn_labels[np.searchsorted(edges, sum(span) / 2)]
            turns.append(Turn(*span, names[label]))
        return turns


def thresholds_for(recordings: Sequence[Floats]) -> list[float]:
    """List the thresholds worth trying, since the range of distances depends on the embedder."""
    pdist = scipy.spatial.distance.pdist
    distances = np.concatenate([[0], *(pdist(windows[:, 2:], "cosine") for windows in recordings)])
    low, high = np.percentile(distances, [5, 100])
    return [round(float(threshold), 4) for threshold in np.linspace(low, high, NUM_THRESHOLDS)]
