import copy
import re
from pathlib import Path

import pytest

import elmx
from elmx.preprocessing import TableEncoder
from tests.cli.houses import houses

FORMATS = Path(__file__).parents[1] / "persistence" / "formats"


def test_shows_the_model(succeed, trained):
    out, model = succeed("inspect", trained / "town").out, elmx.load(trained / "town")
    assert "Model: AutoELMClassifier" in out
    assert f"Held-out share misclassified: {model.estimated_error_:.4g}" in out
    assert "Target: 'town'\nTraining rows: 59\nClasses: 'Orléans', 'São Paulo, SP', 'Zürich'" in out
    assert "effort='fast'" in out
    assert re.search(rf"price +number +{model.feature_importances_[-1]:.1%}", out)
    assert model.summary() in out


def test_says_what_training_data_the_file_holds(succeed, trained):
    def held(path):
        lines = succeed("inspect", path).out.split("Training data in this file:\n")[1]
        return dict(re.split(r"  +", line.strip()) for line in lines.split("\n\n")[0].splitlines())

    found = held(trained / "price")
    folds = elmx.load(trained / "price")._model.ensemble.folds
    members = [member for fold in folds for member in fold.members]
    assert ("radial centres" in found) == any(hasattr(member, "centres") for member in members)
    assert found["rows"].startswith("none; each point, category and word stands for 3 rows")
    assert found["explanation background"].startswith("20 points")
    assert found["category names"] == "6 in full, from 'town', 'agent'"
    assert {"quantiles", "residuals", "medians"} <= set(found)
    assert not {"hashed words", "class labels"} & set(found)
    assert {"radial centres", "quantiles"} <= set(held(FORMATS / "v1" / "AutoELMRegressor.elmx"))
    assert list(held(FORMATS / "v1" / "ELMClassifier.elmx")) == ["rows", "class labels"]


def test_a_file_that_holds_no_predictor(refuse):
    elmx.save(TableEncoder().fit(houses()), "m")
    assert "cannot predict" in refuse("inspect", "m")


@pytest.mark.parametrize("junk", [[[]], {"a": []}])
def test_each_stored_field_is_checked(refuse, trained, junk):
    model, metadata = elmx.load(trained / "price"), elmx.load_metadata(trained / "price")
    record = metadata["elmx_cli"]
    paths = [[], *([key] for key in record), *(["target", key] for key in record["target"])]
    for path in paths:
        holder = altered = copy.deepcopy(metadata)
        *parents, last = ["elmx_cli", *path]
        for key in parents:
            holder = holder[key]
        holder[last] = junk
        elmx.save(model, "m", metadata=altered)
        assert "damaged" in refuse("inspect", "m"), path


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 2}, "newer elmx"), ({"columns": []}, "other columns")]
)
def test_a_record_that_does_not_fit(refuse, trained, change, message):
    metadata = elmx.load_metadata(trained / "price")
    metadata["elmx_cli"] |= change
    elmx.save(elmx.load(trained / "price"), "m", metadata=metadata)
    assert message in refuse("inspect", "m")
