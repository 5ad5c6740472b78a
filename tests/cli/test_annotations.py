import json

from typer.testing import CliRunner

from pysnid.cli.main import app


def test_labels_are_converted_and_scored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").write_text("0\t10\tAna Maria\n10\t20\tBo\n")
    (tmp_path / "guess.csv").write_text("start,end,singer\n0,12,a\n12,20,b\n")
    assert CliRunner().invoke(app, ["convert", "mine.txt", "mine.eaf"]).stdout == "mine.eaf\n"
    result = CliRunner().invoke(app, ["score", "mine.eaf", "guess.csv", "--collar", "1", "--json"])
    assert json.loads(result.stdout)["der"] == 100 * 1 / 16
