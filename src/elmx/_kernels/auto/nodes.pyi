from elmx._kernels.auto.inputs import Nodes
from elmx._typing import Float32Array, Floats

KINDS: dict[str, int]

def hidden(nodes: Nodes, inputs: Float32Array) -> Float32Array: ...
def outputs(nodes: Nodes, inputs: Float32Array, coef: Floats) -> Floats: ...
def add_outputs(
    nodes: Nodes, inputs: Float32Array, coef: Float32Array, totals_out: Float32Array
) -> None: ...
def newton_sums(
    nodes: Nodes,
    inputs: Float32Array,
    gradients: Float32Array,
    hessians: Float32Array,
) -> tuple[Floats, Floats]: ...
