import numpy as np
import pandas as pd
import pytest

from elmx.study import Results


def results(values, data="t", metric="rmse"):
    rows = [
        (data, m, seed, metric, v, 0) for m, own in values.items() for seed, v in enumerate(own)
    ]
    columns = ["data", "method", "seed", "metric", "value", "seconds"]
    return Results(pd.DataFrame(rows, columns=columns), pd.DataFrame())


TWO = results({"a": 100 + np.arange(7), "b": 1e-7 * np.arange(7), "c": [np.inf]})


def test_markdown(tmp_path):
    text = TWO.to_markdown(tmp_path / "t.md", reference="a")
    assert text.splitlines() == [
        "| Data | Metric | a | b | c |",
        "| --- | --- | ---: | ---: | ---: |",
        r"| t | rmse | 103 ± 2.2 | **3.00e-07 ± 2.2e-07** \* | inf |",
    ]
    assert (tmp_path / "t.md").read_text(encoding="utf-8") == text


def test_latex():
    assert TWO.to_latex(reference="a", digits=1).splitlines() == [
        r"\begin{tabular}{llrrr}",
        r"\hline",
        r"Data & Metric & a & b & c \\",
        r"\hline",
        r"t & rmse & $1 \times 10^{2}$ $\pm$ $2$ & {\boldmath $3 \times 10^{-7}$ $\pm$ "
        r"$2 \times 10^{-7}$}$^*$ & $\infty$ \\",
        r"\hline",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize(
    ("name", "markdown", "latex"),
    [
        ("a|b_c", r"a\|b\_c", r"a\textbar{}b\_c"),
        ("50% & $#", r"50% \& \$\#", r"50\% \& \$\#"),
        (r"\input{x}", r"\\input\{x\}", r"\textbackslash{}input\{x\}"),
        ("<b>[*]", r"\<b\>\[\*\]", r"\textless{}b\textgreater{}{[}{*}{]}"),
        ("a\nb\x1b~^é", r"a b \~^é", r"a b \textasciitilde{}\textasciicircum{}é"),
    ],
)
def test_names_stay_text(name, markdown, latex):
    named = results({name: [1.0]}, name, name)
    assert named.to_markdown().splitlines()[::2] == [
        f"| Data | Metric | {markdown} |",
        f"| {markdown} | {markdown} | 1.00 |",
    ]
    assert named.to_latex().count(latex) == 3


def test_the_best_of_a_users_metric_is_bold_once_its_direction_is_given():
    own = results({"a": [1.0], "b": [2.0]}, metric="gain")
    assert "**" not in own.to_markdown()
    assert "**1.00**" in own.to_markdown(best="min")
    assert "**2.00**" in own.to_markdown(best={"gain": "max"})
    for best, message in [("high", "'min' or 'max'"), ({"loss": "min"}, "must be 'gain'")]:
        with pytest.raises(ValueError, match=message):
            own.to_markdown(best=best)
