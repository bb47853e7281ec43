"""What `fit` stores beside a model, so that later commands read files the same way."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from elmx.cli._messages import UserError
from elmx.cli._reading.columns import Column
from elmx.cli._reading.options import COLUMN_TYPES

_KEY = "elmx_cli"
_VERSION = 1
_NOTATIONS_KEY = "habits"
_NOTATIONS = [("number", "point"), ("number", "comma"), ("date", "dmy"), ("date", "mdy")]


@dataclass(frozen=True)
class FitRecord:
    """A model saved from Python has only `columns`, which come from the estimator."""

    columns: list[Column]
    target: Column | None = None
    blank: list[str] = field(default_factory=list)
    not_blank: list[str] = field(default_factory=list)
    separator: str | None = None
    notations: dict[str, str] = field(default_factory=dict)
    n_rows: int | None = None
    held_out_error: float | None = None
    baseline_error: float | None = None
    # The columns that these flags named.
    weight: str | None = None
    groups: str | None = None
    time: str | None = None

    def to_metadata(self) -> dict[str, Any]:
        fields = asdict(self)
        fields[_NOTATIONS_KEY] = fields.pop("notations")
        return {_KEY: {"version": _VERSION, **fields}}

    @classmethod
    def from_metadata(cls, metadata: Any, path: str) -> Self | None:
        if not isinstance(metadata, dict) or _KEY not in metadata:
            return None
        try:
            fields = dict(metadata[_KEY])
            version = fields.pop("version")
            if isinstance(version, int) and version > _VERSION:
                raise UserError(f"{path} is from a newer elmx; upgrade elmx to use it")
            fields["notations"] = fields.pop(_NOTATIONS_KEY, {})
            fields["columns"] = list(map(_column, fields["columns"]))
            fields["target"] = _column(fields["target"])
            record = cls(**fields)
            if version == _VERSION and record._is_sound():
                return record
        except UserError:
            raise
        except (TypeError, ValueError, KeyError):
            pass
        raise UserError(f"{path} has a damaged description of its columns; fit it again")

    def _is_sound(self) -> bool:
        errors = (self.held_out_error, self.baseline_error)
        texts = (self.separator, self.weight, self.groups, self.time)
        return (
            all(_is_sound(column) for column in [*self.columns, self.target])
            and all(isinstance(words, list) for words in (self.blank, self.not_blank))
            and all(isinstance(word, str) for word in self.blank + self.not_blank)
            and all(isinstance(text, str | None) for text in texts)
            and isinstance(self.notations, dict)
            and all(pair in _NOTATIONS for pair in self.notations.items())
            and isinstance(self.n_rows, int)
            and (errors == (None, None) or all(isinstance(error, float) for error in errors))
        )


def _column(stored: Any) -> Column:
    """Keys that are no longer used are passed over."""
    known = Column.__dataclass_fields__
    return Column(**{key: value for key, value in dict(stored).items() if key in known})


def _is_sound(column: Column | None) -> bool:
    return (
        column is not None
        and isinstance(column.name, str)
        and column.type in COLUMN_TYPES
        and isinstance(column.unit, str)
        and isinstance(column.zone, str | None)
        and isinstance(column.largest, float | None)
    )
