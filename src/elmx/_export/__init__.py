"""Export to ONNX.

An estimator takes part through the method ``__elmx_export__()``. It returns the estimator's
stages in order, as objects of plain arrays, or None if it cannot be exported. The last stage of
a predictor gives a matrix with a column for each output, or each class's probability.
`model.CONVERTERS` has the function that writes each type of stage into a graph.
"""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import onnx


def to_onnx(model: Any) -> onnx.ModelProto:
    """Convert a fitted model to an ONNX graph of standard operators. This needs the ``onnx`` extra.

    Parameters
    ----------
    model : estimator
        A fitted AutoELM, ELM, RVFL, LEA or QEC estimator. All but AutoELM may follow elmx's
        transformers in a `Pipeline`.

    Returns
    -------
    onnx.ModelProto
        Its input is ``X``, float64 of shape (n_rows, n_features). A model that was fitted on a
        frame has instead an input of shape (n_rows,) for each column that it uses, under the
        column's name: float64 with NaN for a blank and dates as days since 1970, or string with
        "" for a blank. Its outputs are ``prediction`` and, for classes, ``probabilities``.

    Raises
    ------
    TypeError
        For a kind of model that cannot be exported.
    ValueError
        For a column or a class label that a graph cannot hold, such as text read as words.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> import elmx
    >>> graph = elmx.to_onnx(elmx.ELMClassifier().fit(*load_iris(return_X_y=True))).graph
    >>> [value.name for value in (*graph.input, *graph.output)]
    ['X', 'prediction', 'probabilities']
    """
    if find_spec("onnx") is None:
        raise ModuleNotFoundError(
            "elmx.to_onnx needs onnx. Install elmx with its 'onnx' extra.", name="onnx"
        )
    from elmx._export.model import convert_model

    return convert_model(model)
