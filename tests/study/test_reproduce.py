import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import elmx
from elmx import plot
from elmx.cli import main
from elmx.study import reproduce
from elmx.study._meta_qec import META_QEC
from elmx.study._reproduce import PROTOCOLS

pytestmark = pytest.mark.usefixtures("openml")


def test_missing_data_and_unknown_names_say_what_to_do(tmp_path):
    with pytest.raises(OSError, match=r"no route.*--data DIR"):
        reproduce("lea-eelm", out=tmp_path)
    with pytest.raises(FileNotFoundError, match=r"no auto_price\.csv"):
        reproduce("meta-qec", out=tmp_path, data=tmp_path)
    with pytest.raises(ValueError, match="'main', 'sizes'"):
        reproduce("lea-eelm", out=tmp_path, only=["iris"])
    assert not list(tmp_path.iterdir())


def test_sinc_needs_no_download(tmp_path):
    results = reproduce("meta-qec", out=tmp_path, only=["sinc_noise_0.2"], quick=True, n_runs=1)
    assert results["sinc"].scores("sinc_noise_0.2")["ELM"].max() < 0.02
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "quick run" in page
    assert "0.00382" in page


def test_every_experiment_stands_beside_its_published_figures(data_dir, tmp_path):
    only = ["pima", "sinc", "segment_deduplicated"]
    results = reproduce("lea-eelm", out=tmp_path, data=data_dir, only=only, quick=True, n_runs=1)
    assert not any(len(result.failures) for result in results.values())
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["section"].nunique() == 13
    assert summary["mean"].notna().all()
    assert summary["published"].count() == 5 * 2 + 6 + 8 + 4 + 10 + 3 * 2 + 8
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'(?:src|href)="(data:|#|.)', page)) == {"data:", "#"}
    assert page.count("<img") == 5


def test_significance_marks_and_failures_are_shown_as_text(data_dir, tmp_path, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("<script>")

    monkeypatch.setattr(elmx.AutoELMRegressor, "fit", broken)
    reproduce("meta-qec", out=tmp_path, data=data_dir, only=["auto_mpg"], n_runs=12, quick=True)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "12 runs failed" in page
    assert "<script>" not in page
    assert re.search(r"Improved Meta-ELM</th><td [^>]*><span class=\"worse\">", page)
    assert re.search(r"auto radius</th><td [^>]*><span class=\"better\">", page)
    assert re.search(
        r"Meta-LSTM</th><td [^>]*>[^–]*?0\.\d+ ± [^<]*<small class=\"published\">0.1109", page
    )


def test_traffic_is_predicted_from_earlier_counts_and_set_beside_the_published(data_dir, tmp_path):
    results = reproduce("meta-qec", out=tmp_path, data=data_dir, only="pems_flow", n_runs=1)
    scores = results["traffic"].scores("pems_flow").iloc[0]
    counts = pd.read_csv(data_dir / "pems_flow.csv.gz").query("part == 'test'")["target"]
    assert_allclose(scores["The last count"], np.sqrt(np.mean(counts.diff()[12:] ** 2)))
    assert 9 < scores["Meta-QEC-ELM, defaults"] < scores["Linear"] < scores["The last count"]
    summary = pd.read_csv(tmp_path / "summary.csv").set_index("method")
    assert list(summary.loc[["LSTM", "Stacked autoencoders"], "published"]) == [9.9, 9.6]


def test_missing_traffic_counts_are_an_error_only_if_asked_for(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"pems_flow\.csv"):
        reproduce("meta-qec", out=tmp_path, only="traffic")
    sinc, _, traffic = META_QEC.experiments
    sinc = replace(sinc, methods=lambda *_: {"ELM": elmx.ELMRegressor(n_hidden=5)})
    short = replace(META_QEC, experiments=(sinc, traffic), sections=())
    monkeypatch.setitem(PROTOCOLS, "meta-qec", short)
    assert list(reproduce("meta-qec", out=tmp_path, n_runs=1)) == ["sinc"]
    assert "traffic is left out" in (tmp_path / "report.html").read_text(encoding="utf-8")
    (tmp_path / "pems_flow.csv").write_text("time,part,target\n2016-01-04,train,3\n")
    with pytest.raises(ValueError, match="over 12 rows in each part"):
        reproduce("meta-qec", out=tmp_path, data=tmp_path)


def test_the_traffic_page_runs(data_dir, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "traffic.md").read_text(encoding="utf-8")
    shutil.copy(data_dir / "pems_flow.csv.gz", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    exec("".join(re.findall(r"^```py\n(.*?)^```", page, re.S | re.M)), names)
    assert f"The RMSE is {names['rmse']:.1f} " in page


def test_plots_draw_the_numbers_and_keep_names_as_text(tmp_path):
    figure, scores = Figure(), {r"$\bad$": [1.0, 3.0], "b": [4.0, 6.0]}
    axes = iter(figure.subplots(5))
    assert_allclose(plot.paired_runs(scores, ax=next(axes)).lines[-1].get_ydata(), [2, 5])
    assert_allclose(plot.mean_scores(scores, ax=next(axes)).lines[0].get_xdata(), [2, 5])
    sizes = plot.ensemble_size({5: [1, 3], 1: [4, 6]}, ax=next(axes))
    assert_allclose(sizes.lines[0].get_xydata(), [[1, 5], [5, 2]])
    history = {r"$\bad$": {"best": [2, 1], "mean": [3, 2]}}
    assert_allclose(plot.convergence(history, ax=next(axes)).lines[1].get_ydata(), [3, 2])
    curves = plot.fitted_curves(
        {"m": SimpleNamespace(predict=np.square)}, [0, 2], [0, 4], ax=next(axes)
    )
    assert_allclose(curves.lines[0].get_xydata()[-1], [2, 4])
    figure.savefig(tmp_path / "all.png")


def test_the_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", "lea-eelm", "--only", "sinc,identity", "--runs", "3"]) == 0
    assert "3/3" in capsys.readouterr().err
    assert pd.read_csv("results/lea-eelm/runs.csv")["value"].max() < 1e-6
    assert main(["reproduce", "meta-qec"]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "--data DIR" in message
