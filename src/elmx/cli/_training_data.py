"""What a model file holds of its training rows, for whoever must decide where it may go."""

from collections import Counter
from collections.abc import Iterator

from elmx._auto.model import AutoModel
from elmx.cli._messages import counted, listed
from elmx.cli._model import Model
from elmx.preprocessing._column_encoders import QuantityEncoder


def training_data(model: Model) -> Iterator[tuple[str, str]]:
    """Each kind of content, and what it is here."""
    estimator = model.final_step
    if hasattr(estimator, "_model"):
        yield from _of_auto(estimator._model, model.texts)
    else:
        yield "rows", "none; the weights, and each column's centre and spread, are summaries"
    yield from _of_encoder(model)
    if model.is_classifier:
        yield "class labels", counted(len(estimator.classes_), "label")


def _of_rows(held: Counter[str]) -> Iterator[tuple[str, str]]:
    if count := held["radial centres"]:
        yield "radial centres", f"the main columns of {counted(count, 'row')}, a little rounded"
    if count := held["background rows"]:
        rows = counted(count, "row")
        yield "explanation background", f"{rows}, with each column that the model reads"
    yield "quantiles", "up to 128 values that occurred in each column, its extremes included"


def _of_pools(held: Counter[str], size: int) -> Iterator[tuple[str, str]]:
    yield "rows", f"none; each point, category and word stands for {size} rows or more"
    if count := held["radial centres"]:
        yield "radial centres", f"the main columns of {counted(count, 'mean')} of near rows"
    if count := held["background rows"]:
        yield "explanation background", f"{counted(count, 'point')}, made of the columns' quantiles"
    yield "quantiles", "up to 128 for each column, each a common value or a mean of neighbours"


def _of_auto(model: AutoModel, texts: list[str]) -> Iterator[tuple[str, str]]:
    held = model.training_data()
    keeps_rows = model.fewest_rows == 1
    yield from _of_rows(held) if keeps_rows else _of_pools(held, model.fewest_rows)
    if texts:
        where = ", and the background's texts" if keeps_rows else ""
        yield (
            "hashed words",
            f"{held['hashed words']:,} words and pairs of {listed(texts)}{where}; "
            "a guessed word can be checked against them",
        )
    if held["category combinations"]:
        yield "category combinations", "a hash and a weight for those that occurred"
    if count := held["category weights"]:
        yield (
            "category weights",
            f"{count:,}, for categories, their combinations, and levels in time",
        )
    if count := held["box weights"]:
        yield (
            "box weights",
            f"{count:,}, each for a random box of the columns that holds a few rows",
        )
    if held["target encodings"]:
        yield "target encodings", "a smoothed mean target for each category, in columns of many"
    if count := held["residuals"]:
        what = "scaled errors, or their quantiles" if keeps_rows else "quantiles of the errors"
        yield "residuals", f"{count:,} {what}, for the intervals"


def _of_encoder(model: Model) -> Iterator[tuple[str, str]]:
    if categorical := model.categorical:
        count = sum(len(encoder.categories) for encoder in categorical.values())
        yield "category names", f"{count:,} in full, from {listed(categorical)}"
    if many := [name for name, each in categorical.items() if each.labels]:
        has_targets = any(categorical[name].statistics.shape[1] > 1 for name in many)
        held = "share of the rows" + " and its smoothed mean target" * has_targets
        yield "category statistics", f"each category's {held}, in {listed(many)}"
    if n_quantities := sum(isinstance(each, QuantityEncoder) for each in model.encoders.values()):
        yield (
            "medians",
            f"of {counted(n_quantities, 'column')}, and each one's rough size",
        )
