"""LEA-EELM: search a pool of hidden layers, then choose an ensemble from the fittest."""

from __future__ import annotations

import copy
from collections.abc import Callable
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
from elmx._layers.penalties import ensemble_alpha, probed_alpha
from elmx._layers.saturation import warn_if_saturated
from elmx._layers.screens import sample_screens
from elmx._layers.widths import LEA_WIDTH
from elmx._members import choose_members, shortlist
from elmx._solvers.ridge import require_layers
from elmx._typing import Floats
from elmx._utils.column_warning import ColumnWarning, warn_at_caller
from elmx._utils.docstrings import with_sections
from elmx._utils.parallel import Workers
from elmx._utils.validation import check_count, check_flag, check_number, check_option, make_rng
from elmx.estimators._base import RandomLayerEstimator, parameters
from elmx.estimators._mixins import Classifier, Regressor
from elmx.search._driver import minimize, resolve_search
from elmx.search._generators import Objective, Search
from elmx.search._screening import Screen
from elmx.selection import Rule, check_rule

# The random layers on which alpha="auto" is chosen.
_SAMPLE_LAYERS = 3

_SECTIONS = """
    Parameters
    ----------
    n_hidden : int or "auto", default="auto"
        The number of nodes in each member. "auto" is twice the greater of √rows and the columns,
        from 50 to 200. With a number for `weight_scale` it is 50.
    activation : str, default="faf"
        As in `ELMRegressor`.
    activation_params : dict, optional
        FAF's "s0", "a", "c" and "sigma".
    population_size : int, default=100
        The number of candidate layers.
    n_iter : int, default=20
        The search tries ``population_size · (n_iter + 1)`` candidates.
    n_members : int, default=10
        The members are chosen from a shortlist of the ``2 · n_members`` fittest candidates.
    selection : str or callable, default="beta_norm"
        "beta_norm", "greedy_validation", "greedy_complementary", "f_norm", "f_complementary", or
        a function ``(outputs, y, n_members)`` that returns indices into `outputs`. That has
        shape (candidates, rows, outputs). y has shape (rows, outputs) and the same scale or, for
        a vote, is a class index per row. See `elmx.selection.select`.
    aggregation : {"auto", "mean", "vote"}, default="auto"
        "auto" is the mean for a regressor and the majority vote for a classifier.
    search : {"lea", "multimodal", "random", "genetic"} or generator function, default="lea"
        See `elmx.search`. After "multimodal", the shortlist takes each niche's fittest in turn.
    moves : {"subtractive", "additive"}, default="subtractive"
        The sign of LEA's moves.
    screening : bool, default=True
        Whether LEA tries a proposal on samples of the rows first, and scores it in full only if
        it might win. That is faster, and misses a few winners. False is the paper's search.
    fitness : {"validation", "loo"}, default="validation"
        A candidate's RMSE on the validation rows, or by leave-one-out on the training rows.
        With "loo", no rows are held out.
    validation_fraction : float, default=0.25
        The share of rows held out, unless `fit` is given a validation set.
    alpha : float, "auto", "probe" or "loo", default="auto"
        The ridge penalty. "auto" chooses one for all candidates by leave-one-out on a few random
        layers, and with a number for `weight_scale` is 0. "probe" is the paper's choice, by the
        validation error of one random layer. "loo" gives each candidate its own.
    weight_scale : float or "auto", default="auto"
        A candidate is a point in [−1, 1]ⁿ times this. "auto" suits the activation and the
        number of columns. The paper has 1, with which FAF nodes vanish on all but narrow tables.
    scaling : {"auto", "standard", "robust", "minmax", None}, default="auto"
        How the columns are scaled, by the training rows. "auto" is "robust", and with a number
        for `weight_scale` the paper's "standard".
    precision : {"mixed", "float64"}, default="mixed"
        "mixed" searches in float32 where the conditioning allows. The shortlist is always
        refitted and judged in float64.
    random_state : int, Generator, RandomState or None
        Seeds the split and the search.
    n_jobs : int, optional
        The number of threads; by default, all. The model does not depend on it.
    verbose : int, default=0
        If not 0, show a progress bar.

    Attributes
    ----------
    n_hidden_ : int
        The number of nodes in each member.
    population_ : ndarray of shape (population_size, n_features + 1, n_hidden)
        The last population: each candidate's weights, then its biases as a last row.
    population_fitness_ : ndarray of shape (population_size,)
        RMSE, in units of the scaled target.
    population_niches_ : ndarray of shape (population_size,) or None
        A number for each candidate's niche, if the search has niches.
    history_ : dict
        The ``"best"`` and ``"mean"`` fitness, at the start and after each iteration.
    members_ : ndarray of shape (n_members,)
        The members' indices in the population, in the order chosen.
    member_fitness_, member_alphas_ : ndarray of shape (n_members,)
        Each member's fitness in float64, and its ridge penalty.
    alpha_ : float or None
        The penalty that all candidates share; None with ``alpha="loo"``.
    classes_ : ndarray of shape (n_classes,)
        The labels, in a classifier.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit on a frame whose column names are text.

    References
    ----------
    "Information-Geometric Selection for Validation-Guided Ensembles of Extreme Learning
    Machines: The LEA-EELM Framework".
    """


@parameters
class BaseLEAEnsemble(RandomLayerEstimator):
    n_hidden: int | str = "auto"
    activation: str = "faf"
    weight_scale: float | str = "auto"
    scaling: str | None = "auto"
    population_size: int = 100
    n_iter: int = 20
    n_members: int = 10
    selection: Rule = "beta_norm"
    aggregation: str = "auto"
    search: str | Search = "lea"
    moves: str = "subtractive"
    screening: bool = True
    fitness: str = "validation"
    validation_fraction: float = 0.25
    alpha: float | str = "auto"
    precision: str = "mixed"

    _aggregations: ClassVar[tuple[str, ...]]

    _saved_as: ClassVar = {
        "target_scaling": "_target_scaling",
        "split_seed": "_split_seed",
        "had_validation_set": "_had_validation_set",
    }

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden, options=["auto"])
        check_count("population_size", self.population_size)
        check_count("n_iter", self.n_iter, least=0)
        resolve_search(self.search, self.moves)
        check_flag("screening", self.screening)
        check_option("fitness", self.fitness, ["validation", "loo"])
        check_number("validation_fraction", self.validation_fraction, below=1)
        check_number("alpha", self.alpha, zero=True, options=["auto", "probe", "loo"])
        check_option("precision", self.precision, ["mixed", "float64"])
        self._check_selection(self.population_size)

    @property
    def n_hidden_(self) -> int:
        return self._network.layers.width

    def _follows_paper(self) -> bool:
        """Whether the other settings that are "auto" take the paper's values."""
        return not isinstance(self.weight_scale, str)

    def _scaling(self) -> str | None:
        if self.scaling != "auto":
            return self.scaling
        return "standard" if self._follows_paper() else "robust"

    def _width(self, train: RowSource) -> int:
        if self.n_hidden == "auto" and self._follows_paper():
            return LEA_WIDTH.fewest
        return LEA_WIDTH.width(self.n_hidden, train)

    def _shared_alpha(
        self, train: RowSource, validation: RowSource | None, width: int, seed: int
    ) -> float | None:
        """The penalty of all candidates, or None if each has its own."""
        if not isinstance(self.alpha, str):
            return float(self.alpha)
        if self.alpha == "loo":
            return None
        if self.alpha == "auto" and self._follows_paper():
            return 0.0
        rng = np.random.default_rng(seed)
        if self.alpha == "probe":
            return probed_alpha(train, validation, self._draw_layers(1, width, train, rng))
        return ensemble_alpha(train, self._draw_layers(_SAMPLE_LAYERS, width, train, rng))

    def _check_selection(self, population_size: int) -> None:
        check_rule("selection", self.selection)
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
        """Search for hidden layers, and choose the members.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (rows, n_features)
        y : array of shape (rows,), or (rows, outputs) for a regressor
        X_val, y_val : optional
            The validation rows. Without them, some rows of X are held out.
        sample_weight, sample_weight_val : array with one value per row, optional
            The weights of the rows of X, and of `X_val`.

        Returns
        -------
        self
        """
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
        selection: Rule | None = None,
        n_members: int | None = None,
        alpha: float | str | None = None,
        sample_weight: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Return a new ensemble from the same search, with another rule, size or ridge.

        The model keeps no rows, so pass the data that `fit` had. With another rule or size,
        the result then equals a fresh fit. Other data gets a warning, and the shortlist is
        refitted and judged on it.

        Parameters
        ----------
        X, y, X_val, y_val, sample_weight, sample_weight_val
            As in `fit`.
        selection : str or callable, optional
        n_members : int, optional
            The new settings. By default each stays as it is.
        alpha : float or "loo", optional
            A ridge penalty for the shortlist's output weights, in place of the search's.

        Returns
        -------
        estimator
            A fitted copy. This model does not change.
        """
        check_is_fitted(self)
        other = copy.copy(self)
        other.selection = self.selection if selection is None else selection
        other.n_members = self.n_members if n_members is None else n_members
        other._check_selection(len(self.population_))
        if alpha is not None:
            check_number("alpha", alpha, zero=True, options=["loo"])
            other.alpha, other.alpha_ = alpha, None if alpha == "loo" else float(alpha)
        with Workers(self.n_jobs) as workers:
            table = RowSource(self._check_rows(X, y, sample_weight, reset=False), workers)
            given = self._given_validation(X_val, y_val, sample_weight_val, workers)
            train, validation = self._split(table, given)
            scalings = {"scaling": self._network.scaling, "target_scaling": self._target_scaling}
            train = train.with_rows(**scalings)
            validation = validation and validation.with_rows(**scalings)
            self._warn_of_other_rows(train, validation, given is not None)
            other._had_validation_set = given is not None
            other._select(
                train, validation, Layers(self.population_, self._network.layers.activation)
            )
        return other

    def _warn_of_other_rows(
        self, train: RowSource, validation: RowSource | None, given: bool
    ) -> None:
        """The rows of `fit` are gone, but only they give the members the same fitness again."""
        if self._had_validation_set is (not given):
            cause = f"fit had {'no' if given else 'a'} validation set (X_val, y_val)"
        else:
            fitness = self._scorer(train, validation).fitness(self._network.layers[:2])
            if np.allclose(fitness, self.member_fitness_[:2], rtol=1e-4, atol=1e-6):
                return
            cause = "the members score otherwise on these"
        message = (
            f"reselect did not get the rows that fit had: {cause}. Pass the same X, y, X_val, "
            "y_val and weights, or the result is judged on other rows than the search was."
        )
        warn_at_caller(ColumnWarning(message, "X", "rows"))

    def _given_validation(
        self, X_val: Any, y_val: Any, weights: ArrayLike | None, workers: Workers
    ) -> RowSource | None:
        if X_val is None and y_val is None and weights is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError(
                "A validation set needs both X_val and y_val, the third and fourth arguments. "
                "To weight the rows of X, pass sample_weight=... by name."
            )
        try:
            return RowSource(
                self._check_rows(X_val, y_val, weights, reset=False, suffix="_val"), workers
            )
        except ValueError as error:
            raise ValueError(f"In the validation set: {error}") from error

    def _split(
        self, table: RowSource, validation: RowSource | None
    ) -> tuple[RowSource, RowSource | None]:
        if validation is None and self.fitness == "validation":
            return hold_out(table, self.validation_fraction, self._split_seed)
        return table.derive(by_class), validation

    def _scorer(self, train: RowSource, validation: RowSource | None) -> Scorer:
        """The scorer of the shortlist, in float64."""
        return Scorer(train, validation if self.fitness == "validation" else None, self.alpha_)

    def _fit_table(self, table: RowSource, validation: RowSource | None = None) -> None:
        rng = make_rng(self.random_state)
        self._split_seed, probe_seed = map(int, rng.integers(2**63, size=2))
        self._had_validation_set: bool | None = validation is not None
        train, validation = self._split(table, validation)
        train = scaled_table(self._scaling(), train)
        scaling, self._target_scaling = train.rows.scaling, train.rows.target_scaling
        assert scaling is not None
        if validation is not None:
            validation = validation.with_rows(scaling=scaling, target_scaling=self._target_scaling)

        width = self._width(train)
        sizes = table.n_features, table.rows.n_outputs, table.workers.n_threads
        require_layers(self.population_size, width, *sizes)
        self.alpha_ = self._shared_alpha(train, validation, width, probe_seed)
        population = self._search(train, validation, width, rng)
        self._select(train, validation, population)
        warn_if_saturated(train, self._network.layers, self.weight_scale)

    def _search(
        self, train: RowSource, validation: RowSource | None, width: int, rng: np.random.Generator
    ) -> Layers:
        """Run the search, keep its results, and return the last population."""
        assert train.rows.scaling is not None
        # The search leaves out the weights of constant columns, which cannot matter.
        used, activation = used_rows(train.rows.scaling), self._activation()
        scales = weight_scales(activation, self.weight_scale, int(used.sum()) - 1)

        def as_layers(candidates: Floats) -> Layers:
            theta = candidates.reshape(len(candidates), len(scales), -1)
            if self.weight_scale != 1:
                theta = theta * scales
            if not used.all():
                theta, searched = np.zeros((len(theta), len(used), width)), theta
                theta[:, used] = searched
            return Layers(theta, activation)

        def of_candidates(score: Callable[[Layers], Floats]) -> Objective:
            return lambda candidates: score(as_layers(candidates))

        judge, samples = validation if self.fitness == "validation" else None, []
        if self.screening and self.n_iter and self.search not in ("random", "genetic"):
            samples = sample_screens(train, judge, width, self.alpha_ or 0.0)
        scorer = Scorer(train, judge, self.alpha_, mixed=self.precision == "mixed")
        found = minimize(
            of_candidates(scorer.fitness),
            len(scales) * width,
            search=self.search,
            population_size=self.population_size,
            n_iter=self.n_iter,
            moves=self.moves,
            screens=[Screen(of_candidates(each.errors), each.cost) for each in samples],
            random_state=rng,
            verbose=self.verbose,
        )
        population = as_layers(found.population)
        self.population_, self.population_fitness_ = population.theta, found.fitness
        self.population_niches_, self.history_ = found.niches, found.history
        return population

    def _select(self, train: RowSource, validation: RowSource | None, population: Layers) -> None:
        vote = bool(train.rows.n_classes) and self.aggregation != "mean"
        members = choose_members(
            self._scorer(train, validation),
            validation,
            population,
            shortlist(self.population_fitness_, self.population_niches_, 2 * self.n_members),
            self.selection,
            self.n_members,
            vote,
        )
        self.members_, self.member_fitness_ = members.indices, members.fitness
        self.member_alphas_ = members.alphas
        self._network = Network.of_members(
            train.rows, population[members.indices], members.coef, vote
        )


@with_sections(_SECTIONS)
class LEAEnsembleRegressor(Regressor, BaseLEAEnsemble):
    """A searched ensemble of ELMs, for numeric targets.

    ``weight_scale=1.0`` gives the LEA-EELM paper's settings: its weights, z-scored columns and
    no ridge. The defaults adapt those to the table.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from elmx import LEAEnsembleRegressor
    >>> X, y = make_friedman1(600, n_features=5, random_state=0)
    >>> model = LEAEnsembleRegressor(n_iter=3, random_state=0)
    >>> model.fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9
    True
    """

    _aggregations = ("auto", "mean")


@with_sections(_SECTIONS)
class LEAEnsembleClassifier(Classifier, BaseLEAEnsemble):
    """A searched ensemble of ELMs, for classes.

    ``weight_scale=1.0`` gives the LEA-EELM paper's settings: its weights, z-scored columns and
    no ridge. The defaults adapt those to the table.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from elmx import LEAEnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LEAEnsembleClassifier(n_hidden=20, n_iter=3, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 50, 100]]).tolist()
    [0, 1, 2]
    >>> model.reselect(X, y, selection="greedy_validation", n_members=3).members_.shape
    (3,)
    """

    _aggregations = ("auto", "mean", "vote")
