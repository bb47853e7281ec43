from elmx._typing import Float32Array

def log_loss(
    y: Float32Array,
    scores: Float32Array,
    weights: Float32Array,
    start: int,
    stop: int,
    gradients_out: Float32Array,
    hessians_out: Float32Array | None,
) -> None: ...
def draw_rows(
    inputs: Float32Array,
    gradients: Float32Array,
    hessians: Float32Array,
    start: int,
    stop: int,
    count: int,
    balance: float,
    offset: float,
) -> tuple[Float32Array, Float32Array, Float32Array]: ...
