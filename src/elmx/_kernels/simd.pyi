from elmx._kernels.inputs import Activation
from elmx._typing import Floats

KINDS: dict[str, int]
RADIAL: frozenset[str]
INSTRUCTION_SETS: tuple[str, ...]

def instruction_set() -> str: ...
def use_instruction_set(name: str) -> None: ...
def activate(activation: Activation, lines: Floats, biases: Floats) -> None: ...
