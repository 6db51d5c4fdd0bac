"""Results are complete on return, on any stream."""

import importlib
import pickle

import numpy as np
import pytest

import gpucd
from gpucd import Graph, Partition, models
from gpucd._backend import select_backend
from tests.emulator.host import has_gpu
from tests.graphs import build_planted

LABELS = np.arange(60) % 3
CALLS = {
    "from_edges": lambda graph: Graph.from_edges([0, 1, 2], [1, 2, 3], device="cuda"),
    "matrix": lambda graph: Graph(np.ones((3, 3)), device="cuda"),
    "to": lambda graph: graph.to("cpu").to("cuda"),
    "without_weights": lambda graph: Graph(Graph(np.ones((3, 3)), device="cuda"), weight=None),
    "unpickle": lambda graph: pickle.loads(pickle.dumps(graph)),
    "partition": lambda graph: Partition(graph.backend.to_device(LABELS)),
    "leiden": gpucd.leiden,
    "detect_many": lambda graph: gpucd.detect_many(graph, seed=[0, 1]),
    "consensus": lambda graph: gpucd.consensus(graph, [LABELS, LABELS]),
    "densities": lambda graph: gpucd.densities(graph, LABELS),
    "sample": lambda graph: models.ErdosRenyi(50, 0.2).sample(0, "cuda"),
    "sample_many": lambda graph: models.RelaxedCaveman([5, 5], 0.2).sample_many(3, 0, "cuda"),
    "random_partition": lambda graph: models.random_partition([5, 5], 0, "cuda"),
}


@pytest.fixture
def cupy(cuda):
    return importlib.import_module("cupy")


@pytest.fixture
def graph(cuda):
    return build_planted(60, 20, 6, 0.2, device=cuda)[0]


@pytest.mark.parametrize("per_thread", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_no_work_is_pending_on_return(cupy, graph, monkeypatch, name, per_thread):
    monkeypatch.setenv("GPUCD_DEVICE", "cuda")
    with cupy.cuda.Stream.ptds if per_thread else cupy.cuda.Stream(non_blocking=True) as stream:
        CALLS[name](graph)
        assert stream.done


@pytest.mark.gpu_scale
def test_a_large_graph_can_be_read_on_another_stream_immediately(cupy, cuda):
    n = 20_000_000
    with cupy.cuda.Stream(non_blocking=True) as stream:
        sources = cupy.arange(n - 1, dtype=np.int32)
        graph = Graph.from_edges(sources, sources + 1, n=n, device=cuda)
        assert stream.done
    assert graph.csr.indices[-3:].tolist() == [n - 3, n - 1, n - 2]


def test_only_the_outermost_activation_with_pending_work_synchronizes(cupy, cuda, emulator):
    backend = select_backend(cuda)
    emulator.reset()
    with backend.activate():
        array = backend.to_device(np.arange(3)) + backend.to_device(np.arange(3))
        assert emulator.syncs == 0
    assert emulator.syncs == 1
    with backend.activate():
        backend.to_host(array + 1)
    assert emulator.syncs == 2


def test_a_callback_may_switch_streams(cupy, cuda):
    backend = select_backend(cuda)
    with cupy.cuda.Stream(non_blocking=True) as outer_stream, backend.activate():
        array = cupy.arange(1000)
        with cupy.cuda.Stream(non_blocking=True) as inner_stream:
            with backend.activate():
                assert outer_stream.done
                array += 1
            assert inner_stream.done


def test_a_model_shares_only_complete_arrays_between_threads(cupy, cuda, emulator):
    backend = select_backend(cuda)
    with cupy.cuda.Stream(non_blocking=True) as stream, backend.activate():
        models.ErdosRenyi(50, 0.2)._get_true_labels(backend)
        assert stream.done


@pytest.mark.parametrize("destination", ["cpu", "cuda:0"])
def test_a_copy_from_another_gpu_waits_for_its_pending_work(cupy, destination):
    if has_gpu() and cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    with cupy.cuda.Device(1), cupy.cuda.Stream(non_blocking=True) as stream:
        array = cupy.arange(6)[::2]
        with cupy.cuda.Device(0):
            assert select_backend(destination).to_device(array).tolist() == [0, 2, 4]
        assert stream.done
