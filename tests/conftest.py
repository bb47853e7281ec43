import os
import signal
import sys

import numpy as np
import pytest

from benchmarks.tables import DATA_DIR
from elmx._kernels import simd

# onnxruntime reads this when it is imported. Its telemetry is on by default.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(params=simd.INSTRUCTION_SETS)
def instruction_set(request):
    """Runs a test once on each instruction set that this processor has."""
    before = simd.instruction_set()
    simd.use_instruction_set(request.param)
    yield request.param
    simd.use_instruction_set(before)


@pytest.fixture
def ctrl_c_interrupts():
    """A process started in the background inherits an ignored SIGINT."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_dir():
    if not DATA_DIR.is_dir():
        reason = f"the public tables are not in {DATA_DIR}; set ELMX_DATA to their folder"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return DATA_DIR
