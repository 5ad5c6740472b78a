"""Installed outside the checkout, the package brings recipes that run with nothing activated."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from pysnid.formats.audio import write_wav
from pysnid.simulate.voices import make_voices, sing

ROOT = Path(__file__).parents[1]
SHIPPED = ("egs", "local", "steps", "utils")


def run(*command, **options):
    subprocess.run(command, check=True, **options)


def files_in(root):
    paths = (path for folder in SHIPPED for path in (root / folder).rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix() for path in paths}


@pytest.fixture
def source(tmp_path):
    """A copy of the checkout, without what has been run in it."""
    folder = tmp_path / "source"
    litter = shutil.ignore_patterns(".*", "__pycache__", "exp", "data")
    for name in SHIPPED:
        shutil.copytree(ROOT / name, folder / name, ignore=litter)
    shutil.copytree(
        ROOT / "pysnid", folder / "pysnid", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, folder)
    return folder


def as_wheel(source):
    run(sys.executable, "-m", "build", source)  # By way of the sdist.
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Test"]):
        run(*git, *command)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize(
    ("package", "options", "result"),
    [
        (as_wheel, [], "exp/paper/results/report.html"),
        (as_git_url, ["--stop-stage", "1"], "data/features/paper/recordings"),
    ],
)
def test_an_installed_recipe_runs(source, tmp_path, package, options, result):
    recipes = files_in(source)
    for leftover in ("data/a/feats.ark", "exp/a/rttm", "another_work_folder/a"):
        write_wav(source / "egs/diadems" / leftover, sing(*make_voices(1), 0.1))

    home, copy = tmp_path / "an environment", tmp_path / "my recipes"
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin/python"]
    run(*pip, "install", "--no-deps", "--no-compile", package(source))
    # The dependencies are lent by this environment. Its own pysnid is not.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(str(Path(np.__file__).parents[1]))
    assert files_in(packages / "pysnid/recipes") == recipes

    bare = {"cwd": tmp_path, "env": {"PATH": os.defpath, "HOME": str(tmp_path)}}
    run(home / "bin/pysnid", "init", copy, **bare)
    assert files_in(copy) == recipes | {"utils/interpreter"}
    write_wav(tmp_path / "a.wav", sing(*make_voices(1), 5))
    run(copy / "egs/diadems/run.sh", "--data", "a.wav", "--method", "paper", *options, **bare)
    assert (copy / "egs/diadems" / result).exists()
    assert not (copy / ".venv").exists()


def test_a_clone_made_with_windows_settings_has_the_same_bytes(source, tmp_path):
    clone = tmp_path / "clone"
    address = as_git_url(source).removeprefix("git+")
    run("git", "clone", "--config", "core.autocrlf=true", address, clone)
    for name in files_in(source) | {"pysnid/sound/sounds.onnx"}:
        assert (clone / name).read_bytes() == (source / name).read_bytes(), name


def test_any_format_may_be_the_first_that_is_imported():
    """The package of annotations imports its readers, which makes a cycle easy."""
    program = """
import importlib, pathlib, sys
for path in sorted(pathlib.Path("pysnid/formats").glob("[a-z]*.py")):
    for name in [name for name in sys.modules if name.startswith("pysnid")]:
        del sys.modules[name]
    importlib.import_module(f"pysnid.formats.{path.stem}")
"""
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[1], check=True)
