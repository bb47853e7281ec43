from elmx._typing import Float32Array, Floats, Indices

N_BINS: int
N_LANES: int

def bin_sums(numbers: Floats, formulas: Indices, terms: Float32Array) -> Float32Array: ...
