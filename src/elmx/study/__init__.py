"""Compare methods over paired, seeded splits, and reproduce the two papers.

This needs pandas and matplotlib: install the ``study`` extra.
"""

from importlib.util import find_spec as _find_spec

if not (_find_spec("pandas") and _find_spec("matplotlib")):
    raise ImportError(
        "elmx.study needs pandas and matplotlib. Install elmx with its 'study' extra."
    )

from elmx.study._data import Dataset, Split
from elmx.study._reproduce import reproduce
from elmx.study._results import Results
from elmx.study._runner import compare

__all__ = ["Dataset", "Results", "Split", "compare", "reproduce"]
