"""The examples in the public docstrings run."""

import doctest
import inspect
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
