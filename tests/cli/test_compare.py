import json

import pytest
from typer.testing import CliRunner

from gpucd.cli import app
from gpucd.similarity import compare_all

REFERENCE = "vertex,community\n0,a\n1,a\n2,b\n3,b\n"


@pytest.fixture
def run_compare(tmp_path):
    def run_compare(candidate, *options):
        (tmp_path / "a").write_text(REFERENCE)
        (tmp_path / "b").write_text(candidate)
        arguments = ["compare", str(tmp_path / "a"), str(tmp_path / "b"), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run_compare


@pytest.mark.parametrize("candidate", ["3 1\n0 2\n2 1\n1 2\n", "7\n7\n8\n8\n"])
def test_files_are_matched_by_name_or_index(run_compare, candidate):
    assert run_compare(candidate).stdout.splitlines()[-2:] == [
        "Candidate:   4 vertices in 2 communities",
        "correlation: 1.000000",
    ]


def test_indices(run_compare):
    expected = compare_all([0, 0, 1, 1], [0, 0, 0, 1]) | {"smi": None}
    assert json.loads(run_compare("0\n0\n0\n1\n", "-i", "all", "--json").stdout) == expected
    assert run_compare("0\n0\n0\n1\n", "-i", "jaccard", "-i", "smi").stdout.split()[-4:] == [
        "jaccard:",
        "0.250000",
        "smi:",
        "undefined",
    ]


def test_different_vertices(run_compare):
    candidate = "3 1\n0 2\n2 1\nx 2\n"
    result = run_compare(candidate)
    assert (
        result.exit_code == 1
        and "such as '1'. Add them. To compare the shared vertices, pass --shared." in result.stderr
    )
    assert "Shared:      3 vertices\ncorrelation: 1.000000" in run_compare(candidate, "--shared").stdout


def test_errors_name_options(run_compare):
    assert (
        "with --vertex and --label. Or set the separator with --sep" in run_compare("0 1 2\n1 1 2\n").stderr
    )
    assert "Did you mean 'nmi'" in run_compare(REFERENCE, "-i", "NMI").stderr
