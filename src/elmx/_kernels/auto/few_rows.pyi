from elmx._kernels.auto.inputs import Nodes
from elmx._typing import Float32Array, Floats

def outputs(nodes: Nodes, inputs: Float32Array, coef: Floats) -> Floats: ...
