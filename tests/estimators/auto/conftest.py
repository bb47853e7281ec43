import math
from dataclasses import replace

import pytest

from elmx._auto.efforts import EFFORTS


@pytest.fixture
def two_folds(monkeypatch):
    """The default effort with every kind of member, at a third of its time on a short table."""
    monkeypatch.setitem(
        EFFORTS, "balanced", replace(EFFORTS["balanced"], folds_below=((math.inf, 2),))
    )
