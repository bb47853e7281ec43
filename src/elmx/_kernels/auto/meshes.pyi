import numpy as np
from numpy.typing import NDArray

from elmx._typing import Float32Array, Int32Array

MOST_CUTS: int
N_LANES: int

def sides(
    inputs: Float32Array, features: Int32Array, thresholds: Float32Array
) -> NDArray[np.int64]: ...
def ridge_step(
    nodes: Int32Array,
    n_nodes: int,
    weights: Float32Array,
    residuals_out: Float32Array,
    alpha: float,
    fewest_rows: int,
) -> Float32Array: ...
