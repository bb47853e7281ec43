"""What the LEA-EELM paper leaves for future work, on its whole benchmark."""

from __future__ import annotations

from typing import Any

import numpy as np

from elmx._typing import Floats, Indices
from elmx.selection import RULES
from elmx.study._data import Split
from elmx.study._protocol import Section, reselected

SEARCHES: dict[str, dict[str, str]] = {
    "published": {},
    "additive": {"moves": "additive"},
    "multimodal": {"search": "multimodal"},
}
_NORM_RULES = ("beta_norm", "f_norm")


def error_correlation(outputs: Floats, y: Any) -> float:
    """The mean correlation between two candidates' residuals, as a selection rule sees them."""
    targets = y if y.ndim == 2 else np.eye(outputs.shape[2])[y]
    correlations = np.corrcoef((outputs - targets).reshape(len(outputs), -1))
    return float(correlations[np.triu_indices(len(outputs), 1)].mean())


def searched_variant(split: Split, name: str, ensemble: Any) -> dict[str, Any]:
    """One search, with every rule applied to it, and how alike its shortlist errs."""
    model, shortlist = split.fit(ensemble), {}

    def look_at_shortlist(outputs: Floats, y: Any, n_members: int) -> Indices:
        shortlist["error_correlation"] = error_correlation(outputs, y)
        return np.arange(n_members)

    reselected(split, model, selection=look_at_shortlist)
    made = {f"{name}, {rule}": reselected(split, model, selection=rule) for rule in RULES}
    if name == "published":
        made |= {
            f"ridge, {rule}": reselected(split, model, selection=rule, alpha="loo")
            for rule in _NORM_RULES
        }
    return made | {name: shortlist}


def _beside_published(name: str) -> tuple[str, ...]:
    return ("published, beta_norm", *(f"{name}, {rule}" for rule in RULES))


FUTURE_SECTIONS = (
    Section(
        "Future work: additive moves",
        "The whole benchmark with the original algorithm's sign, beside the published search.",
        "future_work",
        reference="published, beta_norm",
        methods=_beside_published("additive"),
    ),
    Section(
        "Future work: multimodal search",
        "The paper names this search but gives no formulas, so its niches are ours.",
        "future_work",
        reference="published, beta_norm",
        methods=_beside_published("multimodal"),
    ),
    Section(
        "Future work: correlation in the shortlist",
        "The mean correlation between the validation residuals of two shortlisted candidates.",
        "future_work",
        reference="published",
        methods=tuple(SEARCHES),
    ),
    Section(
        "Future work: f_norm with ridge",
        "The published search's shortlist, refitted with the ridge penalty that leave-one-out "
        "chooses for each candidate. The rules take their norms with those weights.",
        "future_work",
        reference="published, f_norm",
        methods=tuple(f"{name}, {rule}" for name in ("published", "ridge") for rule in _NORM_RULES),
    ),
)
