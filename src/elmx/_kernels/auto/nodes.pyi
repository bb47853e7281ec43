from elmx._kernels.auto.inputs import Lines, Nodes
from elmx._kernels.inputs import Floats

def hidden(nodes: Nodes, inputs: Lines) -> Lines: ...
def outputs(nodes: Nodes, inputs: Lines, coef: Floats) -> Floats: ...
def add_gram(
    nodes: Nodes,
    inputs: Lines,
    shifts: Lines,
    weights: Floats,
    targets: Floats,
    sums_out: Floats,
    known: int = ...,
) -> None: ...
