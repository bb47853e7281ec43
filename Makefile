PYTHON ?= python3
VENV := .venv
INSTALLED := $(VENV)/installed

# The editable install rebuilds on import, and needs the build tools on PATH for that.
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: install demo test lint docs bench-tools clean

install: $(INSTALLED)

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet "pip>=25.1"
	$(VENV)/bin/python -m pip install --quiet --group build --group test --group runtime --group lint
	$(VENV)/bin/python -m pip install --quiet --no-build-isolation --editable ".[cli,dask,onnx,study]"
	touch $@

demo: $(INSTALLED)
	$(VENV)/bin/python examples/demo.py

test: $(INSTALLED)
	$(VENV)/bin/python -m pytest

lint: $(INSTALLED)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/cython-lint src
	$(VENV)/bin/mypy

docs: $(INSTALLED)
	$(VENV)/bin/python -m pip install --quiet --group docs
	$(VENV)/bin/sphinx-build --quiet --fail-on-warning --fresh-env docs site

bench-tools: $(INSTALLED)
	$(VENV)/bin/python -m pip install --quiet --group bench

clean:
	rm -rf $(VENV) build dist site
