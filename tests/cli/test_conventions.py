"""What holds for all commands, and for the tree."""

import ast
import re
import sys

import pytest
from helpers import ROOT, shell, write, write_voices

from emotk import cli
from emotk.tables.io import read_table

NAMES = cli.command_names()
# A package may import those before it, and the top-level modules.
LAYERS = """
kernels encoders features models tables data audio phones evaluation reports splits corpora steps
systems predict adapt jobs cli
""".split()  # noqa: SIM905


def test_every_command_has_a_launcher_and_a_script():
    scripts = re.findall(r'^(\S+) = "emotk.cli:main"', (ROOT / "pyproject.toml").read_text(), re.M)
    assert (
        sorted(scripts)
        == sorted(each.name for each in (ROOT / "bin").iterdir())
        == sorted(["emotk", *NAMES])
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_help_has_an_example_and_loads_nothing_heavy(name):
    done = shell(f"'{sys.executable}' -X importtime -m emotk {name} --help")
    assert name in done.stdout.partition("Example:")[2]
    assert not re.search(r"\| +(scipy|numba|matplotlib|av|torch|pocketsphinx)$", done.stderr, re.M)


@pytest.mark.slow
def test_imports_point_one_way():
    assert sorted(LAYERS) == sorted(each.parent.name for each in ROOT.glob("emotk/*/__init__.py"))
    for rank, package in enumerate(LAYERS):
        forbidden = {f"emotk.{each}" for each in LAYERS[rank + 1 :]}
        forbidden |= {"click"} if package != "cli" else set()
        forbidden |= (
            {"emotk.files", "h5py", "pathlib"} if package in ("features", "models") else set()
        )
        for path in (ROOT / "emotk" / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    for name in (f"{prefix}{each.name}." for each in node.names):
                        assert not any(name.startswith(f"{each}.") for each in forbidden), (
                            path,
                            name,
                        )


def test_the_folders_of_the_tests_are_those_of_the_package():
    folders = {each.parent.relative_to(ROOT / "tests") for each in ROOT.glob("tests/**/test_*.py")}
    others = {str(each) for each in folders if not (ROOT / "emotk" / each).is_dir()}
    assert others - {"recipes"} == {"docs", "stored"}


def test_options_come_from_the_command_line_or_a_config_file(emotk):
    write_voices(count=1)
    write(
        "conf",
        "\ufeff# telephone\r\n--sample_rate=8000  # Hz\r\n--frame-shift=20\r\n--rasta=false\r\n--skip-bad\r\n",
    )
    emotk("extract-feats", "--frame-shift", 5, "--config", "conf", "--num-ceps=7", "data", "f.h5")
    settings = read_table("f.h5").lineage.operations[0].settings
    assert [settings[k] for k in ("sample-rate", "frame-shift", "rasta", "num-ceps")] == [
        8000,
        5,
        False,
        7,
    ]
    for spelling, expected in [(["--rasta"], True), (["--rasta", "false"], False)]:
        emotk("extract-feats", "--config", "conf", *spelling, "data", "f.h5")
        assert read_table("f.h5").lineage.operations[0].settings["rasta"] is expected
    assert "line 1" in emotk.fails(
        "extract-feats", "--config", write("conf", "--dither=0"), "data", "f.h5"
    )
    assert "no meaning for --type pitch" in emotk.fails(
        "extract-feats", "--type=pitch", "--num-ceps=3", "data", "f.h5"
    )
    assert "from 1 to 500" in emotk.fails("extract-feats", "--frame-shift=nan", "data", "f.h5")


@pytest.mark.slow
def test_a_copied_recipe_runs_where_it_lies(emotk):
    write_voices()
    emotk("copy-recipe", "custom", "mine")
    assert shell("mine/custom/run.sh --corpus data --stop-stage 1").returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    ["extract-feats --type voice data f.h5", "extract-feats data f.h5", "align-phones data p.ctm"],
)
def test_loading_kernels_does_not_import_scipys_linear_algebra(emotk, line):
    """It would, at 0.2 s a start, for a kernel that calls a reduction such as `max` on an array."""
    write_voices(count=1)
    emotk(*line.split())
    done = shell(f"'{sys.executable}' -X importtime -m emotk {line}")
    assert done.returncode == 0 and "scipy.linalg" not in done.stderr
