"""Rules of the package as a whole."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import elmx
from elmx._auto.losses import LOSSES
from elmx._auto.members.base import Member

SOURCE = Path(__file__).parents[1] / "src" / "elmx"
MODULES = sorted(SOURCE.rglob("*.py"))

# A module imports only from its own row and those above it.
LAYERS = [
    ["_typing"],
    ["_kernels"],
    ["_utils"],
    ["_data", "_config"],
    ["_solvers"],
    ["_layers"],
    ["activations", "aggregation", "readout", "selection", "search", "preprocessing"],
    ["_auto", "_members"],
    ["estimators"],
    ["__init__", "baselines", "persistence", "_export", "dask", "plot", "_report"],
    ["study"],
    ["cli", "__main__"],
]
ROWS = {name: row for row, names in enumerate(LAYERS) for name in names}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_module(parts):
    path = SOURCE.joinpath(*parts)
    return path.is_dir() or any(path.with_suffix(end).exists() for end in (".py", ".pyx"))


def layer_faults(package, source):
    """What is wrong with a module of this top-level package, or with this top-level module."""
    if package not in ROWS:
        yield f"{package} is in no layer"
        return
    for name in imports(source):
        library, *parts = name.split(".")
        if library == "sklearn" and "._" in name:
            yield f"{name} is private to scikit-learn"
        if library != "elmx" or not parts:
            continue
        if ROWS[parts[0] if is_module(parts[:1]) else "__init__"] > ROWS[package]:
            yield f"{name} is in a later layer"
        if re.match("_[^_]", parts[-1]) and parts[0] != package and not is_module(parts):
            yield f"{name} is private to its package"


def test_layers():
    for path in MODULES:
        package = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        assert list(layer_faults(package, path.read_text(encoding="utf-8"))) == [], path


@pytest.mark.parametrize(
    ("package", "source", "fault"),
    [
        ("_unheard_of", "", "is in no layer"),
        ("_data", "from elmx._solvers.ridge import fit_ridge", "is in a later layer"),
        ("_solvers", "from elmx import ELMRegressor", "is in a later layer"),
        ("dask", "from elmx.estimators._lea import _LEAEnsemble", "is private to its package"),
        ("cli", "from sklearn.utils._tags import Tags", "is private to scikit-learn"),
    ],
)
def test_the_layer_test_finds_each_fault(package, source, fault):
    (found,) = layer_faults(package, source)
    assert found.endswith(fault)


def import_circle(sources):
    """Modules that import each other in a circle, if any, given each one's source by its name.

    Imports inside functions count, and so do those for type checking.
    """

    def module_of(name):
        return name if name in sources else name.rpartition(".")[0]

    graph = {name: set(map(module_of, imports(source))) for name, source in sources.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def package_sources():
    def name(path):
        parts = path.relative_to(SOURCE.parent).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    return {name(path): path.read_text(encoding="utf-8") for path in MODULES}


def test_no_imports_go_in_a_circle():
    assert import_circle(package_sources()) == set()


@pytest.mark.parametrize(
    "addition",
    [
        "from elmx._auto.ensemble import Ensemble",
        "def late():\n    from elmx._auto import ensemble",
        "if TYPE_CHECKING:\n    import elmx._auto.ensemble",
    ],
)
def test_a_circle_is_found(addition):
    sources = {
        "elmx._auto.ensemble": "from elmx._auto.members.base import Member",
        "elmx._auto.members.base": "from elmx._auto import tuning",
        "elmx._auto.tuning": "",
    }
    assert import_circle(sources) == set()
    assert import_circle(sources | {"elmx._auto.tuning": addition}) == set(sources)


def test_only_their_own_modules_ask_for_the_type_of_a_loss_or_a_member():
    homes = {
        kind.__name__: kind.__module__ for kind in (*Member.__subclasses__(), *LOSSES.values())
    }
    for name, source in package_sources().items():
        asked = re.findall(r"isinstance\(.*?, (.*)", source)
        named = {word for types in asked for word in re.findall(r"\w+", types)} & set(homes)
        assert {homes[kind] for kind in named} <= {name}


def test_few_private_modules_lie_at_the_top():
    assert len(list(SOURCE.glob("_[!_]*.py"))) <= 4
    assert len(list(SOURCE.glob("_auto/*.py"))) <= 8


def test_no_class_name_is_defined_twice():
    texts = (path.read_text(encoding="utf-8") for path in [*MODULES, *SOURCE.rglob("*.pyx")])
    names = [name for text in texts for name in re.findall(r"^(?:cdef )?class (\w+)", text, re.M)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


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
        "        if name in ('pandas', 'polars', 'matplotlib', 'dask', 'pyarrow', 'onnx'):\n"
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
