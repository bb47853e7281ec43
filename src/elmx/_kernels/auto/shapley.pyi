from elmx._kernels.auto.inputs import PaddedParts, RampNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array

MOST_RAMPS: int
PADDING: int

def ramp_values(
    nodes: RampNodes,
    coef: Floats,
    owners: Int32Array,
    rows: Float32Array,
    background: Float32Array,
    shares: Floats,
    n_players: int,
) -> Floats: ...
def ramp_changes(
    nodes: RampNodes,
    coef: Floats,
    owners: Int32Array,
    rows: Float32Array,
    background: Float32Array,
    donors: Indices,
    ranks: Int32Array,
) -> Floats: ...
def radial_outputs(
    parts: PaddedParts,
    bounds: Int32Array,
    rows: Float32Array,
    background: Float32Array,
    donors: Indices,
    orders: Int32Array,
) -> Floats: ...
