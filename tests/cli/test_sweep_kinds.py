"""Directed and bipartite graphs in the configuration of a sweep."""

import gpucd
from gpucd import read_sweep, sweep
from tests.cli.test_cli import run_cli
from tests.experiments.test_sweep_kinds import BIPARTITE, DIRECTED


def test_a_configuration_takes_the_models_and_the_kinds(tmp_path):
    graph = DIRECTED.sample(0)[0]
    gpucd.write_graph(graph, tmp_path / "real.gpucd")
    (tmp_path / "sweep.toml").write_text(
        """
        repeats = 2
        graphs = [{path = "real.gpucd", directed = true}]
        models = [
            {model = "directed-sbm", sizes = [7, 5], p = [[0.4, 0.1], [0.02, 0.3]]},
            {model = "bipartite-sbm", row_sizes = "8,6", column_sizes = [4, 5], p = "0.7,0.1;0.05,0.6"},
        ]
        """
    )
    run_cli("sweep", str(tmp_path / "sweep.toml"), "--out", str(tmp_path / "rows"))
    expected = sweep([DIRECTED, BIPARTITE, graph], repeats=2)
    assert read_sweep(tmp_path / "rows")["quality"].tolist() == expected["quality"].tolist()
