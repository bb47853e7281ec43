"""Models as single files of JSON and plain arrays. Loading never runs code from the file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from elmx.persistence import _container
from elmx.persistence._container import ModelFileError
from elmx.persistence._fields import Reader
from elmx.persistence._migrations import migrate
from elmx.persistence._models import MODEL

__all__ = ["ModelFileError", "load", "load_metadata", "save"]


def save(
    model: Any, path: str | os.PathLike[str], *, metadata: Mapping[str, Any] | None = None
) -> None:
    """Write a fitted model to one file. If that fails, an older file there stays whole.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of elmx, or a scikit-learn `Pipeline` of them.
    path : str or path
    metadata : dict, optional
        Notes of your own, as JSON can hold them. `load_metadata` returns them.

    Examples
    --------
    >>> import elmx
    >>> model = elmx.ELMRegressor().fit([[0], [1], [2]], [0, 1, 4])
    >>> elmx.save(model, "model.elmx")
    """
    data = bytearray()
    header = {
        "elmx": version("elmx"),
        "metadata": dict(metadata or {}),
        "model": MODEL.write(model, data),
    }
    # Never write what could not be read back.
    MODEL.read(header["model"], Reader(data))
    _container.write(path, header, data)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        Fitted, and of the type that was saved.

    Raises
    ------
    ModelFileError
        For a file that is damaged, foreign, too large or too new.

    Examples
    --------
    >>> import elmx
    >>> model = elmx.ELMRegressor().fit([[0], [1], [2]], [0, 1, 4])
    >>> elmx.save(model, "model.elmx")
    >>> elmx.load("model.elmx")
    ELMRegressor()
    """
    header, data = _container.read(path)
    try:
        migrate(header.get("model"), data, header["format"])
        return MODEL.read(header.get("model"), Reader(data))
    except (ModelFileError, RecursionError) as error:
        raise ModelFileError(f"{path} does not hold a valid model: {error}") from None


def load_metadata(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The `metadata` that was saved with a model.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    dict

    Examples
    --------
    >>> import elmx
    >>> model = elmx.ELMRegressor().fit([[0], [1], [2]], [0, 1, 4])
    >>> elmx.save(model, "model.elmx", metadata={"rows": 3})
    >>> elmx.load_metadata("model.elmx")
    {'rows': 3}
    """
    return _container.read(path)[0]["metadata"]
