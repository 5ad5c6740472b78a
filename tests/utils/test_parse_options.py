import subprocess
from pathlib import Path

import pytest

PARSER = Path(__file__).parents[2] / "utils/parse_options.sh"
SCRIPT = """#!/usr/bin/env bash
# Does a thing.
#
# Usage: thing.sh
set -euo pipefail
# Not part of the help.
stop_stage=9 work='' dry=false
. "$PARSER"
printf '%s\\n' "$stop_stage" "$work" "$dry" "$@"
"""


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.setenv("PARSER", str(PARSER))
    (tmp_path / "thing.sh").write_text(SCRIPT)
    return lambda *arguments: subprocess.run(
        ["bash", "thing.sh", *arguments], cwd=tmp_path, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ([], ["9", "", "false"]),
        (["--stop-stage", "2", "--dry", "true", "a b", "--c"], ["2", "", "true", "a b", "--c"]),
        (["--work=a=b c", "--stop-stage="], ["", "a=b c", "false"]),
        (["--work", "a", "--work", "b", "--", "--work"], ["9", "b", "false", "--work"]),
        (["--work", "($(echo x) `y` \"' * \\)"], ["9", "($(echo x) `y` \"' * \\)", "false"]),
    ],
)
def test_options_set_variables_and_the_rest_stays(parse, arguments, values):
    assert parse(*arguments).stdout.splitlines() == values


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--stage", "1"], "unknown option --stage"),
        (["--PATH", "x"], "unknown option --PATH"),
        (["--work[0]", "x"], "unknown option --work[0]"),
        (["--work"], "--work needs a value"),
        (["--dry", "yes"], "--dry takes true or false"),
    ],
)
def test_a_bad_option_gets_one_line(parse, arguments, cause):
    result = parse(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == f"thing.sh: {cause}; see --help\n"


def test_help_is_the_opening_comment(parse):
    result = parse("--work", "a", "--help")
    assert (result.returncode, result.stdout) == (0, "Does a thing.\n\nUsage: thing.sh\n")
