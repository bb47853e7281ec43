"""LEA-EELM: search a pool of hidden layers, then choose an ensemble from the fittest."""

from __future__ import annotations

import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from elmx._data.row_source import RowSource
from elmx._data.scaling import scaled_table
from elmx._data.splits import by_class, hold_out
from elmx._kernels.inputs import Layers
from elmx._layers.fitness import Scorer
from elmx._layers.hidden import used_rows, weight_scales
from elmx._layers.network import Network
from elmx._members import choose_members
from elmx._solvers.ridge import require_layers
from elmx._typing import Floats
from elmx._utils.parallel import Workers
from elmx._utils.validation import check_count, check_number, check_option, make_rng
from elmx.estimators._base import RandomLayerEstimator, parameters
from elmx.estimators._mixins import Classifier, Regressor
from elmx.search._driver import minimize, resolve_search
from elmx.search._generators import Search
from elmx.selection import RULES

_PROBE_ALPHAS = (0.0, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0)


@parameters
class _LEAEnsemble(RandomLayerEstimator):
    """
    The defaults are the settings of the LEA-EELM paper.

    Parameters
    ----------
    n_hidden : int, default=50
        The number of nodes in each member.
    activation : str, default="faf"
    activation_params : dict, optional
        Both as in `ELMRegressor`.
    population_size : int, default=100
    n_iter : int, default=20
        The search fits ``population_size · (n_iter + 1)`` candidates.
    n_members : int, default=10
        The members are chosen from the ``2 · n_members`` fittest candidates.
    selection : str, default="beta_norm"
        "beta_norm", "greedy_validation", "greedy_complementary", "f_norm" or "f_complementary".
    aggregation : {"auto", "mean", "vote"}, default="auto"
        "auto" is the mean for a regressor and the majority vote for a classifier.
    search : {"lea", "random", "genetic"} or generator function, default="lea"
        See `elmx.search`.
    moves : {"subtractive", "additive"}, default="subtractive"
        The sign of LEA's moves.
    fitness : {"validation", "loo"}, default="validation"
        A candidate's RMSE on the validation rows, or by leave-one-out on the training rows.
        With "loo", no rows are held out.
    validation_fraction : float, default=0.25
        The share of rows held out, unless `fit` is given a validation set.
    alpha : float, "probe" or "loo", default=0.0
        The ridge penalty. "probe" chooses one for all candidates on one random layer, and
        "loo" chooses each candidate's own by leave-one-out.
    weight_scale : float or "auto", default=1.0
        A candidate is a point in [−1, 1]ⁿ times this.
    scaling : {"standard", "robust", "minmax", None}, default="standard"
    precision : {"mixed", "float64"}, default="mixed"
        "mixed" searches in float32 where the conditioning allows. The shortlist is always
        refitted and judged in float64.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        The number of threads; by default, all. The model does not depend on it.
    verbose : int, default=0
        If not 0, show a progress bar.

    Attributes
    ----------
    population_ : ndarray of shape (population_size, n_features + 1, n_hidden)
        The last population: each candidate's weights, then its biases as a last row.
    population_fitness_ : ndarray of shape (population_size,)
        RMSE, in units of the scaled target.
    history_ : dict
        The ``"best"`` and ``"mean"`` fitness, at the start and after each iteration.
    members_ : ndarray of shape (n_members,)
        The members' indices in the population, in the order chosen.
    member_fitness_, member_alphas_ : ndarray of shape (n_members,)
        Each member's fitness in float64, and its ridge penalty.
    alpha_ : float or None
        The penalty that all candidates share; None with ``alpha="loo"``.
    """

    activation: str = "faf"
    population_size: int = 100
    n_iter: int = 20
    n_members: int = 10
    selection: str = "beta_norm"
    aggregation: str = "auto"
    search: str | Search = "lea"
    moves: str = "subtractive"
    fitness: str = "validation"
    validation_fraction: float = 0.25
    alpha: float | str = 0.0
    precision: str = "mixed"

    _aggregations: ClassVar[tuple[str, ...]]

    _saved_as: ClassVar = {"target_scaling": "_target_scaling", "split_seed": "_split_seed"}

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden)
        check_count("population_size", self.population_size)
        check_count("n_iter", self.n_iter, least=0)
        resolve_search(self.search, self.moves)
        check_option("fitness", self.fitness, ["validation", "loo"])
        check_number("validation_fraction", self.validation_fraction, below=1)
        check_number("alpha", self.alpha, zero=True, options=["probe", "loo"])
        check_option("precision", self.precision, ["mixed", "float64"])
        self._check_selection(self.population_size)

    def _check_selection(self, population_size: int) -> None:
        check_option("selection", self.selection, RULES)
        check_option("aggregation", self.aggregation, self._aggregations)
        check_count("n_members", self.n_members)
        if self.n_members > population_size:
            raise ValueError(
                f"n_members must be from 1 to population_size ({population_size}); "
                f"got {self.n_members}."
            )

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        X_val: Any = None,
        y_val: Any = None,
        *,
        sample_weight: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Search and select. Without `X_val` and `y_val`, validation rows are held out from X."""
        self._check_params()
        with self._all_or_nothing(), Workers(self.n_jobs) as workers:
            table = RowSource(self._check_rows(X, y, sample_weight), workers)
            self._fit_table(table, self._given_validation(X_val, y_val, sample_weight_val, workers))
        return self

    def reselect(
        self,
        X: Any,
        y: Any,
        X_val: Any = None,
        y_val: Any = None,
        *,
        selection: str | None = None,
        n_members: int | None = None,
        sample_weight: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Return a new ensemble from the same search, with another rule or size.

        The model keeps no rows, so pass the data that `fit` had. The result then equals a
        fresh fit with these settings. The shortlist is refitted on whatever is passed.
        """
        check_is_fitted(self)
        other = copy.copy(self)
        other.selection = self.selection if selection is None else selection
        other.n_members = self.n_members if n_members is None else n_members
        other._check_selection(len(self.population_))
        with Workers(self.n_jobs) as workers:
            table = RowSource(self._check_rows(X, y, sample_weight, reset=False), workers)
            given = self._given_validation(X_val, y_val, sample_weight_val, workers)
            train, validation = self._split(table, given)
            scalings = {"scaling": self._network.scaling, "target_scaling": self._target_scaling}
            other._select(
                train.with_rows(**scalings),
                validation and validation.with_rows(**scalings),
                Layers(self.population_, self._network.layers.activation),
            )
        return other

    def _given_validation(
        self, X_val: Any, y_val: Any, weights: ArrayLike | None, workers: Workers
    ) -> RowSource | None:
        if X_val is None and y_val is None and weights is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError("A validation set needs both X_val and y_val.")
        try:
            return RowSource(self._check_rows(X_val, y_val, weights, reset=False), workers)
        except ValueError as error:
            raise ValueError(f"In the validation set: {error}") from error

    def _split(
        self, table: RowSource, validation: RowSource | None
    ) -> tuple[RowSource, RowSource | None]:
        if validation is None and self.fitness == "validation":
            return hold_out(table, self.validation_fraction, self._split_seed)
        return table.derive(by_class), validation

    def _scorer(
        self,
        train: RowSource,
        validation: RowSource | None,
        alpha: float | None,
        mixed: bool = False,
    ) -> Scorer:
        return Scorer(train, validation if self.fitness == "validation" else None, alpha, mixed)

    def _fit_table(self, table: RowSource, validation: RowSource | None = None) -> None:
        sizes = table.n_features, table.rows.n_outputs, table.workers.n_threads
        require_layers(self.population_size, self.n_hidden, *sizes)
        rng, activation = make_rng(self.random_state), self._activation()
        self._split_seed, probe_seed = map(int, rng.integers(2**63, size=2))
        train, validation = self._split(table, validation)
        train = scaled_table(self.scaling, train)
        scaling, self._target_scaling = train.rows.scaling, train.rows.target_scaling
        assert scaling is not None
        if validation is not None:
            validation = validation.with_rows(scaling=scaling, target_scaling=self._target_scaling)

        self.alpha_ = None if isinstance(self.alpha, str) else float(self.alpha)
        if self.alpha == "probe":
            probe = self._draw_layers(1, self.n_hidden, train, np.random.default_rng(probe_seed))
            errors = [Scorer(train, validation, alpha).fitness(probe) for alpha in _PROBE_ALPHAS]
            self.alpha_ = _PROBE_ALPHAS[np.argmin(errors)]

        # The search leaves out the weights of constant columns, which cannot matter.
        used = used_rows(scaling)
        scales = weight_scales(activation, self.weight_scale, int(used.sum()) - 1)

        def as_layers(candidates: Floats) -> Layers:
            theta = candidates.reshape(len(candidates), len(scales), -1) * scales
            if not used.all():
                theta, searched = np.zeros((len(theta), len(used), self.n_hidden)), theta
                theta[:, used] = searched
            return Layers(theta, activation)

        scorer = self._scorer(train, validation, self.alpha_, self.precision == "mixed")
        found = minimize(
            lambda candidates: scorer.fitness(as_layers(candidates)),
            len(scales) * self.n_hidden,
            search=self.search,
            population_size=self.population_size,
            n_iter=self.n_iter,
            moves=self.moves,
            random_state=rng,
            verbose=self.verbose,
        )
        population = as_layers(found.population)
        self.population_, self.population_fitness_ = population.theta, found.fitness
        self.history_ = found.history
        self._select(train, validation, population)

    def _select(self, train: RowSource, validation: RowSource | None, population: Layers) -> None:
        vote = bool(train.rows.n_classes) and self.aggregation != "mean"
        members = choose_members(
            self._scorer(train, validation, self.alpha_),
            validation,
            population,
            self.population_fitness_,
            self.selection,
            self.n_members,
            vote,
        )
        self.members_, self.member_fitness_ = members.indices, members.fitness
        self.member_alphas_ = members.alphas
        self._network = Network.of_members(
            train.rows, population[members.indices], members.coef, vote
        )


class LEAEnsembleRegressor(Regressor, _LEAEnsemble):
    __doc__ = f"A searched ensemble of ELMs, for numeric targets.\n{_LEAEnsemble.__doc__}"

    _aggregations = ("auto", "mean")


class LEAEnsembleClassifier(Classifier, _LEAEnsemble):
    __doc__ = f"A searched ensemble of ELMs, for classes.\n{_LEAEnsemble.__doc__}"

    _aggregations = ("auto", "mean", "vote")
