from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array

class BlockSearch:
    merits: Floats
    def __init__(
        self, n_bins: Int32Array, signs: Int32Array, settings: Mapping[str, float], seed: int
    ) -> None: ...
    def restrict(self, owners: Indices, groups: NDArray[Any], most: int) -> None: ...
    def propose(
        self,
        ramps: RampNodes,
        strengths: Floats,
        extra: RampNodes,
        inputs: Float32Array,
        gradients: Float32Array,
        hessians: Float32Array,
        alpha: float,
        margin: float,
        n_rounds: int,
        n_wanted: int,
    ) -> RampNodes: ...
