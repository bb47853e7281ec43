"""What an estimator has learned: keeping it whole, and handing it to `elmx.save`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar


class DropsCaches:
    """Leaves its cached properties out of a pickle. They are made again when next wanted."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


class _Rollback:
    """A class, since a stream enters one for each row, and `contextmanager` is slower."""

    def __init__(self, model: object) -> None:
        self.model, self.before = model, vars(model).copy()

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is not None:
            self.model.__dict__ = self.before


class FittedState:
    """The protocol for saving.

    The state is the public fitted attributes, and the private ones in `_saved_as`, which maps
    the name in a file to the attribute. A class lists only its own, and inherits the rest. To
    rename an attribute, change the value there and keep the key.
    """

    _saved_as: ClassVar[Mapping[str, str]] = {}

    def _saved_attributes(self) -> dict[str, str]:
        own = (vars(cls).get("_saved_as", {}) for cls in reversed(type(self).__mro__))
        return {name: attribute for names in own for name, attribute in names.items()}

    def __elmx_state__(self) -> dict[str, Any]:
        """The fitted state, by the names in a file."""
        state = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return state | {name: vars(self).get(own) for name, own in self._saved_attributes().items()}

    def __elmx_restore__(self, state: Mapping[str, Any]) -> None:
        """Take on a state that has been read and checked."""
        attributes = self._saved_attributes()
        vars(self).update({attributes.get(name, name): value for name, value in state.items()})

    def _all_or_nothing(self) -> _Rollback:
        """A fit that fails or is interrupted leaves the estimator as it was."""
        return _Rollback(self)
