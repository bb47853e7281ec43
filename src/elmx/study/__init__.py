"""Compare methods over paired, seeded splits, and reproduce the two papers.

This needs pandas and matplotlib: install the ``study`` extra.
"""

from importlib.util import find_spec as _find_spec

if _missing := [name for name in ("pandas", "matplotlib") if _find_spec(name) is None]:
    raise ModuleNotFoundError(
        f"elmx.study needs {_missing[0]}. Install elmx with its 'study' extra.", name=_missing[0]
    )

from elmx.study._data import Dataset, Split
from elmx.study._reproduce import reproduce
from elmx.study._results import Results
from elmx.study._runner import compare

__all__ = ["Dataset", "Results", "Split", "compare", "reproduce"]
