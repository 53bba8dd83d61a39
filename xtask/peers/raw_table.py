"""Banach against LightGBM on a raw CSV table whose target is last: test error and bytes.

Unlike the peers beside it, this script is run by hand. It prints a table and draws a picture.
"""

import argparse
import io
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import trees
from raw import Problem

# Small trees are better for their bytes.
LEAVES = (trees.DEFAULT_LEAVES, 4)


@dataclass
class Result:
    name: str
    error: float
    size: int
    file_size: int


def banach(problem: Problem, command: str) -> Result:
    def call(*words: object) -> str:
        return subprocess.check_output([command, *map(str, words), "--quiet"], text=True)

    task = "classify" if problem.classify else "regress"
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.banach")
        report = json.loads(call("fit", problem.train, "--task", task, "-o", model, "--json"))
        flags = ["--probabilities"] if problem.classify else []
        predicted = np.loadtxt(
            io.StringIO(call("predict", model, problem.test, *flags)), delimiter=","
        )
    name = f"Banach, {report['terms']} terms"
    return Result(name, problem.error(predicted), report["bytes"], report["bytes"])


def boosting(problem: Problem, leaves: int) -> list[Result]:
    """The model after more and more rounds, up to the number that early stopping chose."""
    model = trees.fit(problem, leaves)

    def after(rounds: int) -> Result:
        report = trees.report(problem, model, rounds)
        return Result(
            f"LightGBM, {report['trees']} trees of up to {leaves} leaves",
            report["error"],
            report["size"],
            len(model.booster_.model_to_string(num_iteration=rounds).encode()),
        )

    steps = np.unique(np.geomspace(1, model.n_estimators, 30).round())
    return [after(int(rounds)) for rounds in steps]


def draw(ours: Result, curves: list[list[Result]], problem: Problem, path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "text.parse_math": False})
    figure, axes = plt.subplots(figsize=(7.2, 3.8), layout="constrained")
    axes.plot(ours.size, ours.error, "o", color="#d55e00", markersize=9, label=ours.name)
    for curve, colour in zip(curves, ("#0072b2", "#56b4e9"), strict=True):
        sizes, errors = [point.size for point in curve], [point.error for point in curve]
        axes.plot(sizes, errors, "o-", color=colour, markevery=[-1], label=curve[-1].name)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_xlabel("bytes: Banach's whole file, and LightGBM's packed trees as they are added")
    axes.set_ylabel("test error: " + ("root Brier score" if problem.classify else "RMSE"))
    axes.set_title(f"{problem.train.name}: lower and further left is better", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=3, fontsize=8.5, columnspacing=1.0)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--task", choices=["classify", "regress"], required=True)
    parser.add_argument("--banach", default="banach", help="the command to run")
    parser.add_argument("-o", "--output", type=Path, help="the picture to write")
    options = parser.parse_args()
    problem = Problem(options.train, options.test, options.task == "classify")
    ours = banach(problem, options.banach)
    curves = [boosting(problem, leaves) for leaves in LEAVES]
    print("| model | test error | bytes | its own file |\n|---|---|---|---|")
    for result in [ours, *(curve[-1] for curve in curves)]:
        print(f"| {result.name} | {result.error:.5g} | {result.size:,} | {result.file_size:,} |")
    if options.output:
        draw(ours, curves, problem, options.output)


if __name__ == "__main__":
    main()
