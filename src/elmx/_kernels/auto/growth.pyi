from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array

N_PARENTS: int
N_BINS: int
RAMP_DEPTH: int

class RampSearch:
    def __init__(self, n_bins: Int32Array, signs: Int32Array) -> None: ...
    def best_ramps(
        self,
        parents: RampNodes,
        inputs: Float32Array,
        gradients: Float32Array,
        hessians: Float32Array,
        columns: Int32Array,
        spans: Floats,
        alpha: float,
        margin: float,
    ) -> Float32Array: ...

def forward_select(gram: Floats, correlations: Floats, n_wanted: int) -> Indices: ...
