"""The figures of a fitted model, and scikit-learn's inspection tools on a raw frame."""

import io
from datetime import date

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import LogisticRegression

import elmx
from elmx import plot

ODD = "_$x^$ and $\\frac"


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.uniform(size=600), "noise": rng.normal(size=600)})
    X[ODD] = rng.choice([ODD, "b", "c"], 600)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=600), "D")
    y = 10 * X["size"] + 3 * (X[ODD] == "b") + rng.normal(size=600) / 3
    X.loc[::10, "noise"] = np.nan
    return X, y


@pytest.fixture(scope="module")
def regressor(table):
    return elmx.AutoELMRegressor(effort="fast", random_state=0).fit(*table)


@pytest.fixture
def explained():
    values = np.array([[1.0, -4, 2, 0.5], [3, 2, -1, 0], [-1, 0, 5, 0]])
    data = [[1.5, ODD, date(2020, 1, 1), True], [None, "a\nb", None, False], [3, ODD, None, True]]
    names = ["size", ODD, "day", "flag"]
    return elmx.Explanation(values, np.full(3, 10.0), np.array(data, object), names)


def ticks(ax):
    """The labels as they are shown. Drawing fails if one is taken for mathematics."""
    ax.figure.savefig(io.BytesIO(), format="svg")
    return [label.get_text().replace("\\$", "$") for label in ax.get_yticklabels()]


def test_importances_of_a_model(regressor, ax):
    plot.importances(regressor, max_columns=2, ax=ax)
    assert ticks(ax) == ["size", ODD]
    assert_allclose([bar.get_width() for bar in ax.patches], regressor.feature_importances_[[0, 2]])


def test_importances_of_an_explanation(explained, ax):
    plot.importances(explained, ax=ax)
    assert ticks(ax) == ["day", ODD, "size", "flag"]
    assert_allclose([bar.get_width() for bar in ax.patches], [8 / 3, 2, 5 / 3, 1 / 6])


def test_a_rows_steps_lead_from_the_mean_to_its_prediction(explained, ax):
    plot.explanation(explained, max_columns=2, ax=ax)
    assert ticks(ax) == [f"{ODD} = {ODD}", "day = 2020-01-01", "2 other columns"]
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(10, -4), (6, 2), (8, 1.5)]
    assert ax.get_title() == "From a mean of 10 to 9.5"


def test_the_last_output_is_the_default(explained, ax):
    both = np.stack([-explained.values, explained.values], axis=2)
    classes = elmx.Explanation(both, np.tile([0, 10.0], (3, 1)), explained.data, list("abcd"))
    assert plot.explanation(classes, 1, ax=ax).get_title() == "From a mean of 10 to 14"
    assert ticks(ax)[:2] == ["a = (blank)", "b = a\\nb"]
    assert plot.explanation(classes, 1, output=0, ax=ax).get_title() == "From a mean of 0 to −4"


def test_the_effect_of_a_number_shows_its_blanks_apart(explained, ax):
    plot.effect(explained, "size", ax=ax)
    assert ax.collections[0].get_offsets().tolist() == [[1.5, 1], [3, -1]]
    assert list(ax.lines[-1].get_ydata()) == [3]


@pytest.mark.parametrize(("column", "labels"), [(ODD, ["a\\nb", ODD]), (3, ["True", "False"])])
def test_the_effect_of_a_category(explained, ax, column, labels):
    assert ticks(plot.effect(explained, column, ax=ax)) == labels


def test_the_effect_of_a_date(regressor, table, ax):
    plot.effect(regressor.explain(table[0][:5]), "day", ax=ax)
    days = (table[0].day[:5] - pd.Timestamp(0)).dt.days
    assert ticks(ax)
    assert_allclose(ax.collections[0].get_offsets()[:, 0], days)


@pytest.mark.parametrize(("n_classes", "n_curves"), [(2, 1), (3, 3), (8, 1)])
def test_a_calibrated_model_lies_on_the_diagonal(rng, ax, n_classes, n_curves):
    X = rng.normal(size=(6000, n_classes))
    names = np.array([f"{ODD}{k}" for k in range(n_classes)])
    y = names[(2 * X + rng.gumbel(size=X.shape)).argmax(axis=1)]
    *curves, _ = plot.calibration(LogisticRegression().fit(X, y), X, y, n_bins=5, ax=ax).lines
    assert ticks(ax)
    assert len(curves) == len(ax.get_legend().get_texts()) == n_curves
    for curve in curves:
        assert np.ptp(curve.get_xdata()) > 0.4
        assert_allclose(curve.get_ydata(), curve.get_xdata(), atol=0.04)


def test_intervals(regressor, table, ax):
    X, y = table
    plot.intervals(regressor, X, y, coverage=0.8, ax=ax)
    (lower, upper), predicted = regressor.predict_interval(X, 0.8).T, regressor.predict(X)
    assert ax.get_title() == f"{y.between(lower, upper).mean():.1%} of 600 targets are inside"
    bars, last = ax.collections[0].get_segments(), predicted.argmax()
    assert len(bars) == 500
    assert_allclose(bars[-1], [[599, lower[last]], [599, upper[last]]])


def test_mistakes_are_named(explained, regressor, table, ax):
    X, y = table
    two = LogisticRegression().fit([[0], [1]], [0, 1])
    for call, message in [
        (lambda: plot.explanation(explained, 3, ax=ax), "row must be a position from 0 to 2"),
        (lambda: plot.explanation(explained, output="yes", ax=ax), "output must be a position"),
        (lambda: plot.effect(explained, "colour", ax=ax), "no column 'colour'"),
        (lambda: plot.importances(explained, max_columns=0, ax=ax), "max_columns"),
        (lambda: plot.intervals(regressor, X, y[1:], ax=ax), r"y has shape \(599,\)"),
        (lambda: plot.calibration(two, [[0], [1]], [0, 2], ax=ax), "'2', which is not a class"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_permutation_importance_on_a_raw_frame(regressor, table):
    found = permutation_importance(regressor, *table, n_repeats=2, random_state=0)
    assert list(np.argsort(-found.importances_mean)[:2]) == [0, 2]


@pytest.mark.parametrize("is_classifier", [False, True])
def test_partial_dependence_on_a_raw_frame(table, ax, is_classifier):
    X, y = table[0].rename(columns={ODD: "kind"}).replace(ODD, "a"), table[1]
    model = (elmx.AutoELMClassifier if is_classifier else elmx.AutoELMRegressor)(effort="fast")
    model.set_params(random_state=0).fit(X, y > 6 if is_classifier else y)
    display = PartialDependenceDisplay.from_estimator(
        model, X, ["size", "kind"], categorical_features=["kind"], grid_resolution=4, ax=ax
    )
    sizes, kinds = (result.average[0] for result in display.pd_results)
    assert (np.diff(sizes) > 0).all()
    assert kinds.argmax() == 1
