"""The command as a process, and on the public tables."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import elmx


@pytest.mark.parametrize(
    ("name", "n_train", "kind"),
    [("ames.csv", 2200, "AutoELMRegressor"), ("adult.csv.gz", 32561, "AutoELMClassifier")],
)
def test_raw_tables_agree_with_python(succeed, data_dir, name, n_train, kind):
    raw = pd.read_csv(data_dir / name, dtype=str, keep_default_na=False)
    raw[:n_train].to_csv("train.csv", index=False)
    raw[n_train:].to_csv("test.csv", index=False)
    succeed("fit", "train.csv", "--target", "target", "--set", "effort=fast", "-o", "m")

    X = pd.read_csv(data_dir / name)
    y = X.pop("target")
    model = getattr(elmx, kind)(effort="fast", random_state=0).fit(X[:n_train], y[:n_train])
    predicted = succeed("predict", "m", "test.csv").table["prediction"]
    np.testing.assert_array_equal(predicted, model.predict(X[n_train:]))
    result = json.loads(succeed("evaluate", "m", "test.csv", "--json").out)
    key = "r2" if kind == "AutoELMRegressor" else "accuracy"
    assert result["scores"][key] == pytest.approx(model.score(X[n_train:], y[n_train:]))
    assert result["scores"][key] > max(0.8, result["baseline"][key])


def test_without_the_extra():
    code = (
        "import sys\n"
        "extra = ['pandas', 'pyarrow', 'openpyxl', 'matplotlib', 'chardet']\n"
        "sys.modules.update(dict.fromkeys(extra))\n"
        "from elmx.cli import main\n"
        "assert main(['fit', 'a.csv', '--target', 'y', '-o', 'm']) == 1\n"
        "main(['--help'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert all(command in done.stdout for command in ("fit", "predict", "evaluate", "inspect"))
    assert done.stderr.endswith('pip install ".[cli]"\n')
    assert done.stderr.count("\n") == 1


def test_a_closed_pipe_ends_quietly(trained):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "elmx", "predict", trained / "price", trained / "houses.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_interrupt_leaves_no_file(run, trained, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(elmx.AutoELMRegressor, "predict", interrupt)
    result = run("predict", trained / "price", trained / "houses.csv", "-o", "out.csv")
    assert (result.status, result.err, os.listdir()) == (130, "elmx: interrupted\n", [])


@pytest.mark.skipif(os.name != "posix", reason="Windows has no signal that asks a process to end")
def test_a_signal_leaves_the_old_file_alone_unless_it_is_ignored(trained):
    # Each case is a fork of one process, since the imports take most of the time.
    code = """if True:
        import json, os, pathlib, signal, sys, elmx.cli._reading.features

        def command(number, handler):
            signal.signal(number, handler)
            predict = elmx.AutoELMRegressor.predict
            elmx.AutoELMRegressor.predict = lambda *a: signal.raise_signal(number) or predict(*a)
            sys.exit(elmx.cli.main())

        for number, handler in [
            (signal.SIGTERM, signal.SIG_DFL),
            (signal.SIGHUP, signal.SIG_DFL),
            (signal.SIGHUP, signal.SIG_IGN),
        ]:
            (output := pathlib.Path("out.csv")).write_text("old")
            if not os.fork():
                command(number, handler)
            status = os.waitstatus_to_exitcode(os.wait()[1])
            print(json.dumps([status, os.listdir(), output.read_text().split()[0]]), flush=True)
    """
    arguments = ["predict", trained / "price", trained / "houses.csv", "-o", "out.csv"]
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments])
    assert list(map(json.loads, printed.splitlines())) == [
        [-signal.SIGTERM, ["out.csv"], "old"],
        [-signal.SIGHUP, ["out.csv"], "old"],
        [0, ["out.csv"], "prediction"],
    ]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
@pytest.mark.parametrize("program", [["-m", "elmx"], ["bin/elmx"], ["bin/other"]])
def test_ctrl_c_while_the_command_starts_is_quiet(program):
    Path("bin").mkdir()
    for name in ("elmx", "other"):
        Path("bin", name).write_text("from elmx.cli import main; main()")
    Path("bin/numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    Path("bin/sitecustomize.py").write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    )
    environment = os.environ | {"PYTHONPATH": "bin"}
    done = subprocess.run(
        [sys.executable, *program, "fit"], env=environment, capture_output=True, text=True
    )
    if program == ["bin/other"]:
        assert done.stderr.endswith("KeyboardInterrupt\n")
    else:
        assert (done.returncode, done.stderr) == (130, "elmx: interrupted\n")


def test_files_without_numbers_are_told_apart_by_name(succeed, refuse, trained, monkeypatch):
    def unnumbered(*arguments, **options):
        mode, _, *rest = stat(*arguments, **options)
        return os.stat_result((mode, 0, *rest))

    stat, data = os.stat, shutil.copy(trained / "houses.csv", "a.csv")
    Path("out.csv").write_text("old")
    monkeypatch.setattr("elmx.cli._output.os", SimpleNamespace(stat=unnumbered, path=os.path))
    succeed("predict", trained / "price", data, "-o", "out.csv")
    assert "would overwrite" in refuse("predict", trained / "price", data, "-o", "./a.csv")


def test_a_compressed_output_holds_its_own_name(succeed, trained):
    succeed("predict", trained / "price", trained / "houses.csv", "-o", "out.csv.gz")
    assert Path("out.csv.gz").read_bytes()[10:18] == b"out.csv\0"


def test_no_command(refuse):
    assert "see elmx --help" in refuse()
