from elmx._kernels.inputs import Layers, Rows

class Tile:
    def __init__(
        self,
        rows: Rows,
        layers: Layers | None,
        intercept: bool = ...,
        single: bool = ...,
        line_bytes: int = ...,
    ) -> None: ...
