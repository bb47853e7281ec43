from elmx._typing import Float32Array, Floats, Int32Array

N_LANES: int
MOST_CROSSED: int

def cell_sums(
    cells: Int32Array, n_cells: int, factors: Float32Array, values: Float32Array
) -> Floats: ...
def add_cells(
    cells: Int32Array, factors: Float32Array, weights: Float32Array, totals_out: Float32Array
) -> None: ...
def forecast_sums(
    inputs: Float32Array,
    sizes: Int32Array,
    crosses: Int32Array,
    terms: Float32Array,
    priors: Float32Array,
) -> Floats: ...
