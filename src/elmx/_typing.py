"""Names for the kinds of array. Each function's docstring gives the shapes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Float32Array: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.intp]
Int32Array: TypeAlias = NDArray[np.int32]
Matrix: TypeAlias = Any
"""A 2-D float32 or float64 array with any strides, or a canonical SciPy CSR matrix."""
