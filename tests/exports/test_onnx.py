"""The ONNX graph, checked against the standard and run by onnxruntime."""

import json

import numpy as np
import onnx
import onnxruntime
from cases import ODD_CATEGORIES, Fitted, assert_scores


def test_it_predicts_as_banach(fitted: Fitted) -> None:
    path = fitted.export("model.onnx", "--format=onnx")
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    scores, *others = session.run(None, {"inputs": fitted.rows.astype(np.float32)})
    assert_scores(scores, fitted.scores, 1e-4)

    notes = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert notes["inputs"] == fitted.names
    if fitted.case.odd:
        assert notes["categories"] == [None, ODD_CATEGORIES, None, None]
    if fitted.labels:
        classes, probabilities = others
        assert [notes["classes"][at] for at in classes] == fitted.labels
        assert np.abs(probabilities - fitted.probabilities).max() <= 1e-6
