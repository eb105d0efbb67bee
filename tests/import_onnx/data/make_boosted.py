#!/usr/bin/env python3
"""Trains tiny XGBoost and LightGBM models, and writes them as make_cases.py writes its own.

Needs `pip install xgboost lightgbm scikit-learn onnxmltools onnxruntime`.
"""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import xgboost
from onnx import numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType

generator = np.random.default_rng(0)
# Coarse features land on thresholds, and some are missing.
features = (generator.integers(-4, 5, (300, 3)) / 2).astype(np.float32)
target = features[:, 0] - features[:, 1] * features[:, 2]
features[generator.random(features.shape) < 0.1] = np.nan
given = features[:12]


def write(name: str, estimator: Any, labels: Any) -> None:
    types = [("x", FloatTensorType(list(given.shape)))]
    estimator.fit(features, labels)
    if name.startswith("xgboost"):
        model = onnxmltools.convert_xgboost(estimator, name, types)
    else:
        model = onnxmltools.convert_lightgbm(estimator, name, types, zipmap=False)
    results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": given})
    model.graph.initializer.append(numpy_helper.from_array(given, "given:x"))
    for info, result in zip(model.graph.output, results, strict=True):
        model.graph.initializer.append(numpy_helper.from_array(result, f"expected:{info.name}"))
    onnx.save(model, Path(__file__).with_name(f"{name}.onnx"))


def main() -> None:
    small = {"n_estimators": 2, "max_depth": 2, "learning_rate": 0.8, "n_jobs": 1}
    for kind, labels in (("binary", target > 0.5), ("classes", np.digitize(target, [-1, 1]))):
        write(f"xgboost_{kind}", xgboost.XGBClassifier(**small), labels.astype(int))
        write(f"lightgbm_{kind}", lightgbm.LGBMClassifier(**small, verbose=-1), labels.astype(int))
    write("xgboost_regression", xgboost.XGBRegressor(**small), target)
    write("lightgbm_regression", lightgbm.LGBMRegressor(**small, verbose=-1), target)


if __name__ == "__main__":
    main()
