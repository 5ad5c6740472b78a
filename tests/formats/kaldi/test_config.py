from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysnid.errors import UserError
from pysnid.formats.kaldi.tables import read_config, write_config
from pysnid.methods import method_options
from pysnid.paper.dcap import DcapSettings
from pysnid.pipelines.methods import choose_method

PUBLISHED = Path(__file__).parents[3] / "egs/diadems/conf/published.conf"


def test_the_published_values_are_a_configuration():
    method = choose_method("diarization", config=PUBLISHED)
    assert (method.name, method.dcap, method.cluster_penalty) == (
        "paper",
        DcapSettings(0.8, 1.2, 15),
        6,
    )


@pytest.mark.parametrize("task", ["identification", "diarization"])
@pytest.mark.parametrize("name", ["default", "paper"])
def test_every_method_reads_back_as_written(task, name, tmp_path):
    method = choose_method(task, name)
    write_config(tmp_path / "conf", method_options(method), "Two\nlines")
    assert choose_method(task, config=tmp_path / "conf") == method


def test_a_file_as_people_type_it(tmp_path):
    text = "\ufeff# mine\r\n\r\n  --relevance = 4  # low\r\n--mfcc.num_ceps 10"
    (tmp_path / "conf").write_bytes(text.encode())
    method = choose_method("identification", "paper", tmp_path / "conf")
    assert (method.relevance, method.mfcc.num_ceps) == (4, 10)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--relevence=4", "conf:2: .*did you mean --relevance"),
        ("--relevance=nan", "conf:2: .*takes a number"),
        ("--relevance=4,5", "conf:2: .*takes a number"),
        ("relevance=4", "conf:2: expected --name=value"),
        ("--relevance=-1", "conf: --relevance must be above 0"),
        ("--mfcc.num-ceps=99", "conf: .*num-ceps"),
    ],
)
def test_a_bad_line_is_named(line, message, tmp_path):
    (tmp_path / "conf").write_text(f"--method=paper\n{line}\n")
    with pytest.raises(UserError, match=message):
        choose_method("identification", config=tmp_path / "conf")


@given(st.sampled_from(["", "--relevance=", "--iterations=", "--method=", "--"]), st.text())
def test_any_text_is_read_or_refused(tmp_path_factory, start, rest):
    path = tmp_path_factory.getbasetemp() / "fuzz.conf"
    path.write_text(start + rest, encoding="utf-8")
    try:
        assert choose_method("identification", "paper", path).relevance > 0
    except UserError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize("value", ["", "/tapes #2/it's.onnx", "plain"])
def test_a_path_survives_being_written(tmp_path, value):
    write_config(tmp_path / "conf", {"model": value}, "A comment")
    assert read_config(tmp_path / "conf")["model"].value.strip('"') == value
