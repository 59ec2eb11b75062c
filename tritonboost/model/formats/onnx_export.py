"""An ONNX graph from numbers and labels to `raw`, `value` and a classifier's `probability`."""

import json

import numpy as np

from tritonboost.data.columns import CATEGORY, NUMBER
from tritonboost.features.derived import Subset
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.exporting import exportable
from tritonboost.model.formats.onnx_categories import FeatureGraph

_OPERATORS = {"identity": "Identity", "sigmoid": "Sigmoid", "softmax": "Softmax", "exponent": "Exp"}


def write_onnx(ensemble: Ensemble) -> bytes:
    """The model as a serialised ONNX graph around one `TreeEnsembleRegressor`."""
    try:
        from onnx import TensorProto, helper
    except ImportError:
        raise ImportError("Exporting to ONNX needs: pip install 'tritonboost[onnx]'") from None

    ensemble = exportable(ensemble, can_sort=True)
    trees, n_outputs, columns = ensemble.trees, len(ensemble.bias), ensemble.columns
    numeric, labelled = columns.of_kind(NUMBER), columns.of_kind(CATEGORY)
    for each in ensemble.features.derived:
        if isinstance(each, Subset) and each.column in numeric:
            raise ValueError(
                f"its library listed no labels for column {columns.label(each.column)!r}. Fit it "
                "there on a frame with a categorical type"
            )
    graph = FeatureGraph(ensemble) if labelled else None
    # The trees read the numeric columns and then the derived ones.
    position = trees.feature - np.searchsorted(labelled, trees.feature)
    tree, is_leaf = np.repeat(np.arange(len(trees.sizes)), trees.sizes), trees.left == 0
    node = np.arange(len(tree)) - trees.roots[tree]
    values = trees.value.reshape(len(tree), -1)[is_leaf]
    leaf, place = np.repeat(np.flatnonzero(is_leaf), values.shape[1]), np.arange(values.size)
    attributes = {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_featureids": position,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LT"),
        "nodes_values": trees.threshold,
        "nodes_truenodeids": trees.left,
        "nodes_falsenodeids": np.where(is_leaf, 0, trees.left + 1),
        "nodes_missing_value_tracks_true": trees.default_left,
        "target_treeids": tree[leaf],
        "target_nodeids": node[leaf],
        "target_ids": (place if trees.has_vector_leaves else tree[leaf]) % n_outputs,
        "target_weights": values.ravel(),
        "base_values": ensemble.bias,
    }
    steps = [
        *(graph.steps if graph else ()),
        helper.make_node(
            "TreeEnsembleRegressor", [graph.features if graph else "X"], ["raw"],
            domain="ai.onnx.ml", n_targets=n_outputs,
            **{name: each.tolist() for name, each in attributes.items()},
        ),
        helper.make_node(_OPERATORS[ensemble.link], ["raw"], ["value"]),
    ]  # fmt: skip
    if levels := ensemble.quantile_levels:
        ranks = np.argsort(np.argsort(levels, kind="stable")).tolist()
        steps[-1:] = [
            helper.make_node("Constant", [], ["count"], value_ints=[n_outputs]),
            helper.make_node("Constant", [], ["ranks"], value_ints=ranks),
            helper.make_node("TopK", ["raw", "count"], ["rising", "places"], largest=0),
            helper.make_node("Gather", ["rising", "ranks"], ["value"], axis=1),
        ]
    widths = {"value": n_outputs, "raw": n_outputs}
    about: dict[str, object] = {"feature_names": columns.names}
    if labelled:
        about["categorical_columns"] = labelled
    if ensemble.classes is not None:
        widths["probability"], about["classes"] = max(n_outputs, 2), ensemble.classes.tolist()
        if n_outputs == 1:
            steps.append(helper.make_node("Neg", ["raw"], ["against"]))
            steps.append(helper.make_node("Sigmoid", ["against"], ["first"]))
        joined = ["first", "value"] if n_outputs == 1 else ["value"]
        steps.append(helper.make_node("Concat", joined, ["probability"], axis=1))

    read = ("X", TensorProto.FLOAT, numeric), ("categories", TensorProto.STRING, labelled)
    inputs = [
        helper.make_tensor_value_info(name, kind, ["rows", len(own)])
        for name, kind, own in read
        if own
    ]
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])
        for name, width in widths.items()
    ]
    model = helper.make_model(
        helper.make_graph(steps, "tritonboost", inputs, outputs), ir_version=8,
        producer_name="tritonboost",
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)],
    )  # fmt: skip
    helper.set_model_props(model, {name: json.dumps(each) for name, each in about.items()})
    return bytes(model.SerializeToString())
