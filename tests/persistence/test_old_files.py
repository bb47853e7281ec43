"""Files of every format version must keep loading. Never rewrite those in formats/.

``python -m tests.persistence.test_old_files`` adds the files that the current version lacks.
"""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import elmx
from elmx.persistence._container import FORMAT_VERSION
from tests.persistence.models import answers, fitted_models

FORMATS = Path(__file__).parent / "formats"
CURRENT = FORMATS / f"v{FORMAT_VERSION}"


def write_missing_files():
    CURRENT.mkdir(parents=True, exist_ok=True)
    for name, (model, rows) in MODELS.items():
        if not (path := CURRENT / f"{name}.elmx").exists():
            elmx.save(model, path, metadata={"answers": answers(model, rows[:5]).tolist()})


MODELS = fitted_models()


@pytest.mark.parametrize(
    "path", sorted(FORMATS.glob("*/*.elmx")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_an_old_file_predicts_what_it_did(path):
    metadata = elmx.load_metadata(path)
    found = answers(elmx.load(path), metadata.get("rows") or MODELS[path.stem][1][:5])
    # Another processor rounds differently, and AutoELM's nodes are float32.
    assert_allclose(found, metadata["answers"], atol=1e-5 if "Auto" in path.stem else 1e-9)


def test_every_kind_of_model_has_a_file():
    assert {path.stem for path in CURRENT.glob("*.elmx")} == set(MODELS)


if __name__ == "__main__":
    write_missing_files()
