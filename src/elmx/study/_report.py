"""A reproduction as one HTML page that needs no other file."""

from __future__ import annotations

import base64
from html import escape
from typing import Any

import pandas as pd

import elmx
from elmx.study._protocol import Protocol, Section
from elmx.study._tables import SIGNIFICANCE_LEVEL

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2127; max-width: 76rem; margin: 2rem auto;
       padding: 0 1rem; }
h2 { margin-top: 2.5rem; }
p { max-width: 52rem; }
nav a { margin-right: 1rem; white-space: nowrap; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .55rem; border-bottom: 1px solid #dde1e6; text-align: right;
         vertical-align: top; white-space: nowrap; }
th:first-child, .failures td { text-align: left; white-space: normal; }
small { display: block; color: #5f6b7c; font-weight: normal; font-size: 12px; }
.published { color: #a85400; }
.better { color: #1c6e42; }
.worse { color: #ac2f33; }
.warning { background: #fff3d6; padding: .6rem 1rem; }
img { max-width: 100%; margin-top: 1rem; }
"""
_KEY = f"""<p>Each cell has our mean ± standard deviation, and under it
<span class="published">the published figure</span>. <span class="better">▲</span> and
<span class="worse">▼</span> mark a method that is better or worse than the table's reference, by
a paired Wilcoxon test with Holm's correction within the data set (p &lt; {SIGNIFICANCE_LEVEL}).
Five runs or fewer can never reach that level. Point at a cell for its 95% interval.</p>"""


def _number(value: float) -> str:
    return f"{value:.4f}" if 0.01 <= abs(value) < 10 else f"{value:.3g}"


def _with_spread(mean: float, std: float) -> str:
    return _number(mean) + ("" if pd.isna(std) else f" ± {std:.2g}")


def _cell(cell: Any) -> str:
    ours, hint = "–", ""
    if pd.notna(cell["mean"]):
        ours = _with_spread(cell["mean"], cell["std"])
        hint = (
            f"{cell['n']:.0f} runs; 95% interval {_number(cell['low'])} to {_number(cell['high'])}"
        )
    if cell["p_holm"] < SIGNIFICANCE_LEVEL:
        better = (cell["difference"] > 0) == cell["metric"].endswith("accuracy")
        ours = (
            '<span class="better">▲</span> ' if better else '<span class="worse">▼</span> '
        ) + ours
    if pd.notna(cell["published"]):
        theirs = _with_spread(cell["published"], cell["published_std"])
        ours += f'<small class="published">{theirs}</small>'
    return f'<td title="{hint}">{ours}</td>'


def _table(cells: pd.DataFrame, reference: str | None) -> str:
    """A row per method and a column per data set, for one metric."""
    names, metric = cells["data"].unique(), escape(cells["metric"].iloc[0])
    rows = [f"<th>{metric}</th>" + "".join(f"<th>{escape(name)}</th>" for name in names)]
    for method, own in cells.groupby("method", sort=False):
        by_data = {cell["data"]: _cell(cell) for _, cell in own.iterrows()}
        label = escape(method) + "<small>reference</small>" * (method == reference)
        rows.append(f"<th>{label}</th>" + "".join(by_data.get(name, "<td></td>") for name in names))
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="scroll"><table>{body}</table></div><br>'


def _section(number: int, section: Section, cells: pd.DataFrame, figure: bytes | None) -> str:
    title = escape(section.title)
    parts = [
        f'<h2 id="s{number}">{title}</h2>',
        f"<p>{escape(section.note)} Runs: {cells['n'].max():.0f}.</p>",
    ]
    parts += [_table(own, section.reference) for _, own in cells.groupby("metric", sort=False)]
    if figure is not None:
        source = f"data:image/png;base64,{base64.b64encode(figure).decode()}"
        parts.append(f'<img alt="{title}, one panel per data set" src="{source}">')
    return "\n".join(parts)


def render(
    protocol: Protocol,
    parts: list[tuple[Section, pd.DataFrame, bytes | None]],
    failures: pd.DataFrame,
    seconds: float,
    quick: bool,
    left_out: dict[str, str],
) -> str:
    title = f"Reproducing {escape(protocol.title)}"
    body = [
        f"<h1>{title}</h1>",
        f"<p>Measured with elmx {elmx.__version__}; the runs took {seconds / 60:.1f} minutes in "
        f"all. The published figures are from “{escape(protocol.citation)}”.</p>",
    ]
    if quick:
        body.append(
            '<p class="warning">This is a quick run, with few runs, small searches and short '
            "tables. It shows that everything works. Do not compare its figures with the "
            "paper's.</p>"
        )
    for name, reason in left_out.items():
        body.append(f'<p class="warning">The experiment {name} is left out. {escape(reason)}</p>')
    if len(failures):
        body.append(f'<p class="warning">{len(failures)} runs failed, and are left out below.</p>')
        body.append(failures.to_html(index=False, border=0, classes="failures", escape=True))
    links = (f'<a href="#s{i}">{escape(part[0].title)}</a>' for i, part in enumerate(parts))
    body += [
        _KEY,
        f"<nav>{' '.join(links)}</nav>",
        *(_section(i, *part) for i, part in enumerate(parts)),
    ]
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{title}</title><style>{_STYLE}</style></head><body>",
            *body,
            "</body></html>\n",
        ]
    )
