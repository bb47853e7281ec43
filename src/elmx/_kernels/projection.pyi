from elmx._typing import Floats

def solve(
    gaps: Floats, projections: Floats, acceleration: float, tol: float, start: float
) -> tuple[Floats, float, int]: ...
