"""Every public estimator and function documents its parameters, and has an example that runs."""

import doctest
import inspect
import re
from importlib import import_module

import pytest

import elmx

MODULES = [elmx, *(import_module(f"elmx.{name}") for name in ("dask", "plot", "study"))]
MODULES += [each for name in elmx.__all__ if inspect.ismodule(each := getattr(elmx, name))]
PUBLIC = {
    f"{module.__name__}.{name}": each
    for module in MODULES
    for name in module.__all__
    if inspect.isclass(each := getattr(module, name)) or inspect.isfunction(each)
}
MAIN = [
    name for name, each in PUBLIC.items() if inspect.isfunction(each) or hasattr(each, "get_params")
]


def faults(thing):
    text = inspect.cleandoc(thing.__doc__ or "")
    if not doctest.DocTestParser().get_examples(text):
        yield "no example"
    section = re.search(r"^Parameters\n-+\n(.*?)(^\w+\n-{3}|\Z)", text, re.M | re.S)
    entries = re.findall(r"^\*{0,2}(\w[\w, ]*)", section[1], re.M) if section else []
    described = {name.strip() for entry in entries for name in entry.split(",")}
    for name in inspect.signature(thing).parameters:
        if name not in described:
            yield f"{name} is not described"


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    members = [each for key, each in vars(PUBLIC[name]).items() if not key.startswith("_")]
    for each in [PUBLIC[name], *filter(inspect.isfunction, members)]:
        test = doctest.DocTestParser().get_doctest(each.__doc__ or "", {}, name, None, 0)
        runner.run(test, out=report.append)
    assert not runner.failures, "".join(report)


@pytest.mark.parametrize("name", MAIN)
def test_parameters_and_an_example_are_there(name):
    assert list(faults(PUBLIC[name])) == []


def test_the_check_finds_what_is_missing():
    def function(first, second):
        """Only mentions second.

        Parameters
        ----------
        first : int
            Not second.
        """

    assert list(faults(function)) == ["no example", "second is not described"]
