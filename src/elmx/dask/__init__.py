"""Fit and predict on Dask arrays and frames. This needs the ``dask`` extra.

The work runs on the current `dask.distributed.Client`, or on local threads without one.
"""

from importlib.util import find_spec as _find_spec

if _find_spec("dask") is None:
    raise ImportError("elmx.dask needs Dask. Install elmx with its 'dask' extra.")

from elmx.dask._fit import fit
from elmx.dask._predict import predict

__all__ = ["fit", "predict"]
