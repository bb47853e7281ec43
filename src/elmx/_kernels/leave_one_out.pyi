from elmx._kernels.inputs import Layers, Rows
from elmx._typing import Floats

def loo_errors(
    rows: Rows,
    layers: Layers | None,
    directions: Floats,
    filters: Floats,
    projections: Floats,
    counts: bool = ...,
    predictions_out: Floats | None = ...,
) -> Floats: ...
