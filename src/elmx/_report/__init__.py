"""One HTML page on a fitted AutoELM. Its libraries are imported only when it is asked for."""

from __future__ import annotations

import html
import os
from dataclasses import dataclass, field
from typing import Any

from sklearn.utils.validation import check_is_fitted

from elmx._utils.files import write_atomically
from elmx.estimators.auto.fitted import FittedAutoELM


@dataclass(frozen=True)
class Report:
    """The result of `elmx.report`. It shows itself in a notebook.

    Attributes
    ----------
    html : str
        The whole page.
    """

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to this file."""
        write_atomically(path, self.html.encode())

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles apart from the notebook's.
        style = "width: 100%; height: 50em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def report(model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None) -> Report:
    """A page for whoever reviews a model. It needs the ``plot`` extra, and loads nothing.

    It has the scores beside a baseline, the importances and effects, how each column was read, and
    the warnings. X adds each column's drift. y adds the scores on those rows, their calibration or
    residuals, and the segments on which the model does worst.

    Parameters
    ----------
    model : fitted AutoELMRegressor or AutoELMClassifier
    X : data frame, array-like, list of dicts or sparse matrix, optional
        Rows that the model was not fitted on.
    y : array-like, optional
        Their targets.
    sample_weight : array-like of shape (n_rows,), optional
        What each counts for in the scores and the segments.

    Returns
    -------
    elmx.Report

    Examples
    --------
    >>> import elmx
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(400, random_state=0)
    >>> model = elmx.AutoELMRegressor(effort="fast").fit(X[:300], y[:300])
    >>> "Scores" in elmx.report(model, X[300:], y[300:]).html
    True
    """
    if not isinstance(model, FittedAutoELM):
        raise TypeError(f"A report needs an AutoELM; got a {type(model).__name__}.")
    check_is_fitted(model)
    if (X is None and y is not None) or (y is None and sample_weight is not None):
        raise ValueError("For a report, y needs its rows X, and sample_weight needs y.")
    try:
        from elmx._report.page import render
    except ImportError as error:
        raise ModuleNotFoundError(
            "elmx.report needs matplotlib and Jinja2. Install elmx with its 'plot' extra.",
            name="jinja2" if error.name == "jinja2" else "matplotlib",
        ) from error
    return Report(render(model, X, y, sample_weight))
