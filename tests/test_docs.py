"""The Python examples of each page run, in order, in one namespace."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = {
    str(page.relative_to(ROOT)): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if EXAMPLE.search(text)])
def test_examples_run(page, tmp_path, monkeypatch):
    for package in ("plotnine", "mlforecast"):
        if f"from {package}" in PAGES[page]:
            pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(EXAMPLE.findall(PAGES[page]), 1):
        exec(compile(block, f"{page}, example {number}", "exec"), namespace)
    if "tutorials" in page:
        shown = re.findall(r"\]\(\.\./img/(.+)\)", PAGES[page])
        assert {picture.name for picture in tmp_path.glob("*.png")} == set(shown)
