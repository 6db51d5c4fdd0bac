"""Models deliver their mean degree and mixing, or raise."""

import pickle

import numpy as np
import pytest

from gpucd import InputError, models
from gpucd._backend import select_backend
from tests.graphs import measure_samples

SIZES = [50] * 8
SAME_COMMUNITY = np.kron(np.eye(8), np.ones((50, 50))) > 0
AFFINITY = 5.6 * np.eye(8) + 0.3


def create_cases(weights):
    """Yield each model's class, its arguments and its uncapped probabilities."""
    products = np.outer(weights, weights) / weights.sum()
    internal = SAME_COMMUNITY * np.outer(weights, weights) / (SAME_COMMUNITY @ weights)
    yield models.ChungLu, (weights,), products
    yield models.DCSBM, (SIZES, weights, AFFINITY), products * (5.6 * SAME_COMMUNITY + 0.3)
    yield models.ILFR, (SIZES, weights, 0.3), 0.3 * products + 0.7 * internal


def test_a_weighted_model_raises_exactly_when_the_cap_changes_its_figures():
    rng, outcomes = np.random.default_rng(0), []
    for seed in range(30):
        weights = models.pareto(rng.uniform(2, 3.5), 400, 3, seed)
        for model_class, arguments, requested in create_cases(weights):
            capped = np.minimum(requested, 1)
            mixing = [matrix[~SAME_COMMUNITY].sum() / matrix.sum() for matrix in (requested, capped)]
            misses_mixing = model_class is not models.ChungLu and abs(mixing[0] - mixing[1]) > 0.02
            outcomes.append(capped.sum() < 0.95 * requested.sum() or misses_mixing)
            model = model_class(*arguments, strict=False)
            if outcomes[-1]:
                with pytest.raises(InputError, match=f"degree of {capped.sum() / 400:.3g} .*strict=False"):
                    model_class(*arguments)
            else:
                assert model_class(*arguments) == model
    assert 20 < sum(outcomes) < 70


@pytest.mark.filterwarnings("ignore:.*clips", "ignore:The LFR sample")
@pytest.mark.parametrize(
    ("model_class", "arguments", "degree"),
    [
        (models.SPLSBM, ([5] * 20, 3, 3, 0.1, 8), 8),
        (models.SPLSBM, ([1] * 50 + [50], 2.1, 3, 0.1, 8), 8),
        (models.PLSBM, ([4] * 20, 1, 1, 1, 0.25), 5),
        (models.ConfigurationModel, ([90] * 5 + [1] * 150,), 600 / 155),
        (models.HierarchicalConfigurationModel, ([155], [], [90] * 5 + [1] * 150), 600 / 155),
        (models.LFR, (100, 15, 60, 2, 1, 30, 70, 0.1), 15),
    ],
)
def test_a_model_that_misses_its_degree_raises_unless_strict_is_false(model_class, arguments, degree, device):
    with pytest.raises(InputError, match="strict=False"):
        model_class(*arguments).sample(0, device)
    model = pickle.loads(pickle.dumps(model_class(*arguments, strict=False)))
    actual = measure_samples(model.sample_batch(np.arange(20), select_backend("cpu")))
    assert actual.degree.mean() < 0.98 * degree
