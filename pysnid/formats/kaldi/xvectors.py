"""Embeddings as Kaldi's x-vector recipes keep them: xvector.scp, and an ark of vectors."""

from collections.abc import Mapping
from pathlib import Path

from pysnid.arrays import Floats
from pysnid.formats.kaldi.ark import write_matrix
from pysnid.formats.kaldi.tables import invert, write_table
from pysnid.formats.kaldi.utterances import DataDir
from pysnid.formats.kaldi.wav_scp import format_segment

SCP, ARK = "xvector.scp", "xvector.ark"


def write_xvectors(vectors: Mapping[str, Floats], data: DataDir, draft: Path, home: Path) -> None:
    """With the tables that say whose they are. The scp names the ark as it will be in `home`."""
    with (draft / ARK).open("wb") as ark:
        offsets = {id_: write_matrix(ark, id_, vectors[id_]) for id_ in sorted(vectors)}
    write_table(draft / SCP, {id_: f"{home.absolute() / ARK}:{at}" for id_, at in offsets.items()})
    data = data.subset(vectors)
    clips = data.utterances.values()
    write_table(draft / "utt2spk", data.utt2spk())
    write_table(draft / "spk2utt", invert(data.utt2spk()))
    write_table(draft / "reco2name", {clip.recording: clip.name for clip in clips})
    if any(clip.id != clip.recording for clip in clips):
        write_table(draft / "segments", {c.id: format_segment(c.recording, c.audio) for c in clips})
