import pickle

import numpy as np
import pytest

import gpucd
from gpucd._utils.errors import Argument, InputError
from tests.graphs import build_bridge


def format_option(argument):
    return {"weight": "--unweighted", "sep": "--sep"}.get(argument.name)


def create_error():
    error = InputError(
        Argument("sep"), " is absent from {n=100}.csv.", remedy=("Pass ", Argument("weight", None), ".")
    )
    return error.add_remedy("Or pass ", Argument("missing", "drop"), ".").add_remedy(
        "Use a dict.", is_python_only=True
    )


def test_each_interface_formats_arguments_and_omits_remedies_that_it_lacks():
    error = create_error()
    assert (
        str(error) == 'sep is absent from {n=100}.csv. Pass weight=None. Or pass missing="drop". Use a dict.'
    )
    assert error.format_message(format_option) == "--sep is absent from {n=100}.csv. Pass --unweighted."


def test_errors_keep_their_data_when_pickled():
    error = create_error().add_prefix("graph.csv: ")
    restored = pickle.loads(pickle.dumps(error))
    assert (str(restored), restored.parameter) == (str(error), "sep")


INTEGER_PARAMETERS = {
    "repeats": lambda value: gpucd.resolution_profile(build_bridge(), [1], repeats=value),
    "runs": lambda value: gpucd.consensus(build_bridge(), runs=value).partition,
    "iterations": lambda value: gpucd.leiden(build_bridge(), iterations=value),
    "n_communities": lambda value: gpucd.leiden(build_bridge(), n_communities=value),
    "count": lambda value: gpucd.models.ErdosRenyi(4, 1).sample_many(value),
}


@pytest.mark.parametrize("name", INTEGER_PARAMETERS)
def test_all_integer_parameters_accept_the_same_values(name):
    call = INTEGER_PARAMETERS[name]
    assert repr(call(2)) == repr(call(2.0)) == repr(call(np.int8(2)))
    for value in (True, 2.5, "2", -2, np.nan, np.inf, 10**400):
        with pytest.raises(InputError) as raised:
            call(value)
        assert raised.value.parameter == name
