"""Rules of the package as a whole."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import elmx

SOURCE = Path(__file__).parents[1] / "src" / "elmx"
MODULES = sorted(SOURCE.rglob("*.py"))

# A module imports only from its own layer and those before it. Unlisted modules are in the third.
LAYERS = {
    "_kernels": 1,
    "_columns": 2,
    "_files": 2,
    "_parallel": 2,
    "_validation": 2,
    "estimators": 4,
    "__init__": 5,
    "baselines": 5,
    "dask": 5,
    "persistence": 5,
    "plot": 5,
    "study": 6,
    "cli": 7,
    "__main__": 7,
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_layers_and_no_private_scikit_learn():
    for path in MODULES:
        own = LAYERS.get(path.relative_to(SOURCE).parts[0].removesuffix(".py"), 3)
        for name in imports(path):
            if name.startswith("elmx."):
                assert LAYERS.get(name.split(".")[1], 3) <= own, (path, name)
            assert not (name.startswith("sklearn") and "._" in name), (path, name)


@pytest.mark.parametrize(
    "build_file", sorted(SOURCE.rglob("meson.build")), ids=lambda p: p.parent.name
)
def test_every_file_is_installed(build_file):
    listed, folder = set(re.findall(r"'([\w.]+)'", build_file.read_text())), build_file.parent
    present = {p.name for p in folder.iterdir() if p.is_file() and p.suffix not in (".pyx", ".pxd")}
    present |= {p.parent.name for p in folder.glob("*/__init__.py")}
    present |= {p.stem + suffix for p in folder.glob("*.pyx") for suffix in ("", ".pyi")}
    assert present - {"meson.build"} <= listed


def test_import_needs_no_optional_package():
    code = (
        "import sys\n"
        "class Absent:\n"
        "    def find_spec(name, *_):\n"
        "        if name in ('pandas', 'polars', 'matplotlib', 'dask', 'pyarrow'):\n"
        "            raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, Absent)\n"
        "import elmx\n"
        "elmx.ELMRegressor().fit([[0], [1], [2]], [0, 1, 2])"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_show_config(capsys, instruction_set):
    elmx.show_config()
    shown = capsys.readouterr().out
    assert f"instruction set: {instruction_set}" in shown
    assert re.search(r"threads: \d+", shown)
