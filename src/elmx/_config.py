"""What this installation runs on."""

from __future__ import annotations

import os
from importlib.metadata import version

from threadpoolctl import threadpool_info

from elmx._kernels import simd
from elmx._utils.parallel import thread_count

_BLAS_DETAILS = ("internal_api", "version", "architecture", "threading_layer")

if forced := os.environ.get("ELMX_INSTRUCTION_SET"):
    simd.use_instruction_set(forced)


def show_config() -> None:
    """Print the versions, the instruction set, the BLAS libraries and the thread count.

    Examples
    --------
    >>> import elmx
    >>> elmx.show_config()
    elmx: ...
    threads: ...
    """
    for package in ("elmx", "numpy", "scipy", "scikit-learn"):
        print(f"{package}: {version(package)}")
    available = ", ".join(simd.INSTRUCTION_SETS)
    print(f"instruction set: {simd.instruction_set()} (available: {available})")
    for library in threadpool_info():
        if library["user_api"] == "blas":
            details = (library.get(key) for key in _BLAS_DETAILS)
            print("BLAS:", *filter(None, details))
    print(f"threads: {thread_count(None)}")
