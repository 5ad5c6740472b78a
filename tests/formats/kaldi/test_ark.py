import pickle
import struct

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysnid.errors import UserError
from pysnid.formats.kaldi.ark import ArkRows, begin_matrix, end_matrix, read_matrix, write_matrix
from pysnid.formats.kaldi.tables import read_table

MATRIX = np.arange(60, dtype=np.float32).reshape(20, 3)


def ark(path, **matrices):
    with path.open("wb") as stream:
        return {key: f"{path}:{write_matrix(stream, key, m)}" for key, m in matrices.items()}


def test_the_bytes_are_kaldis(tmp_path):
    assert ark(tmp_path / "a", é=np.array([[1.0, 2.0]])) == {"é": f"{tmp_path / 'a'}:3"}
    assert (
        tmp_path / "a"
    ).read_bytes() == "é ".encode() + b"\0BFM \4\1\0\0\0\4\2\0\0\0" + struct.pack("<2f", 1, 2)


def test_matrices_vectors_and_nothing_come_back(tmp_path):
    scp = ark(tmp_path / "my feats:1.ark", a=MATRIX, b=MATRIX[:, 0], c=MATRIX[:0])
    np.testing.assert_array_equal(read_matrix(scp["a"], "a"), MATRIX)
    np.testing.assert_array_equal(read_matrix(scp["b"], "b"), MATRIX[:, :1])
    assert read_matrix(scp["c"], "c").shape == (0, 0)


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        ("[2:4]", MATRIX[2:5]),
        ("[18:22]", MATRIX[18:]),
        ("[:,1:2]", MATRIX[:, 1:]),
        ("[0:0,0:0]", MATRIX[:1, :1]),
    ],
)
def test_ranges_are_inclusive_and_may_point_into_a_parent(tmp_path, suffix, expected):
    value = ark(tmp_path / "a.ark", tape=MATRIX)["tape"] + suffix
    np.testing.assert_array_equal(read_matrix(value, "tape-part"), expected)


@pytest.mark.parametrize("suffix", ["[4:2]", "[0:23]", "[20:21]", "[0:1,0:3]", "[-1:2]", "[]"])
def test_bad_ranges_are_refused(tmp_path, suffix):
    with pytest.raises(UserError, match="has no range"):
        read_matrix(ark(tmp_path / "a.ark", a=MATRIX)["a"] + suffix, "a")


@pytest.mark.parametrize("method", [2, 3, 5])
def test_compressed_records(tmp_path, method):
    kaldiio.save_ark(str(tmp_path / "a.ark"), {"a": MATRIX}, compression_method=method)
    np.testing.assert_allclose(read_matrix("a.ark:2", "a", tmp_path), MATRIX, atol=0.3)


def test_an_ark_that_kaldi_wrote(real_data):
    folder = real_data / "kaldi" / "mini_librispeech2"
    frames = read_table(folder / "utt2num_frames")
    for key, value in read_table(folder / "feats.scp").items():
        assert read_matrix(value, key, folder).shape == (int(frames[key]), 13)


@pytest.mark.parametrize("new_key", ["bb", "xa"])
def test_an_old_scp_over_a_rewritten_ark_is_noticed(tmp_path, new_key):
    old = ark(tmp_path / "a.ark", aa=MATRIX)
    ark(tmp_path / "a.ark", **{new_key: MATRIX})
    with pytest.raises(UserError, match="older than the ark"):
        read_matrix(old["aa"], "aa")


@pytest.mark.parametrize("method", [None, 2])
@pytest.mark.parametrize("renamed", ["amy-{}", "{}-reverb", "sp0.9-rev1_{}-noise", "a{}"])
def test_keys_that_kaldi_renamed_in_the_scp_alone_are_read(tmp_path, method, renamed):
    matrices = {"u1": MATRIX, "u10": MATRIX[:4], "é": MATRIX[5:]}
    scp = tmp_path / "a.scp"
    kaldiio.save_ark(str(tmp_path / "a.ark"), matrices, scp=str(scp), compression_method=method)
    for key, value in read_table(scp).items():
        np.testing.assert_allclose(read_matrix(value, renamed.format(key)), matrices[key], atol=0.3)


@pytest.mark.parametrize(
    ("key", "now_in_ark"),
    [("amy-u1", ["u2"]), ("amy-u12", ["u21"]), ("amy-u10", ["u1"]), ("u1-b", ["u1", "u1-b"])],
)
def test_another_record_does_not_pass_for_a_renamed_one(tmp_path, key, now_in_ark):
    values = ark(tmp_path / "a.ark", **dict.fromkeys(now_in_ark, MATRIX))
    with pytest.raises(UserError, match="older than the ark"):
        read_matrix(values[now_in_ark[0]], key)


def test_an_ark_cut_anywhere_is_noticed(tmp_path):
    value = ark(tmp_path / "a.ark", a=MATRIX[:2], b=MATRIX[:4, 0])["b"]
    content = (tmp_path / "a.ark").read_bytes()
    for length in range(len(content)):
        (tmp_path / "a.ark").write_bytes(content[:length])
        with pytest.raises(UserError, match="cut short"):
            read_matrix(value, "b")


def test_a_huge_claim_is_refused_at_once(tmp_path):
    (tmp_path / "a.ark").write_bytes(b"a \0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 2**31 - 1))
    with pytest.raises(UserError, match="the limit is 1,073,741,824"):
        read_matrix("a.ark:2", "a", tmp_path)


def test_nothing_is_run_or_unpickled(tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return open, ("ran", "w")

    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.ark").write_bytes(b"a PKL" + pickle.dumps(Trap()))
    for value in ["a.ark:2", "touch ran |", "touch ran |:2", "| touch ran:2"]:
        with pytest.raises(UserError):
            read_matrix(value, "a")
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from([None, 2, 3, 5]),
    st.dictionaries(st.integers(0, 30), st.integers(0, 255), max_size=3),
)
def test_damaged_records_give_numbers_or_a_message(tmp_path_factory, method, edits):
    path = tmp_path_factory.getbasetemp() / "damaged.ark"
    kaldiio.save_ark(str(path), {"a": MATRIX}, compression_method=method)
    path.write_bytes(bytes(edits.get(at, byte) for at, byte in enumerate(path.read_bytes())))
    try:
        assert np.isfinite(read_matrix(f"{path}:2", "a")).all()
    except UserError as error:
        assert str(error).startswith(f"{path}: the record for a")


@pytest.mark.parametrize("rows", [0, 1, 20])
def test_a_matrix_written_in_pieces_is_the_same_ark(tmp_path, rows):
    with (tmp_path / "pieces").open("wb") as stream:
        begin_matrix(stream, "é")
        stream.writelines(row.tobytes() for row in MATRIX[:rows])
        end_matrix(stream, "é", 3)
    ark(tmp_path / "whole", é=MATRIX[:rows])
    assert (tmp_path / "pieces").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize("columns", [slice(None), 1, slice(0, None, 2)])
def test_rows_on_disk_are_indexed_as_an_array_is(tmp_path, columns):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(30_000, 3)).astype(np.float32)
    stored = ArkRows(ark(tmp_path / "a", a=matrix)["a"], "a")
    scattered = rng.integers(len(matrix), size=60)
    slices = slice(None), slice(8000, 40_000, 3), slice(9, 2)
    for rows in (*slices, scattered, np.sort(scattered).reshape(12, 5), scattered[:0]):
        np.testing.assert_array_equal(stored[rows, columns], matrix[rows, columns], strict=True)
    assert len(stored) == len(matrix)


def test_rows_of_an_ark_that_is_cut_short_meanwhile_are_refused(tmp_path):
    stored = ArkRows(ark(tmp_path / "a", a=MATRIX)["a"], "a")
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:-4])
    with pytest.raises(UserError, match="cut short"):
        stored[:]
