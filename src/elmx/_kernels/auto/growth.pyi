import numpy as np
from numpy.typing import NDArray

from elmx._typing import Float32Array, Floats, Indices, Int32Array

def best_ramps(
    bins: NDArray[np.uint8],
    n_bins: Int32Array,
    parents: Float32Array,
    gradients: Float32Array,
    parent_outputs: Int32Array,
    weights: Float32Array,
    choices: Int32Array,
    spans: Floats,
    alpha: float,
    margins: Floats,
) -> tuple[Int32Array, Float32Array, Float32Array]: ...
def forward_select(gram: Floats, correlations: Floats, n_wanted: int) -> Indices: ...
