import _thread
import threading
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import elmx
from benchmarks import numpy_recipe, tables
from elmx import LEAEnsembleClassifier, LEAEnsembleRegressor, aggregation, selection
from elmx._data.row_source import RowSource
from elmx._data.splits import hold_out
from elmx._kernels.inputs import Activation, Layers, Rows
from elmx._layers.fitness import Scorer
from elmx._utils.parallel import Workers
from tests import reference
from tests.reference import as_classes, smooth_table

SMALL = {"n_hidden": 15, "population_size": 16, "n_iter": 3, "n_members": 4, "random_state": 0}
SMALL["weight_scale"] = 1.0  # The paper's settings, which the NumPy recipe has too.


class Task:
    def __init__(self, classify):
        self.classify = classify
        self.model = (LEAEnsembleClassifier if classify else LEAEnsembleRegressor)(**SMALL)
        X, y = smooth_table(450)
        y = as_classes(y) if classify else y
        self.train, self.validation = (X[:300], y[:300]), (X[300:], y[300:])
        self.scaled = numpy_recipe.prepare(self.train, self.validation, classify)

    def fit(self, **settings):
        return clone(self.model).set_params(**settings).fit(*self.train, *self.validation)


@pytest.fixture(params=[False, True], ids=["regression", "classes"])
def task(request):
    return Task(request.param)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-10), ("mixed", 1e-5)])
def test_fitness_agrees_with_numpy(task, precision, tolerance):
    model = task.fit(precision=precision)
    expected = np.array([numpy_recipe.fitness(theta, *task.scaled) for theta in model.population_])
    assert_allclose(model.population_fitness_, expected, rtol=tolerance)
    assert_allclose(model.member_fitness_, expected[model.members_], rtol=1e-10)
    assert model.history_["best"][-1] == model.population_fitness_.min()
    assert len(model.history_["mean"]) == 4


@pytest.mark.parametrize("rule", selection.RULES)
def test_members_and_predictions_follow_the_papers_pipeline(task, rule):
    model, (X, T, X_val, T_val) = task.fit(selection=rule), task.scaled
    shortlist = np.sort(np.argsort(model.population_fitness_)[:8])
    H, H_val = (
        np.array([reference.hidden(Z, theta, "faf") for theta in model.population_[shortlist]])
        for Z in (X, X_val)
    )
    coef = np.linalg.pinv(H) @ T
    chosen = selection.select(
        rule,
        H_val @ coef,
        task.validation[1] if task.classify else T_val,
        4,
        coef_norms=np.linalg.norm(coef, axis=(1, 2)),
        fit_norms=np.linalg.norm(H @ coef, axis=(1, 2)),
    )
    assert_array_equal(model.members_, shortlist[chosen])
    outputs, y = (H_val @ coef)[chosen], task.train[1]
    if task.classify:
        expected = aggregation.vote(outputs.argmax(axis=2))
        averaged = task.fit(selection="beta_norm", aggregation="mean").predict(task.validation[0])
        if rule == "beta_norm":
            assert_array_equal(averaged, aggregation.mean(outputs).argmax(axis=1))
    else:
        expected = aggregation.mean(outputs)[:, 0] * y.std() + y.mean()
    assert_allclose(model.predict(task.validation[0]), expected, atol=1e-9)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("mixed", [False, True])
def test_one_batch_of_sound_singular_and_broken_candidates(rng, mixed):
    X, T, X_val, T_val = scaled = Task(False).scaled
    theta = rng.uniform(-1, 1, (5, 6, 15))
    theta[1, :, 3] = theta[1, :, 9]
    theta[2] *= 0.1
    theta[3, 0, 0] = np.nan
    train, validation = (
        RowSource(Rows(a, targets=b), Workers()) for a, b in [(X, T), (X_val, T_val)]
    )
    found = Scorer(train, validation, 0.0, mixed).fitness(Layers(theta, Activation("faf")))
    sound = [theta[0], np.delete(theta[1], 3, axis=1), theta[2], theta[4]]
    expected = [numpy_recipe.fitness(candidate, *scaled) for candidate in sound]
    assert_allclose(found, np.insert(expected, 3, np.inf), rtol=1e-5 if mixed else 1e-8)


def test_more_nodes_than_rows_is_the_pseudo_inverse(task):
    model = task.fit(n_hidden=350, n_iter=0, population_size=4)
    expected = [numpy_recipe.fitness(theta, *task.scaled) for theta in model.population_]
    assert_allclose(model.population_fitness_, expected, rtol=1e-6)


def test_sinc_needs_and_gets_the_stable_path():
    split = tables.paper_split("sinc", 0)
    assert split.score(split.fit(LEAEnsembleRegressor(**SMALL).set_params(n_hidden=20))) < 5e-5


@pytest.mark.parametrize("alpha", [0.0, 0.5, "loo"])
def test_leave_one_out_fitness_and_penalties(task, alpha):
    model = clone(task.model).set_params(fitness="loo", alpha=alpha).fit(*task.train)
    X, T = task.scaled[:2]
    H = reference.hidden(X, model.population_[model.members_[0]], "faf")

    def error(penalty):
        return np.sqrt(np.mean((reference.leave_one_out(H, T, penalty) - T) ** 2))

    own = model.member_alphas_[0]
    assert_allclose(model.member_fitness_[0], error(own))
    if alpha == "loo":
        assert error(own) < min(error(own * 10**0.5), error(own / 10**0.5))


def test_the_probe_picks_ridge_where_it_is_needed_and_all_share_it(task):
    model = task.fit(alpha="probe", n_hidden=280, population_size=4, n_iter=0)
    assert model.alpha_ >= 0.1
    assert_array_equal(model.member_alphas_, model.alpha_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [{}, {"fitness": "loo", "alpha": "loo"}, {"alpha": "probe"}, {"search": "multimodal"}],
)
@pytest.mark.parametrize("given", [False, True])
def test_reselect_equals_a_fresh_fit(task, settings, given):
    data = task.train + task.validation * given
    model = clone(task.model).set_params(**settings).fit(*data)
    before, change = model.predict(data[0]), {"selection": "f_complementary", "n_members": 7}
    fresh, other = clone(model).set_params(**change).fit(*data), model.reselect(*data, **change)
    assert other.get_params() == fresh.get_params()
    assert_array_equal(other.predict(data[0]), fresh.predict(data[0]))
    assert_array_equal(model.predict(data[0]), before)


def test_reselect_with_ridge_refits_the_same_shortlist(task):
    model, (X, T, *_) = task.fit(), task.scaled
    ridged = model.reselect(*task.train, *task.validation, selection="f_norm", alpha=30.0)
    listed = np.argsort(model.population_fitness_)[:8]
    hidden = [reference.hidden(X, theta, "faf") for theta in model.population_[listed]]
    norms = [np.linalg.norm(H @ reference.ridge(H, T, 30.0)) for H in hidden]
    assert_array_equal(ridged.members_, listed[np.argsort(norms)[:4]])
    assert (ridged.alpha_, model.alpha_) == (30, 0)


@pytest.mark.parametrize("fitness", ["validation", "loo"])
def test_reselect_warns_of_other_rows_than_fit_had(task, fitness):
    (X, y), given = task.train, task.fit(fitness=fitness)
    held_out = clone(given).fit(X, y)
    with pytest.warns(elmx.ColumnWarning, match="fit had a validation set"):
        given.reselect(X, y)
    with pytest.warns(elmx.ColumnWarning, match="fit had no validation set"):
        held_out.reselect(X, y, *task.validation)
    with pytest.warns(elmx.ColumnWarning, match="members score otherwise"):
        held_out.reselect(X[:250], y[:250])
    with pytest.warns(elmx.ColumnWarning, match="members score otherwise"):
        given.reselect(X, y, *task.validation, sample_weight=1 + (X[:, 0] > 0))


def test_weights_in_the_place_of_the_validation_rows(task):
    for method in (task.model.fit, task.fit().reselect):
        with pytest.raises(ValueError, match=r"sample_weight=\.\.\. by name"):
            method(*task.train, np.ones(300))


@pytest.mark.parametrize("activation", ["faf", "gaussian"])
def test_saturated_nodes_are_reported_with_a_cure_that_works(activation):
    X, y = make_blobs(600, n_features=200, centers=3, random_state=0)
    model = LEAEnsembleClassifier(**SMALL, activation=activation)
    with pytest.warns(elmx.ColumnWarning, match='saturated.*weight_scale="auto"'):
        model.fit(X, y)
    with warnings.catch_warnings(action="error"):
        assert model.set_params(weight_scale="auto").fit(X, y).score(X, y) > 0.99
    with pytest.warns(elmx.ColumnWarning, match='saturated.*scaling="standard"'):
        model.set_params(scaling=None).fit(3 * X, y)


def test_a_rule_of_the_users_own(task, tmp_path):
    def own(outputs, y, n_members):
        assert outputs.shape == (8, 150, 3 if task.classify else 1)
        chosen = selection.select("greedy_validation", outputs, y, n_members)
        y[:] = 0
        return list(chosen)

    model, X = task.fit(selection=own), task.train[0]
    assert_array_equal(model.members_, task.fit(selection="greedy_validation").members_)
    again = task.fit().reselect(*task.train, *task.validation, selection=own)
    assert_array_equal(again.predict(X), model.predict(X))
    with pytest.warns(UserWarning, match="selection is a function"):
        elmx.save(model, tmp_path / "own.elmx")
    loaded = elmx.load(tmp_path / "own.elmx")
    assert loaded.selection == "beta_norm"
    assert_array_equal(loaded.members_, model.members_)
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_a_saved_multimodal_search_keeps_its_niches(task, tmp_path):
    model, rows = task.fit(search="multimodal", n_members=1), task.train + task.validation
    elmx.save(model, tmp_path / "niches.elmx")
    both = elmx.load(tmp_path / "niches.elmx").reselect(*rows, n_members=2)
    assert_array_equal(both.population_niches_, model.population_niches_)
    assert_array_equal(both.members_, model.reselect(*rows, n_members=2).members_)
    seen = []
    model.reselect(*rows, selection=lambda outputs, *_: seen.append(len(outputs)) or [1])
    assert seen == [2]


@pytest.mark.parametrize("search", ["random", "genetic"])
def test_other_searches(task, search):
    history = task.fit(search=search).history_
    assert history["mean"][-1] < history["mean"][0]


def test_a_search_of_the_users_own(task):
    def halve(objective, population, fitness, n_iter, rng):
        yield population / 2, objective(population / 2)

    assert_array_equal(task.fit(search=halve).population_, task.fit(n_iter=0).population_ / 2)


def test_the_split_is_stratified_and_every_class_trains():
    labels = np.repeat([0, 1, 2, 3], [200, 40, 2, 1])
    table = RowSource(Rows(np.ones((243, 1)), targets=labels, n_classes=4), Workers())
    train, validation = (part.rows.index for part in hold_out(table, 0.25, seed=0))
    assert sorted([*train, *validation]) == list(range(243))
    assert_allclose(np.bincount(labels[validation], minlength=4), [50, 10, 0.5, 0], atol=1)
    assert set(labels[train]) == {0, 1, 2, 3}


def test_verbose_shows_a_progress_bar(task, capsys):
    task.fit()
    assert capsys.readouterr().err == ""
    task.fit(verbose=1)
    assert "4/4" in capsys.readouterr().err


@pytest.mark.usefixtures("ctrl_c_interrupts")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_an_endless_fit_and_its_threads(n_jobs):
    model = LEAEnsembleRegressor(n_iter=10**9, n_jobs=n_jobs)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*smooth_table(5000))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("elmx")]
    with pytest.raises(NotFittedError):
        model.predict(np.ones((1, 5)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"selection": "best"}, "'beta_norm', 'greedy_validation'"),
        ({"n_members": 17}, r"from 1 to population_size \(16\)"),
        ({"selection": lambda *_: [0, 1, 2, 2]}, "4 different integers from 0 to 7"),
        ({"screening": "no"}, "True or False"),
        ({"moves": "plus"}, "'subtractive' or 'additive'"),
        ({"alpha": -1}, "'probe' or 'loo'"),
        ({"validation_fraction": 1}, "below 1"),
        ({"population_size": 10**12}, "GB of memory"),
        (
            {"fitness": "loo", "n_hidden": 320, "n_iter": 0, "population_size": 1, "n_members": 1},
            "more rows than nodes",
        ),
        ({"activation": "gaussian_signed", "weight_scale": 99}, "overflow"),
    ],
)
def test_bad_settings(task, settings, message):
    with pytest.raises(ValueError, match=message):
        task.fit(**settings)


def test_bad_validation_sets():
    task = Task(True)
    with pytest.raises(ValueError, match="both X_val and y_val"):
        task.model.fit(*task.train, X_val=task.validation[0])
    with pytest.raises(ValueError, match=r"validation set.*\[3\]"):
        task.model.fit(*task.train, task.validation[0], task.validation[1] + 1)
    with pytest.raises(ValueError, match="n_samples=3"):
        task.model.fit(np.eye(3), [0, 1, 2])
