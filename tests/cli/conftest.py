import io
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from elmx.cli import main
from tests.cli.houses import delimited


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        # This engine rounds each number correctly.
        return pd.read_csv(io.BytesIO(self.out.encode()), engine="pyarrow")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(*args):
        capsys.readouterr()
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def succeed(run):
    def succeed(*args):
        result = run(*args)
        assert result.status == 0, result.err
        return result

    return succeed


@pytest.fixture
def refuse(run):
    """Runs a command that must end with one line and change no file. Returns the line."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def refuse(*args):
        before, result = files(), run(*args)
        assert result.status in (1, 2)
        assert result.err.startswith("elmx: error: ")
        assert result.err.count("\n") == 1
        assert files() == before
        return result.err

    return refuse


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with houses.csv, and models of its `price` and its `town`."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "houses.csv").write_bytes(delimited())
    for target in ("price", "town"):
        args = ["--target", target, "--set", "effort=fast", "-o", str(folder / target)]
        assert main(["fit", str(folder / "houses.csv"), *args]) == 0
    return folder
