"""Interrupted sweeps, retried trials and changed user code."""

import json
import logging
import multiprocessing
import os
import threading
import time

import pandas as pd
import pytest

import gpucd
from gpucd.experiments import Method, read_sweep, sweep
from tests.experiments.test_sweep import MODELS, VariableSizeModel, assert_tables_equal, label_by_parity
from tests.experiments.test_sweep_store import read_files, requires_posix


@pytest.mark.parametrize("model", [MODELS[0], VariableSizeModel(0.1)])
def test_an_interruption_keeps_finished_trials(tmp_path, model):
    seeds = []

    def interrupt_once(graph, seed):
        seeds.append(seed)
        if len(seeds) == 15:
            raise KeyboardInterrupt
        return label_by_parity(graph, seed)

    methods = {"a": label_by_parity, "b": interrupt_once, "c": "leiden"}
    with pytest.raises(KeyboardInterrupt):
        sweep(model, methods, 20, out=tmp_path)
    assert sorted(read_sweep(tmp_path)["seed"]) == sorted(seeds[:14] * 3)
    resumed = sweep(model, methods, 20, out=tmp_path)
    assert len(seeds) == 21
    assert_tables_equal(resumed, sweep(model, methods | {"b": label_by_parity}, 20))


def test_an_interruption_of_a_slow_model_keeps_finished_trials(tmp_path):
    class SlowModel:
        _call_count = 0

        def sample(self, seed):
            SlowModel._call_count += 1
            if SlowModel._call_count == 3:
                raise KeyboardInterrupt
            time.sleep(0.06)
            return MODELS[0].sample(seed)

    with pytest.raises(KeyboardInterrupt):
        sweep(SlowModel(), repeats=4, out=tmp_path)
    assert len(read_sweep(tmp_path)) == 2 and len(sweep(SlowModel(), repeats=4, out=tmp_path)) == 4


def test_only_failed_trials_are_retried(tmp_path, monkeypatch):
    def fail_on_request(graph, seed):
        if os.environ["TEST_FAILURES"] == "1" and seed % 2:
            raise MemoryError
        return label_by_parity(graph, seed)

    methods = [Method(), fail_on_request]
    monkeypatch.setenv("TEST_FAILURES", "1")
    with pytest.warns(UserWarning, match=r"'fail_on_request' failed in \d+ of 24 trials"):
        first = sweep(MODELS, methods, 12, out=tmp_path)
    monkeypatch.setenv("TEST_FAILURES", "0")
    assert sweep(MODELS, methods[::-1], 5, out=tmp_path)["error"].isna().all()
    resumed, has_succeeded = sweep(MODELS, methods, 12, out=tmp_path), first["error"].isna()
    assert_tables_equal(resumed, sweep(MODELS, methods, 12))
    assert resumed["seconds"][has_succeeded].equals(first["seconds"][has_succeeded])
    assert_tables_equal(read_sweep(tmp_path), resumed)
    assert len(pd.read_parquet(tmp_path)) == 48


USER_SCRIPT = """
import numpy as np
import pandas as pd
import gpucd

COUNT, OFFSETS = 2, np.array([0])

def compute_labels(vertex_count):
    return [(vertex + OFFSETS[0]) % COUNT for vertex in range(vertex_count)]

class Settings:
    factor = 1
    table = pd.DataFrame([[1, 2]], columns=["a", "b"])

def create_method(**options):
    return lambda graph, seed: compute_labels(graph.n_vertices * options["scale"] * Settings.factor)

class UserModel:
    def sample(self, seed):
        return gpucd.models.RingOfCliques(3, self.get_size()).sample(seed)

    def get_size(self):
        return 4

WEIGHT = 5
index = gpucd.PairIndex(lambda a, b, c, d: WEIGHT * a)
arguments = UserModel(), {"f": create_method(scale=1)}, 2, [index]
"""


def load_arguments(script):
    namespace = {"__name__": "__main__"}
    exec(script, namespace)
    return namespace["arguments"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("scale=1", "scale=2"),
        ("= 2, np", "= 3, np"),
        ("array([0])", "array([1])"),
        ("vertex + OFFSETS", "vertex - OFFSETS"),
        ("factor = 1", "factor = 2"),
        ('["a", "b"]', '["b", "a"]'),
        ("return 4", "return 5"),
        ("WEIGHT = 5", "WEIGHT = 6"),
    ],
)
def test_a_changed_dependency_is_rejected(tmp_path, old, new):
    expected, before = sweep(*load_arguments(USER_SCRIPT), out=tmp_path), read_files(tmp_path)
    with pytest.raises(gpucd.InputError, match="uses have changed"):
        sweep(*load_arguments(USER_SCRIPT.replace(old, new)), out=tmp_path)
    assert sweep(*load_arguments("UNUSED = 1\n" + USER_SCRIPT), out=tmp_path).equals(expected)
    assert read_files(tmp_path) == before


def test_a_directory_without_deep_digests_resumes_and_gains_them(tmp_path):
    sweep(*load_arguments(USER_SCRIPT), out=tmp_path)
    path = tmp_path / "_sweep.json"
    expected = json.loads(path.read_text())
    path.write_text(json.dumps({key: value for key, value in expected.items() if key != "deep_digests"}))
    sweep(*load_arguments(USER_SCRIPT), out=tmp_path)
    assert json.loads(path.read_text()) == expected


def test_caches_locks_and_loggers_do_not_prevent_resuming(tmp_path):
    def create_method():
        cache, lock, logger = {}, threading.Lock(), logging.getLogger(__name__)

        def detect(graph, seed):
            with lock:
                logger.debug("seed=%s", seed)
                return cache.setdefault(seed, label_by_parity(graph, seed))

        return detect

    method = create_method()
    for repeats, function in enumerate([method, method, create_method()], 1):
        assert len(sweep(MODELS[0], function, repeats, out=tmp_path)) == repeats


@requires_posix
def test_a_forked_pool_does_not_keep_the_lock(tmp_path):
    pools = []

    def start_pool(graph, seed):
        pools.append(multiprocessing.get_context("fork").Pool(1))
        with pytest.raises(gpucd.InputError, match="Another sweep"):
            sweep(MODELS[0], method, 1, out=tmp_path)
        return label_by_parity(graph, seed)

    method = Method(start_pool, version="1")
    try:
        for repeats in (1, 2):
            assert sweep(MODELS[0], method, repeats, out=tmp_path)["error"].isna().all()
    finally:
        for pool in pools:
            pool.terminate()
