"""A saved model, with the columns that it needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

import elmx
from elmx._auto.model import AutoModel
from elmx._utils.scores import SCORE_NAMES
from elmx.cli._messages import UserError
from elmx.cli._reading.columns import TYPES, Column
from elmx.cli._record import FitRecord
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._cells.reading import CellFormat
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    ColumnEncoder,
    QuantityEncoder,
)
from elmx.preprocessing._typed_columns import optional_keys


@dataclass(frozen=True)
class Model:
    estimator: Any
    record: FitRecord

    @property
    def final_step(self) -> Any:
        return _steps(self.estimator)[-1]

    @property
    def name(self) -> str:
        return type(self.final_step).__name__

    @property
    def is_classifier(self) -> bool:
        return bool(is_classifier(self.estimator))

    @property
    def n_outputs(self) -> int:
        return getattr(self.final_step, "n_outputs_", 1)

    @property
    def has_names(self) -> bool:
        return hasattr(self.estimator, "feature_names_in_")

    @property
    def wanted_names(self) -> list[str]:
        return [column.name for column in self.record.columns] if self.has_names else []

    @property
    def takes_blanks(self) -> bool:
        return _encoder(self.estimator) is not None

    @property
    def encoders(self) -> dict[str, ColumnEncoder]:
        return _column_encoders(self.estimator)

    @property
    def texts(self) -> list[str]:
        """The columns that AutoELM reads as words."""
        auto, names = self.auto_model, list(_kinds(self.estimator))
        return [names[position] for position in auto.sources.words] if auto else []

    @property
    def unused(self) -> dict[str, str]:
        """The columns that the model ignores, each with the reason."""
        groups, texts = self.auto_model.unchecked if self.auto_model else (), self.texts
        return {
            name: "groups" if position in groups else kind
            for position, (name, kind) in enumerate(_kinds(self.estimator).items())
            if (kind in ("identifier", "empty") or position in groups) and name not in texts
        }

    @property
    def categorical(self) -> dict[str, CategoricalEncoder]:
        pairs = _column_encoders(self.estimator).items()
        return {name: each for name, each in pairs if isinstance(each, CategoricalEncoder)}

    @property
    def error_name(self) -> str:
        """What the held-out score measures."""
        usual = SCORE_NAMES["error_rate" if self.is_classifier else "rmse"]
        return getattr(self.final_step, "error_name_", usual)

    @property
    def has_own_loss(self) -> bool:
        return self.error_name not in (SCORE_NAMES["error_rate"], SCORE_NAMES["rmse"])

    def inputs_of_final_step(self, X: Any) -> Any:
        for step in _steps(self.estimator)[:-1]:
            X = step.transform(X)
        return X

    @property
    def auto_model(self) -> AutoModel | None:
        """What AutoELM learned, if it is the step that reads the table."""
        return getattr(_steps(self.estimator)[0], "_model", None)

    @property
    def target(self) -> Column:
        """A model saved from Python has no name for it."""
        kind = self.estimator.classes_.dtype.kind if self.is_classifier else "f"
        type = "boolean" if kind == "b" else "number" if kind in "iuf" else "category"
        return self.record.target or Column("", type, None)

    @property
    def closed_categories(self) -> list[str]:
        """The columns in which a new category is news. Free text is always new."""
        texts = self.texts
        return [n for n, each in self.categorical.items() if not (each.is_open or n in texts)]

    @property
    def optional_names(self) -> frozenset[str]:
        """The keys that a record may leave out."""
        encoder = _encoder(self.estimator)
        return optional_keys(encoder) if encoder else frozenset()

    def formats(self, columns: Iterable[Column], separator: str | None) -> dict[str, CellFormat]:
        """How training wrote these columns, as far as that holds for a file with this separator."""
        encoders, formats = self.encoders, {}
        # Another separator means another program wrote this file, perhaps in another country.
        notations = self.record.notations if separator == self.record.separator else {}
        for column in columns:
            format = getattr(encoders.get(column.name), "format", CellFormat())
            if self.record.target is not None:
                # The flags say which words are blanks.
                words = tuple(set(format.blank_words).difference(self.record.blank))
                format = replace(format, notation=notations.get(column.type, ""), blank_words=words)
            formats[column.name] = replace(
                format, unit=column.unit, zone=column.zone, largest=column.largest
            )
        return formats

    def pass_on_formats(self, formats: Mapping[str, CellFormat]) -> None:
        """The encoder saw only values. Tell it how they were written, for later batches."""
        if (encoder := _encoder(self.estimator)) is None:
            return
        encoders = _column_encoders(self.estimator)
        for name, own in encoders.items():
            if isinstance(own, QuantityEncoder):
                words = (*formats[name].blank_words, *map(str.strip, self.record.blank))
                encoders[name] = replace(own, format=replace(formats[name], blank_words=words))
        encoder._set_columns(list(encoders), list(encoders.values()))


def load_model(path: str) -> Model:
    estimator = elmx.load(path)
    if not hasattr(estimator, "predict") or not hasattr(_steps(estimator)[-1], "n_features_in_"):
        raise UserError(f"{path} holds a {type(estimator).__name__} that cannot predict")
    columns = _own_columns(estimator)
    record = FitRecord.from_metadata(elmx.load_metadata(path), path) or FitRecord(columns)
    if [column.name for column in record.columns] != [column.name for column in columns]:
        raise UserError(f"{path} describes other columns than its model has; fit it again")
    return Model(estimator, record)


def _steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [inner for _, step in estimator.steps for inner in _steps(step)]


def _encoder(estimator: Any) -> TableEncoder | None:
    first = _steps(estimator)[0]
    return first if isinstance(first, TableEncoder) else getattr(first, "encoder_", None)


def _kinds(estimator: Any) -> dict[str, str]:
    encoder = _encoder(estimator)
    return encoder.column_kinds_ if encoder else {}


def _column_encoders(estimator: Any) -> dict[str, ColumnEncoder]:
    encoder = _encoder(estimator)
    return dict(zip(encoder._names, encoder._codes, strict=True)) if encoder else {}


def _own_columns(estimator: Any) -> list[Column]:
    if encoders := _column_encoders(estimator):
        return [
            Column(name, TYPES[each.kind], each.format.unit, each.format.zone, each.format.largest)
            if isinstance(each, QuantityEncoder)
            else Column(name, "category")
            for name, each in encoders.items()
        ]
    numbered = [f"x{position}" for position in range(estimator.n_features_in_)]
    names = getattr(estimator, "feature_names_in_", numbered)
    return [Column(str(name), "number") for name in names]
