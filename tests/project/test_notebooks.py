"""Test that the notebooks run at a reduced size and are stored with their outputs."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
parametrize_notebooks = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)


@parametrize_notebooks
def test_notebook_runs_and_plots(path, request, monkeypatch, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    if path.stem == "flights":
        monkeypatch.setenv("GPUCD_OPENFLIGHTS", str(request.getfixturevalue("shared_data") / "openflights"))
    monkeypatch.setenv("GPUCD_NOTEBOOK_SCALE", "small")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3", timeout=300)
    assert any(
        "image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    )


@parametrize_notebooks
def test_notebook_is_stored_executed_without_warnings(path):
    notebook = pytest.importorskip("nbformat").read(path, as_version=4)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code_cells)
    assert not [output for cell in code_cells for output in cell.outputs if output.get("name") == "stderr"]
