"""Each row of docs/api.md has a numpydoc docstring that matches its signature."""

import inspect
import re
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

API_PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
CALLABLES = [
    (section.split("`")[0], name)
    for section in API_PAGE.split("\n## `")[1:]
    for name in re.findall(r"(?m)^\| `([\w.]+)\(", section)
]


def test_the_page_is_parsed():
    assert {("gpucd", "leiden"), ("gpucd.models", "Model.sample")} <= set(CALLABLES)


@pytest.mark.parametrize(("module_name", "name"), CALLABLES)
def test_the_docstring_has_the_parameters_the_result_and_an_example(module_name, name):
    target = attrgetter(name)(import_module(module_name))
    docstring = NumpyDocString(inspect.getdoc(target))
    documented = [part.strip("*\\ ") for entry in docstring["Parameters"] for part in entry.name.split(",")]
    assert documented == [
        parameter for parameter in inspect.signature(target).parameters if parameter != "self"
    ]
    assert docstring["Summary"] and any(">>>" in line for line in docstring["Examples"])
    if not inspect.isclass(target) and inspect.signature(target).return_annotation not in (None, "None"):
        assert docstring["Returns"] or docstring["Yields"]
