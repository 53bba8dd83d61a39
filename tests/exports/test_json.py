"""The JSON export, evaluated by the formula in docs/export.md."""

import json
from math import comb, factorial
from typing import Any

import numpy as np
from cases import Array, Fitted, assert_scores


def features(model: dict[str, Any], rows: Array) -> Array:
    columns = []
    for column, described in zip(rows.T, model["inputs"], strict=True):
        filled = np.nan_to_num(column, nan=described["fill"] or 0.0)
        if described["categories"] is None:
            columns.append(filled)
        else:
            columns += [filled == at for at in range(len(described["categories"]))]
    return (np.column_stack(columns) - (model["shift"] or 0)) / (model["scale"] or 1)


def kernel(described: dict[str, Any], x: Array, z: Array) -> Array:
    r = np.linalg.norm(x - z, axis=1)
    match described["kernel"]:
        case "linear":
            return x @ z
        case "polynomial":
            return (x @ z + described["offset"]) ** described["degree"]
        case "matern":
            p = int(described["nu"])
            t = np.sqrt(2 * described["nu"]) * r / described["width"]
            powers = (comb(p, k) * factorial(2 * p - k) * (2 * t) ** k for k in range(p + 1))
            return np.exp(-t) * sum(powers) / factorial(2 * p)
        case _:
            return np.exp(-described["gamma"] * r ** described.get("alpha", 2))


def test_it_holds_the_whole_model(fitted: Fitted) -> None:
    text = fitted.export("model.json", "--format=json").read_text(encoding="utf-8")
    model = json.loads(text)
    x, s = features(model, fitted.rows), np.array(model["feature_scales"] or 1.0)
    scores = np.tile(model["bias"], (len(x), 1))
    terms = zip(model["kernels"], model["centres"], model["weights"], strict=True)
    for described, centre, weights in terms:
        scores += np.outer(kernel(described, s * x, s * np.array(centre)), weights)
    assert_scores(scores, fitted.scores, 1e-9)
