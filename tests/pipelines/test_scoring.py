import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from pyannote.database.util import load_rttm, load_uem
from pyannote.metrics.diarization import DiarizationErrorRate

from pysnid.errors import UserError
from pysnid.formats.annotations import write_annotations
from pysnid.formats.rttm import read_rttm, read_uem, write_rttm, write_uem
from pysnid.lab.benchmarks.scoring import NO_MD_EVAL, SETTINGS, md_eval
from pysnid.pipelines.scoring import score
from pysnid.report.lanes import lay_out
from pysnid.report.results import Recording
from pysnid.timeline import Sound, Span, Turn, intersect, overlap_of

needs_md_eval = pytest.mark.skipif(not shutil.which("sctk"), reason=NO_MD_EVAL)
TURNS = [Turn(0, 10, "ana"), Turn(10, 20, "bo")]


@pytest.fixture
def written(tmp_path):
    """Reference, hypothesis and UEM as we write them, with overlap and awkward labels."""
    rng = np.random.default_rng(0)
    for name, labels in (("ref", ["Ana_Maria", "Ana_Sofia", "李", "ana"]), ("hyp", "abcde")):
        timelines = {}
        for recording in ("tape1", "Zoë-2"):
            edges = np.sort(rng.uniform(0, 300, (len(labels), 20))).reshape(-1, 10, 2)
            timelines[recording] = [
                Turn(*pair, label)
                for label, pairs in zip(labels, edges, strict=True)
                for pair in pairs
            ]
        write_rttm(tmp_path / name, timelines)
    write_uem(tmp_path / "uem", {"tape1": [Span(0, 90), Span(120, 280)], "Zoë-2": [Span(0, 300)]})
    return tmp_path / "ref", tmp_path / "hyp", tmp_path / "uem"


@needs_md_eval
@pytest.mark.parametrize("setting", SETTINGS.values())
@pytest.mark.parametrize("has_uem", [True, False])
def test_md_eval_scores_our_files_as_we_do(written, setting, has_uem):
    if not has_uem:  # md-eval has to be told to look beyond the reference.
        write_uem(written[2], {id_: [Span(0, 1000)] for id_ in ("tape1", "Zoë-2")})
    ours = score(*written[:2], written[2] if has_uem else None, *setting).total
    theirs = md_eval(*written, *setting)
    assert asdict(ours.errors) | {"der": ours.der} == pytest.approx(theirs, abs=0.006)


def test_the_error_inside_overlaps_is_counted_under_the_pairing_of_the_whole():
    reference = {
        "duet": [Turn(0, 20, "ana"), Turn(10, 30, "bo"), Turn(30, 40, "cy")],
        "solo": TURNS,
    }
    # Bo is missed for 4 s of the overlap and taken for Cy for 5 s, and found in only the last 1 s.
    found = [Turn(0, 20, "a"), Turn(14, 19, "c"), Turn(19, 30, "b"), Turn(30, 40, "c")]
    scores = score(reference, {"duet": found, "solo": TURNS})
    assert asdict(scores.total.overlap) == {
        "scored": 20,
        "missed": 4,
        "false_alarm": 0,
        "confusion": 5,
    }
    assert scores.recordings["solo"].overlap is None
    figures = json.loads(scores.as_json())
    assert (figures["overlap_der"], figures["overlap_missed"], figures["overlap"]) == (
        45,
        20,
        "scored",
    )
    assert "overlap_der" not in figures["recordings"]["solo"]
    ends = [line.split()[-2:] for line in scores.table().splitlines()[:4]]
    assert ends == [["ovl.", "DER"], ["20.00", "45.00"], ["-", "-"], ["20.00", "45.00"]]
    assert score(reference, {"duet": found}, collar=1).total.overlap.scored == 16
    ignored = score(reference, {"duet": found}, ignore_overlap=True)
    assert "overlap_der" not in ignored.as_json()
    assert "ovl." not in ignored.table()


@needs_md_eval
@pytest.mark.parametrize("collar", [0, 0.25])
def test_md_eval_finds_the_same_error_inside_overlaps(written, collar):
    """md-eval pairs labels within the UEM, so the hypothesis is one that pairs alike anywhere."""
    reference, hypothesis, regions = read_rttm(written[0]), {}, read_uem(written[2])
    for id_, turns in reference.items():
        hypothesis[id_] = [Turn(turn.start + 1, turn.end + 2, turn.label) for turn in turns[::2]]
        hypothesis[id_] += [Turn(turn.start + 1, turn.start + 2, "other") for turn in turns[1::2]]
        regions[id_] = intersect(regions[id_], overlap_of(turns))
    write_rttm(written[1], hypothesis)
    ours = score(*written, collar).total.overlap
    write_uem(written[2], regions)
    theirs = md_eval(*written, collar, False)
    assert asdict(ours) | {"der": ours.der} == pytest.approx(theirs, abs=0.006)


@pytest.mark.filterwarnings("ignore:'uem' was approximated")
def test_without_a_uem_pyannote_scores_the_same_stretch(written):
    reference, hypothesis = load_rttm(written[0]), load_rttm(written[1])
    for id_, ours in score(*written[:2]).recordings.items():
        theirs = DiarizationErrorRate()(reference[id_], hypothesis[id_])
        assert ours.der == pytest.approx(100 * theirs)


def test_pyannote_scores_our_files_as_we_do(written):
    reference, hypothesis, uem = load_rttm(written[0]), load_rttm(written[1]), load_uem(written[2])
    for id_, ours in score(*written).recordings.items():
        theirs = DiarizationErrorRate()(reference[id_], hypothesis[id_], uem=uem[id_])
        assert ours.der == pytest.approx(100 * theirs)


@needs_md_eval
@pytest.mark.parametrize("setting", SETTINGS.values())
def test_ami_against_md_eval(real_data, setting):
    files = [real_data / "der/ami" / name for name in ("ref.rttm", "vbx.rttm", "all.uem")]
    theirs = md_eval(*files, *setting)["der"]
    assert score(*files, *setting).total.der == pytest.approx(theirs, abs=0.006)


def test_dscores_pair(real_data):
    total = score(real_data / "der/dscore/ref.rttm", real_data / "der/dscore/sys.rttm").total
    assert (total.der, total.jer) == pytest.approx((26.39, 33.25), abs=0.006)


def test_a_recording_missing_from_the_answer_is_missed(caplog):
    scores = score({"a": TURNS, "b": TURNS}, {"a": TURNS, "c": TURNS})
    assert {id_: each.der for id_, each in scores.recordings.items()} == {"a": 0, "b": 100}
    assert scores.total.der == 50
    assert "not scored: c" in caplog.text
    assert "counts as missed: b" in caplog.text


def test_a_uem_may_cover_more_recordings_than_the_reference():
    uem = {"a": [Span(0, 20)], "b": [Span(0, 5)]}
    assert score({"a": TURNS}, {"a": TURNS, "b": TURNS}, uem).total.der == 0
    assert score({"a": TURNS, "b": []}, {"a": TURNS, "b": TURNS}, uem).total.der == 25
    assert score({}, {"b": TURNS}, uem).total.errors.false_alarm == 5


@pytest.mark.parametrize(
    ("reference", "found", "der"),
    [
        ([Turn(5, 25, "ana")], Turn(0, 25, "x"), 25),
        ([Turn(5, 25, "ana")], Turn(5, 35, "x"), 50),
        ([Turn(5, 25, "ana")], Turn(30, 35, "x"), 125),
        ([Turn(0, 5, "speech", Sound.SPEECH), Turn(5, 25, "ana")], Turn(0, 25, "x"), 25),
        ([], Turn(0, 25, "x"), 100),
    ],
)
def test_false_alarms_beyond_the_reference_count_here_and_in_the_report(reference, found, der):
    assert score({"a": reference}, {"a": [found]}).total.der == der
    shown = lay_out(Recording("a", "a", 40, [found], reference=reference), collar=0)
    assert shown.comparison.times.der == der
    assert "Not scored" not in [lane.name for lane in shown.errors]


def test_a_data_directory_brings_its_uem(tmp_path):
    (tmp_path / "wav.scp").write_text("a a.wav\n")
    write_rttm(tmp_path / "rttm", {"a": TURNS})
    write_rttm(tmp_path / "regions.rttm", {"a": [Turn(0, 20, "singing")]})
    write_uem(tmp_path / "uem", {"a": [Span(0, 30)]})
    assert score(tmp_path, {"a": [*TURNS, Turn(25, 40, "bo")]}).total.der == 25


def test_a_label_file_of_any_name_fits_the_only_recording(tmp_path):
    (tmp_path / "Labels 1.txt").write_text("0\t10\tx\n10\t20\ty\n")
    for pair in ((tmp_path / "Labels 1.txt", {"a": TURNS}), ({"a": TURNS}, tmp_path)):
        assert {id_: each.der for id_, each in score(*pair).recordings.items()} == {"a": 0}


def test_our_guesses_are_never_the_reference(tmp_path):
    path = write_annotations(tmp_path, tmp_path, "audacity", "a", TURNS, None, 30)
    with pytest.raises(UserError, match="no turn that a person made"):
        score(path, {"a": TURNS})
    path.write_text(path.read_text().replace("\tbo", "\tcy"))
    errors = score(path, {"a": [Turn(0, 15, "x")]}, uem={"a": [Span(0, 30)]}).total.errors
    assert (errors.scored, errors.missed, errors.false_alarm) == (10, 5, 0)


def test_both_forms_state_the_conditions():
    scores = score({"a": TURNS}, {"a": TURNS[:1]}, {"a": [Span(0, 20)]}, 0.25, True)
    assert "0.25 s on each side. Overlap: ignored. Scored region: the UEM" in scores.table()
    found = json.loads(scores.as_json())
    assert (found["der"], found["recordings"]["a"]["missed"]) == (50, 50)
    assert (found["collar"], found["overlap"], found["region"]) == (0.25, "ignored", "the UEM")


@pytest.mark.parametrize("collar", [-1, float("nan")])
def test_a_senseless_collar_is_refused(collar):
    with pytest.raises(UserError, match="collar"):
        score({"a": TURNS}, {"a": TURNS}, collar=collar)
