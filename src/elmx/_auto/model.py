"""`AutoModel`: everything that a fit learned, and everything that one can ask of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.ensemble import Ensemble
from elmx._auto.explain.background import Background
from elmx._auto.explain.values import shapley_values
from elmx._auto.intervals import Intervals
from elmx._auto.losses import Loss
from elmx._auto.review.profiles import Profiles
from elmx._auto.review.scores import Score
from elmx._auto.review.segments import Segments, column_segments, stability_indices
from elmx._auto.review.watch import Watch
from elmx._typing import Floats, Indices
from elmx._utils.fitted_state import DropsCaches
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
class AutoModel(DropsCaches):
    """Targets and predictions have shape (outputs, rows), in the targets' own units.

    `sources` says which of the user's columns the model reads, and in what form. `intervals` is
    None for classes. `background` has the rows that explanations compare with, if the model holds
    any. `importances` has an entry for each of the user's columns, and `unchecked` the positions
    of those whose values will all be new. `records` and `notes` are for the summary.

    `scores` are the held-out rows'. Of two classes, the second is predicted where its probability
    is above `threshold`. `in_runs`, if known, has the columns that a batch may hold constant.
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
    scores: tuple[Score, ...] = ()
    threshold: float = 0.5
    is_additive: bool = False
    in_runs: tuple[int, ...] | None = None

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

    def labels(self, predictions: Floats) -> Indices:
        """The numbers of the predicted classes."""
        return self.loss.labels(predictions, self.threshold)

    def _ends_predictor(self, levels: Floats, residuals: Floats) -> Callable[[Columns], Floats]:
        ensemble, intervals = self.ensemble, self.intervals
        assert intervals is not None

        def ends(columns: Columns) -> Floats:
            binned = ensemble.binned(columns)
            predictions = ensemble.from_scores(ensemble.scores(binned))
            return intervals.bounds(predictions, binned[0], levels, residuals)

        return ends

    def interval_predictor(self, coverage: float) -> Callable[[Columns], Floats]:
        """A function that gives bounds of shape (rows, outputs, 2). A bad coverage fails here."""
        assert self.intervals is not None
        # The upper end never drops to the floor, so that it holds the prediction.
        levels = np.array([(1 - coverage) / 2, np.inf])
        return self._ends_predictor(levels, self.intervals.ends(coverage))

    def quantile_predictor(self, levels: Floats) -> Callable[[Columns], Floats]:
        """A function that gives quantiles of shape (rows, outputs, levels)."""
        assert self.intervals is not None
        return self._ends_predictor(levels, self.intervals.quantiles(levels))

    def _own_background(self, remedy: str = "Fit it again") -> Background:
        if self.background is None:
            raise ValueError(f"This model holds no rows to compare with. {remedy}.")
        return self.background

    def explain(
        self, rows: Columns, background: Columns | None, workers: Workers
    ) -> tuple[Floats, Floats]:
        """Shapley values of shape (rows, columns, outputs), and the background's mean outputs."""
        if background is None:
            remedy = "Pass some of its training rows as background, or fit it again"
            reference = self._own_background(remedy)
        else:
            reference = Background.of_rows(background)
        return shapley_values(self.ensemble, self.sources, rows, reference, self.n_columns, workers)

    def profiles(self) -> Profiles:
        return Profiles(self.ensemble, self.sources, self._own_background(), self.is_additive)

    def segments(self) -> list[Segments]:
        return column_segments(self._own_background(), self.sources)

    def drift(self, columns: Columns) -> dict[int, float]:
        return stability_indices(columns, self._own_background(), self.sources)

    @cached_property
    def watch(self) -> Watch | None:
        if self.background is None:
            return None
        return Watch(self.ensemble.folds[0], self.background, self.sources)

    def error(self, y: Floats, predictions: Floats, weights: Floats) -> float:
        """A regression's error, in the measure of `estimated_error`."""
        ensemble, used = self.ensemble, weights > 0
        scores = self.loss.link.scores(ensemble.standardised(predictions[:, used]))
        return ensemble.error(ensemble.standardised(y[:, used]), scores, weights[used])

    def constant_error(self, y: Floats, weights: Floats | None) -> float:
        """The error of the best constant for these targets."""
        weights = np.ones(y.shape[1]) if weights is None else weights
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
