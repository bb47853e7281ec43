PYTHON ?= python3
VENV := .venv
INSTALLED := $(VENV)/installed

# The editable install rebuilds on import, and needs the build tools on PATH for that.
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: install demo test lint docs bench-tools bench clean

install: $(INSTALLED)

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet "pip>=25.1"
	$(VENV)/bin/python -m pip install --quiet --group build --group test --group runtime
	$(VENV)/bin/python -m pip install --quiet --group tutorials --group lint
	$(VENV)/bin/python -m pip install --quiet --no-build-isolation --editable ".[cli,dask,onnx,study]"
	touch $@

demo: $(INSTALLED)
	$(VENV)/bin/python examples/demo.py

# The processes share the cores, so idle threads must not spin. A file's tests share its fixtures.
test: $(INSTALLED)
	OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive \
	    $(VENV)/bin/python -m pytest --numprocesses=logical --maxprocesses=4 --dist=loadfile

# Given a folder, cython-lint skips it all if any folder above is called build, dist or venv.
lint: $(INSTALLED)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/cython-lint $$(find src tests benchmarks -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
	$(VENV)/bin/mypy

docs: $(INSTALLED)
	$(VENV)/bin/python -m pip install --quiet --group docs
	$(VENV)/bin/sphinx-build --quiet --fail-on-warning --fresh-env docs site

bench-tools: $(INSTALLED)
	$(VENV)/bin/python -m pip install --quiet --group bench

bench: bench-tools
	tools/track-benchmarks

clean:
	rm -rf $(VENV) build dist site
