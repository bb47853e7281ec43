"""elmx beside the other ELM libraries, each installed in its own environment under .peers/.

python -m benchmarks.peers [--only hpelm intelelm] [--chart FILE]
python -m benchmarks.peers --rvfl    (needs python3.12 on the PATH, for gfdl)
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

import elmx
from benchmarks import numpy_recipe, side_by_side, tables
from benchmarks.peer_worker import DEPTH
from benchmarks.timing import geometric_mean, print_table
from elmx._utils.parallel import thread_count

HOME = Path(__file__).parents[1] / ".peers"
PEERS = {
    "hpelm": ["hpelm==1.0.10"],
    "scikit-elm": ["scikit-elm==0.21a0", "dask[array,dataframe,distributed]"],
    "pyoselm": ["pyoselm==1.2.0"],
    "pyrcn": ["pyrcn==0.1.0", "torch==2.13.0"],
    "intelelm": ["intelelm==1.3.0", "numpy<2"],
    "graforvfl": ["graforvfl==2.2.0"],
}
RVFL_PEERS = {"graforvfl": PEERS["graforvfl"], "gfdl": ["gfdl==0.2.0"]}
CASES = [("letter", 200), ("letter", 1000), ("california", 200)]
CASE_NAMES = [f"{name}, {width:,} nodes" for name, width in CASES]


def python_with(library):
    if library == "elmx":
        return sys.executable
    python, done = HOME / library / "bin" / "python", HOME / library / "installed"
    if not done.exists():
        print(f"Installing {library}", flush=True)
        base = "python3.12" if library == "gfdl" else sys.executable
        subprocess.run([base, "-m", "venv", "--clear", HOME / library], check=True)
        packages = (PEERS | RVFL_PEERS)[library]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        done.touch()
    return python


def write_case(name):
    """75% of the table for training, z-scored, with classes one-hot."""
    X, X_test, y, y_test = train_test_split(*tables.load(name), random_state=0)
    arrays = numpy_recipe.prepare((X, y), (X_test, y_test), classify=name == "letter")
    np.savez(HOME / name, **dict(zip(("X", "T", "X_test", "T_test"), arrays, strict=True)))


def measure(library, name, width, threads, job="fit"):
    limits = {f"{prefix}_NUM_THREADS": str(threads) for prefix in ("OMP", "OPENBLAS", "MKL")}
    arguments = [library, HOME / f"{name}.npz", str(width), job]
    command = [python_with(library), "-m", "benchmarks.peer_worker", *arguments]
    done = subprocess.run(command, env=os.environ | limits, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{library} failed on {name}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def slowdowns(results, library, job):
    pairs = zip(results[library], results["elmx"], strict=True)
    return [theirs[job] / ours[job] for theirs, ours in pairs]


def report(results, threads):
    rows = [
        [
            library,
            *(f"{1e3 * case['fit']:,.0f} ms ({case['score']:.3f})" for case in cases),
            f"{geometric_mean(slowdowns(results, library, 'fit')):.1f}×",
            " / ".join(f"{ratio:.1f}×" for ratio in slowdowns(results, library, "predict")),
        ]
        for library, cases in results.items()
    ]
    header = [f"{threads} thread{'s' * (threads > 1)}", *CASE_NAMES, "Fit ÷ elmx", "Predict ÷ elmx"]
    print_table(header, rows)


def compare_rvfl():
    """On one thread. Of the peers, only gfdl has the ensemble deep form, and only for classes."""
    jobs = [(*case, "rvfl") for case in CASES] + [("letter", 200, "deep")]
    rows = []
    for name, width, job in jobs:
        ours = measure("elmx", name, width, 1, job)
        row = [f"{name}, {width:,} nodes" + f" × {DEPTH} layers" * (job == "deep")]
        row.append(f"{1e3 * ours['fit']:,.0f} ms ({ours['score']:.3f})")
        for library in RVFL_PEERS:
            if job == "deep" and library != "gfdl":
                row.append("")
                continue
            theirs = measure(library, name, width, 1, job)
            row.append(f"{theirs['fit'] / ours['fit']:.1f}× as long ({theirs['score']:.3f})")
        rows.append(row)
    print_table(["RVFL, one thread", "elmx", *RVFL_PEERS], rows)


def draw(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 2.8), layout="constrained")
    colours = ["#1f6fb2" if library == "elmx" else "#b0b7bf" for library in results]
    for i, axes in enumerate(figure.subplots(1, len(CASES), sharey=True)):
        bars = axes.barh(
            list(results), [1e3 * cases[i]["fit"] for cases in results.values()], color=colours
        )
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        axes.set(title=CASE_NAMES[i], xlabel="milliseconds to fit, on one thread")
        axes.margins(x=0.2)
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--chart", type=Path, help="write a bar chart of the fit times")
    parser.add_argument("--rvfl", action="store_true", help="compare RVFL instead of the ELM")
    options = parser.parse_args()
    HOME.mkdir(exist_ok=True)
    for library in RVFL_PEERS if options.rvfl else options.only:
        python_with(library)
    for name in ("letter", "california", "abalone"):
        write_case(name)

    elmx.show_config()
    if options.rvfl:
        compare_rvfl()
        return
    for threads in sorted({1, thread_count(None)}):
        results = {
            library: [measure(library, *case, threads) for case in CASES]
            for library in ["elmx", *options.only]
        }
        report(results, threads)
        if options.chart and threads == 1:
            draw(results, options.chart)
    if "intelelm" in options.only:
        ours, theirs = (
            measure(name, "abalone", 25, 1, "search")["candidate"] for name in ("elmx", "intelelm")
        )
        row = [
            "abalone, 25 nodes",
            f"{1e3 * ours:.3f} ms",
            f"{1e3 * theirs:.2f} ms",
            f"{theirs / ours:.0f}×",
        ]
        print_table(["Per candidate, one thread", "elmx", "intelelm", "Ratio"], [row])
    side_by_side.limit()


if __name__ == "__main__":
    main()
