import re
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import r2_score

import elmx
from tests.auto.tables import fast

HOSTILE = '<script>alert("x")</script>'


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(report.html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []

    def after(self, text, count):
        start = self.texts.index(text) + 1
        return self.texts[start : start + count]


@pytest.fixture
def table(rng):
    X = pd.DataFrame({HOSTILE: rng.normal(size=900), "kind": rng.choice(["<b>", "$a$", "c"], 900)})
    X["price"] = rng.uniform(1, 2, 900)
    return X, X[HOSTILE] + rng.normal(size=900) * np.where(X["kind"] == "<b>", 1, 0.1)


def test_a_report_on_a_regression(table, tmp_path):
    X, y = table
    model, later = fast().fit(X[:600], y[:600]), X[600:].assign(price=100 * X["price"])
    report = elmx.report(model, later, y[600:])
    page = Page(report)
    with pytest.warns(elmx.ColumnWarning) as caught:
        r2 = r2_score(y[600:], model.predict(later))
    assert str(caught[0].message) in page.texts
    held_out, _, given = map(float, page.after("R squared", 3))
    assert (held_out, given) == pytest.approx((model.validation_scores_["r2"], r2), rel=1e-3)
    assert page.after("Against all", 2) == ["kind", "<b>"]
    assert float(page.texts[len(page.texts) - page.texts[::-1].index("price") + 2]) > 1
    assert HOSTILE in page.texts
    assert not {"script", "b", "link"} & page.tags
    assert len(page.sources) >= 4
    assert all(source.startswith("data:image/png") for source in page.sources)
    report.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == report.html
    assert unescape(re.search('srcdoc="([^"]*)"', report._repr_html_())[1]) == report.html


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_report_on_classes(table, n_classes):
    X, y = table
    labels = np.array([HOSTILE, "<i>", "c", "d"])[pd.qcut(y, n_classes, labels=False)]
    model = fast(elmx.AutoELMClassifier).fit(X[:600], labels[:600])
    page = Page(elmx.report(model, X[600:], labels[600:]))
    accuracy = model.score(X[600:], labels[600:])
    assert float(page.after("accuracy", 3)[2]) == pytest.approx(accuracy, rel=1e-3)
    assert not {"script", "i"} & page.tags
    assert any(text.startswith("Calibration") for text in page.texts)
    assert "Drift" in Page(elmx.report(model, X)).texts
    assert not {"Drift", "Given rows"} & set(Page(elmx.report(model)).texts)


def test_sparse_and_old_models_have_reports(rng):
    X = sparse.csr_array(rng.normal(size=(200, 5)).clip(0))
    assert "Worst segments" in elmx.report(fast().fit(X, X @ np.ones(5)), X, X @ np.eye(5)[0]).html
    for version in ("v1", "v2"):
        old = elmx.load(
            Path(__file__).parent / f"persistence/formats/{version}/AutoELMRegressor.elmx"
        )
        assert old.validation_scores_ == {}
        assert "Read as" in Page(elmx.report(old)).texts


def test_what_has_no_report(table):
    X, y = table
    with pytest.raises(TypeError, match="needs an AutoELM"):
        elmx.report(elmx.ELMRegressor())
    with pytest.raises(ValueError, match="y needs its rows"):
        elmx.report(fast().fit(X[:50], y[:50]), y=y)
