import numpy as np
from numpy.typing import NDArray

from elmx._kernels.auto.inputs import Integers, Lines
from elmx._kernels.inputs import Floats, Indices

def best_ramps(
    bins: NDArray[np.uint8],
    n_bins: Integers,
    parents: Lines,
    gradients: Lines,
    parent_outputs: Integers,
    weights: Lines,
    choices: Integers,
    spans: Floats,
    alpha: float,
    margins: Floats,
) -> tuple[Integers, Lines, Lines]: ...
def forward_select(gram: Floats, correlations: Floats, n_wanted: int) -> Indices: ...
