from elmx._kernels.auto.inputs import Nodes
from elmx._typing import Float32Array, Floats

def hidden(nodes: Nodes, inputs: Float32Array) -> Float32Array: ...
def outputs(nodes: Nodes, inputs: Float32Array, coef: Floats) -> Floats: ...
def add_gram(
    nodes: Nodes,
    inputs: Float32Array,
    shifts: Float32Array,
    weights: Floats,
    targets: Floats,
    sums_out: Floats,
    known: int = ...,
) -> None: ...
