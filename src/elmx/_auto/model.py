"""`AutoModel`: everything that a fit learned, and everything that one can ask of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.ensemble import Ensemble
from elmx._auto.explain.background import Background
from elmx._auto.explain.values import shapley_values
from elmx._auto.intervals import Intervals
from elmx._auto.losses import Loss
from elmx._typing import Floats
from elmx._utils.parallel import Workers
from elmx.preprocessing._column_encoders import EncodedColumns


@dataclass(frozen=True)
class CandidateRecord:
    """`share` is the candidate's weight in the blend, and `error` its own on the held-out rows."""

    description: str
    n_layers: int
    n_nodes: int
    share: float
    error: float


@dataclass(frozen=True)
class AutoModel:
    """Targets and predictions have shape (outputs, rows), in the targets' own units.

    `sources` says which of the user's columns the model reads, and in what form. `intervals` is
    None for classes. `background` has the rows that explanations compare with, if the model holds
    any. `importances` has an entry for each of the user's columns, and `unchecked` the positions
    of those whose values will all be new. `records` and `notes` are for the summary.
    """

    sources: ColumnSources
    ensemble: Ensemble
    intervals: Intervals | None
    background: Background | None
    importances: Floats
    estimated_error: float
    baseline_error: float | None
    records: tuple[CandidateRecord, ...]
    unchecked: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def loss(self) -> Loss:
        return self.ensemble.loss

    @property
    def n_columns(self) -> int:
        return len(self.importances)

    @property
    def fewest_rows(self) -> int:
        """Those behind any point that it stores."""
        return 1 if self.background is None else self.background.fewest_rows

    def predict(self, columns: Columns) -> Floats:
        """For classes, the probabilities. Of two classes, only the second's."""
        return self.ensemble.predict(columns)

    def interval_predictor(self, coverage: float) -> Callable[[Columns], Floats]:
        """A function that gives bounds of shape (rows, outputs, 2). A bad coverage fails here."""
        ensemble, intervals = self.ensemble, self.intervals
        assert intervals is not None
        quantiles = intervals.quantiles(coverage)

        def bounds(columns: Columns) -> Floats:
            binned = ensemble.binned(columns)
            predictions = ensemble.from_scores(ensemble.scores(binned))
            return intervals.bounds(predictions, binned[0], quantiles)

        return bounds

    def explain(
        self, rows: Columns, background: Columns | None, workers: Workers
    ) -> tuple[Floats, Floats]:
        """Shapley values of shape (rows, columns, outputs), and the background's mean outputs."""
        reference = self.background if background is None else Background.of_rows(background)
        if reference is None:
            raise ValueError(
                "This model holds no rows to compare with. "
                "Pass some of its training rows as background, or fit it again."
            )
        return shapley_values(self.ensemble, self.sources, rows, reference, self.n_columns, workers)

    def error(self, y: Floats, predictions: Floats, weights: Floats) -> float:
        """A regression's error, in the measure of `estimated_error`."""
        ensemble, used = self.ensemble, weights > 0
        scores = self.loss.link.scores(ensemble.standardised(predictions[:, used]))
        return ensemble.error(ensemble.standardised(y[:, used]), scores, weights[used])

    def constant_error(self, y: Floats, weights: Floats) -> float:
        """The error of the best constant for these targets."""
        used = weights > 0
        y, weights = self.ensemble.standardised(y[:, used]), weights[used]
        scores = np.broadcast_to(self.loss.baseline(y, weights)[:, None], y.shape)
        return self.ensemble.error(y, scores, weights)

    def texts_read(self) -> set[int]:
        """The positions of the user's columns whose words the predictions depend on."""
        texts = {text for fold in self.ensemble.folds for text in fold.texts_read()}
        return {int(self.sources.words[text]) for text in texts}

    def training_data(self) -> Counter[str]:
        """What the model holds of its training table: how many of each kind of thing."""
        held: Counter[str] = Counter()
        for fold in self.ensemble.folds:
            # The folds hold the same rows and words, so the largest count stands for all.
            for member in fold.members:
                held |= Counter(member.training_data())
            for block in fold.features.blocks:
                held |= Counter(block.training_data())
        if self.background is not None:
            held["background rows"] = len(self.background)
        if self.intervals is not None:
            held["residuals"] = len(self.intervals.residuals)
        return held


@dataclass(frozen=True)
class TableModel:
    """A model with the table that it reads, as export takes it. A sparse matrix has no `table`."""

    model: AutoModel
    table: EncodedColumns | None
