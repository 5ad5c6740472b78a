"""How well the detector tells soloists, groups, speech and instruments apart, and at what cost.

Intervals resample clips, people or recordings. "Seen" singers were among those that the shipped
network learned from. It has heard none of the rooms.
"""

import csv
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy import signal

from pysnid.arrays import SAMPLE_RATE, Integers, Samples
from pysnid.corpora.layouts import read_corpus
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.audio import Audio
from pysnid.formats.files import read_text, write_text
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.formats.rttm import read_rttm
from pysnid.lab.benchmarks.harness import (
    Figure,
    default_scorer,
    rate,
    read_night,
    run,
    share,
    write_tape,
)
from pysnid.lab.benchmarks.inputs import STORAGES
from pysnid.lab.training.sound_sets import TABLE, SoundSet, read_sefire, read_sound_set
from pysnid.metrics.der import compare
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.pipelines.features import features_of
from pysnid.sound.activity import NetworkDetector
from pysnid.sound.detector import Sounds
from pysnid.sound.network import Voicing
from pysnid.store.sources import find_audio, open_sources
from pysnid.timeline import Sound, Span, frame_mask, intersect, subtract, total_seconds, union

UNSEEN_IN_MIR1K = ("amy", "fdps", "heycat")
"""egs/models/conf/sets leaves them out."""
UNSEEN_TAPES = ("tape02", "tape05", "tape07")
"""Their soloists are those three, or from corpora that do not train."""
UNSEEN_IN_VOWELS = ("soprano3", "tenor2")

_ANALYSE = """
import sys
from pysnid.pipelines.features import features_of
from pysnid.sound.activity import NetworkDetector
detector = NetworkDetector(sys.argv[2])
features = features_of(sys.argv[1], detector.front_ends())
"""
_DETECT = _ANALYSE + "detector.detect(features)"


class Heard(NamedTuple):
    """In seconds."""

    solo: float
    group: float
    speech: float
    accompanied: float
    duration: float

    @property
    def singing(self) -> float:
        return self.solo + self.group

    def answer(self, groups_apart: bool) -> str:
        """With under 1 s of voice a clip is instrumental, and otherwise whatever lasts longest."""
        if self.singing + self.speech < 1:
            return "instrumental"
        kinds = ("solo", "group", "speech") if groups_apart else ("singing", "speech")
        return max(kinds, key=lambda kind: getattr(self, kind))


@dataclass(frozen=True)
class Listener:
    """The default diarizer's first step, as `pysnid diarize` takes it."""

    method: DefaultDiarizer

    def sounds(self, samples: Samples) -> Sounds:
        detector = self.method.sound_detector()
        return detector.detect(features_of((samples, SAMPLE_RATE), detector.front_ends()))

    def hear(self, samples: Samples) -> Heard:
        sounds = self.sounds(samples)
        singing, speech = (
            total_seconds(spans_of(sounds, sound)) for sound in (Sound.SINGING, Sound.SPEECH)
        )
        group, duration = total_seconds(sounds.groups or ()), len(samples) / SAMPLE_RATE
        return Heard(singing - group, group, speech, total_seconds(sounds.accompaniment), duration)


def spans_of(sounds: Sounds, sound: Sound) -> list[Span]:
    return [turn.span for turn in sounds.turns if turn.sound is sound]


def measure(data: Path) -> Iterator[Figure]:
    return measure_model(None, data)


def measure_model(model: Path | None, data: Path) -> Iterator[Figure]:
    """`data` is the benchmark recordings, or any data directory with utt2sound."""
    listener = Listener(DefaultDiarizer(detector=NetworkDetector(str(model or ""))))
    if (data / TABLE).is_file():
        yield from clips(listener, read_sound_set(data), data.name)
        return
    yield from clips(listener, read_sefire(data / "field_clips", "test"), "field_clips test")
    yield from excerpts(listener, data / "field_excerpts")
    for name in ("instruments", "speech"):
        heard = [listener.hear(samples) for samples in _read(data / name)]
        yield share(f"{name}/: taken for singing", [(h.singing, h.duration) for h in heard])
    yield from vowels(listener, data / "vowels")
    yield from arias(listener, data / "arias")
    yield from voices(listener, data / "voices", data / "rooms")
    yield from records(listener, data / "records")
    yield from mir1k(listener, data / "mir1k")
    for name in ("tapes", "turns/solo_eval", "turns/field_eval", "night/voice", "night/backing"):
        yield from against_reference(listener, data / name, name)
    yield from steadiness(listener, data / "field_excerpts", data / "speech")
    yield from cost(listener, data)


def clips(listener: Listener, labelled: SoundSet, name: str) -> Iterator[Figure]:
    coarse, fine = [], []
    for id_, (voicing, _) in labelled.labels.items():
        if voicing is not None:
            truth = "instrumental" if voicing is Voicing.NONE else voicing.name.lower()
            heard = listener.hear(labelled.data.utterances[id_].audio.read())
            is_sung = truth in ("solo", "group")
            coarse.append(heard.answer(groups_apart=False) == ("singing" if is_sung else truth))
            fine.append(heard.answer(groups_apart=True) == truth)
    if fine:
        yield rate(f"{name}: singing, speech or instrumental", coarse)
        yield rate(f"{name}: the same with solo and group apart", fine)


def excerpts(listener: Listener, folder: Path) -> Iterator[Figure]:
    labels = {row["song"]: row for row in _table(folder / "labels.tsv", "\t")}
    heard = [(labels[f.stem], listener.hear(Audio(f.path).read())) for f in find_audio(folder)]
    solos = [seconds for row, seconds in heard if row["voices"] == "solo"]
    groups = [seconds for row, seconds in heard if row["voices"] != "solo"]
    calls = [seconds for row, seconds in heard if row["call_response"] == "1"]
    name = folder.name
    yield rate(f"{name}: at least half sung", (2 * h.singing >= h.duration for _, h in heard))
    yield rate(f"{name}: solos with under 1.5 s of group", (h.group < 1.5 for h in solos))
    yield rate(f"{name}: groups with more", (h.group >= 1.5 for h in groups))
    both = sum(min(h.solo, h.group) >= 1 for h in calls)
    yield Figure(f"{name}: call and response with 1 s of each", both, f"of {len(calls)}", "real")


def vowels(listener: Listener, folder: Path) -> Iterator[Figure]:
    for file in find_audio(folder):
        if file.stem in UNSEEN_IN_VOWELS:
            heard = listener.hear(Audio(file.path).read())
            name = f"vowels/, the unseen {file.stem}: taken for singing"
            yield share(name, [(heard.singing, heard.duration)])


def arias(listener: Listener, folder: Path) -> Iterator[Figure]:
    """The reference marks whole lines, with the fiddle's fills, so this scores the final turns."""
    reference, times = read_rttm(folder / "rttm"), []
    method = replace(listener.method, scorer=default_scorer())
    for file in find_audio(folder):
        samples = Audio(file.path).read()
        features = features_of((samples, SAMPLE_RATE), method.front_ends())
        turns = diarize_features(method, features, Hints()).singing
        whole = [Span(0, len(samples) / SAMPLE_RATE)]
        times.append(compare(reference[file.stem], turns, whole, 0.25).times)
    yield share("arias/: missed", [(each.missed, each.scored) for each in times])
    yield share("arias/: false alarm", [(each.false_alarm, each.scored) for each in times])


def voices(listener: Listener, folder: Path, rooms: Path) -> Iterator[Figure]:
    """Pooled by person. The choir's microphones hear the neighbours, so it has no solos."""
    files = [file for file in find_audio(folder) if file.subfolder != "csd"]
    takes = [(file, Audio(file.path).read()) for file in files]
    responses = {file.stem: Audio(file.path).read() for file in find_audio(rooms)}
    for room, response in {"dry": np.ones(1, dtype=np.float32), **responses}.items():
        readings: dict[Path, list[Heard]] = defaultdict(list)
        songs: dict[Path, list[Heard]] = defaultdict(list)
        for file, samples in takes:
            heard = listener.hear(signal.oaconvolve(samples, response)[: len(samples)])
            (readings if file.stem.startswith("speech") else songs)[file.path.parent].append(heard)
        unseen = [of_person for person, of_person in songs.items() if person.parent.name != "pesnq"]
        for what, people, kind, whole in (
            ("readings taken for singing", readings.values(), "singing", "duration"),
            ("solo songs taken for singing", unseen, "singing", "duration"),
            ("solo singing taken for a group", unseen, "group", "singing"),
            ("the same with the seen singers too", songs.values(), "group", "singing"),
        ):
            parts = [(_total(recordings, kind), _total(recordings, whole)) for recordings in people]
            yield share(
                f"voices/, {room}: {what}", parts, "real" if room == "dry" else "constructed"
            )


def records(listener: Listener, folder: Path) -> Iterator[Figure]:
    found, extra = [], []
    for file in find_audio(folder):
        rows = _table(file.path.with_suffix(".csv"), ",")
        lines = union(Span(float(row["start"]), float(row["end"])) for row in rows)
        sounds = listener.sounds(Audio(file.path).read())
        singing = spans_of(sounds, Sound.SINGING)
        rest = subtract([Span(0, sounds.turns[-1].end)], lines)
        found.append((total_seconds(intersect(singing, lines)), total_seconds(lines)))
        extra.append((total_seconds(intersect(singing, rest)), total_seconds(rest)))
    yield share("records/: sung lines found", found)
    yield share("records/: the rest taken for singing", extra)


def mir1k(listener: Listener, folder: Path) -> Iterator[Figure]:
    """Each song's clips are joined. The singer's pauses keep all of its time from being sung."""
    corpus = read_corpus(folder)
    kinds = {"voice": corpus.singing, "mix": corpus.mixed, "backing alone": corpus.backing}
    for kind, data in kinds.items():
        assert data is not None
        songs = defaultdict(list)
        for id_, clip in sorted(data.utterances.items()):
            if data.speaker_name(clip.speaker) in UNSEEN_IN_MIR1K:
                songs[data.songs[id_]].append(clip.audio.read())
        heard = [listener.hear(np.concatenate(song)) for song in songs.values()]
        name = f"MIR-1K {kind}, unseen singers"
        yield share(f"{name}: taken for singing", [(h.singing, h.duration) for h in heard])
        if data is not corpus.backing:
            parts = [(h.accompanied, h.singing + h.speech) for h in heard]
            yield share(f"{name}: voice marked as accompanied", parts)


def against_reference(listener: Listener, folder: Path, name: str) -> Iterator[Figure]:
    """As DER counts them, with a collar of 0.25 s."""
    directory, times, lengths = read_data_dir(folder), {}, []
    reference, uem = directory.turns or {}, directory.uem or {}
    for id_, tape in directory.utterances.items():
        sounds = listener.sounds(tape.audio.read())
        times[id_] = compare(reference[id_], sounds.turns, uem[id_], 0.25).times
        lengths += [span.duration for span in spans_of(sounds, Sound.INSTRUMENT)]
    yield share(f"{name}: missed", [(t.missed, t.scored) for t in times.values()], "constructed")
    alarms = [(t.false_alarm, t.scored) for t in times.values()]
    yield share(f"{name}: false alarm", alarms, "constructed")
    if name == "tapes":
        errors = {id_: (t.missed + t.false_alarm, t.scored) for id_, t in times.items()}
        yield share("tapes: missed plus false alarm", [*errors.values()], "constructed")
        unseen = [errors[id_] for id_ in UNSEEN_TAPES]
        yield share("tapes of unseen soloists: missed plus false alarm", unseen, "constructed")
        yield Figure("tapes: the shortest instrument row", min(lengths), "s", "constructed")


def steadiness(listener: Listener, *folders: Path) -> Iterator[Figure]:
    """The time whose answer, of solo, group, speech or no voice, is not what it was."""
    takes = list(open_sources(folders).utterances.values())
    before = [_voicings(listener.sounds(take.audio.read())) for take in takes]
    telephone = signal.butter(8, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos")
    names = ["24-bit WAV, 60 dB down", "16-bit WAV, 30 dB down", "MP3, 44 kHz"]
    names += ["AAC in MP4, 48 kHz", "16-bit WAV, 8 kHz", "a telephone's 300 to 3400 Hz"]
    with TemporaryDirectory() as scratch:
        for name in names:
            changed = []
            for take, old in zip(takes, before, strict=True):
                if name in STORAGES:
                    samples = STORAGES[name].copy(take, Path(scratch)).audio.read()
                else:
                    samples = signal.sosfilt(telephone, take.audio.read())
                new = _voicings(listener.sounds(samples))[: len(old)]
                changed.append((float(np.sum(new != old[: len(new)])), float(len(new))))
            yield share(f"field_excerpts and speech/ as {name}: answer changed", changed)


def cost(listener: Listener, data: Path) -> Iterator[Figure]:
    """Whole processes in turn on one core, from a WAV file. Kaldi is looked for on PATH."""
    with TemporaryDirectory() as scratch:
        tape, table = Path(scratch, "tape.wav"), Path(scratch, "wav.scp")
        write_tape(tape, read_night(data), repeats=4)
        write_text(table, f"tape {tape}\n")
        arguments = (str(tape), listener.method.detector.model)
        commands: dict[str, Sequence[str]] = {
            "the network": (sys.executable, "-c", _ANALYSE, *arguments),
            "the network and the turns": (sys.executable, "-c", _DETECT, *arguments),
        }
        if kaldi := shutil.which("compute-mfcc-feats"):
            options = ("--dither=0", "--snip-edges=false")
            commands["Kaldi's MFCCs"] = (kaldi, *options, f"scp:{table}", f"ark:{scratch}/ark")
        rounds = [[run(command).cpu_seconds for command in commands.values()] for _ in range(3)]
    least = dict(zip(commands, np.min(rounds, axis=0), strict=True))
    for name, spent in least.items():
        yield Figure(f"night/voice four times over: {name}", spent, "CPU s", "none")
    if theirs := least.pop("Kaldi's MFCCs", None):
        for name, spent in least.items():
            yield Figure(f"Against Kaldi's MFCCs: {name}", spent / theirs, "times", "none")


def _voicings(sounds: Sounds) -> Integers:
    voicings = np.full(len(sounds.voice), Voicing.NONE)
    for voicing, spans in (
        (Voicing.SPEECH, spans_of(sounds, Sound.SPEECH)),
        (Voicing.SOLO, spans_of(sounds, Sound.SINGING)),
        (Voicing.GROUP, sounds.groups or []),
    ):
        voicings[frame_mask(spans, len(voicings), sounds.shift)] = voicing
    return voicings


def _total(heard: Iterable[Heard], kind: str) -> float:
    return float(sum(getattr(seconds, kind) for seconds in heard))


def _read(folder: Path) -> Iterator[Samples]:
    return (Audio(file.path).read() for file in find_audio(folder))


def _table(path: Path, delimiter: str) -> Sequence[dict[str, str]]:
    return list(csv.DictReader(read_text(path).splitlines(), delimiter=delimiter))
