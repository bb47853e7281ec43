from elmx._typing import Float32Array, Matrix

N_FITS: int

class SparseFits:
    def __init__(self, hidden: Matrix) -> None: ...
    def outputs(self, coef: Float32Array) -> Float32Array: ...
    def totals(self, factors: Float32Array, values: Float32Array | None = ...) -> Float32Array: ...
    def solve(
        self,
        hessians: Float32Array,
        rhs: Float32Array,
        preconditioner: Float32Array,
        alpha: float,
        n_steps: int,
        tol: float,
    ) -> Float32Array: ...
