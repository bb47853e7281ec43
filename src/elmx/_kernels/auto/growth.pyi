from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array

N_PARENTS: int
N_BINS: int

def best_ramps(
    parents: RampNodes,
    inputs: Float32Array,
    n_bins: Int32Array,
    gradients: Float32Array,
    hessians: Float32Array,
    columns: Int32Array,
    spans: Floats,
    alpha: float,
    margin: float,
    column_signs: Int32Array,
) -> Float32Array: ...
def forward_select(gram: Floats, correlations: Floats, n_wanted: int) -> Indices: ...
