"""Random models with every kind of node, and the plainest evaluator of them."""

import numpy as np

from tritonboost import Model
from tritonboost.data.columns import Columns
from tritonboost.features.derived import Nonzero, Subset
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.assembly import Assembly, Node, Test

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, 3.0, 33.0, 33.7, -0.5, 1e30]
# For each: the depth of its trees, the chance that a node is a leaf, and the number of trees.
SHAPES = {
    "plain": (4, 0.2, 6),
    "symmetric": (3, 0, 6),
    "sets": (4, 0.2, 4),
    "lopsided": (15, 0, 2),
    "large": (11, 0, 2),  # more nodes than an int32 numbers, and more cuts than a byte
}


def make_ensemble(shape, n_features=5, seed=0):
    rng, (depth, chance, n_trees) = np.random.default_rng(seed), SHAPES[shape]
    assembly = Assembly(Columns(n_features, None))

    def make_test():
        column, side = int(rng.integers(n_features)), int(rng.integers(2))
        if shape == "sets" and rng.random() < 0.5:
            return Test(
                Subset(column, tuple(rng.choice([0, 1, 3, 33, 70], 2, False).tolist())), 0.5, side
            )
        threshold = rng.choice(SPECIAL[1:]) if rng.random() < 0.1 else rng.normal()
        return Test(Nonzero(column) if rng.random() < 0.1 else column, threshold, side)

    for tree in range(n_trees):
        by_level = [make_test() for _ in range(depth)]

        def describe(path, tree=tree, by_level=by_level):
            is_side_branch = shape == "lopsided" and path.endswith("l")
            if (
                len(path) == depth
                or rng.random() < chance * bool(path)
                or is_side_branch
                or tree == 4
            ):
                return Node(value=rng.normal(), cover=rng.choice([0, 1, 5.5], p=[0.1, 0.5, 0.4]))
            test = by_level[len(path)] if shape == "symmetric" else make_test()
            if shape == "lopsided":
                test = test._replace(threshold=test.threshold - 2)
            return Node(test, (path + "l", path + "r"))

        assembly.add_tree("", describe)
    return Ensemble(
        assembly.trees(), np.array([0.1, -0.2]), "any", "square", assembly.columns, None,
        features=assembly.features({}),
    )  # fmt: skip


def make_rows(n_rows, ensemble):
    """Some values are special, and some lie on a threshold."""
    rng, shape = np.random.default_rng(1), (n_rows, ensemble.columns.count)
    choices = (
        rng.normal(size=shape),
        rng.choice(SPECIAL, shape),
        rng.choice(ensemble.trees.threshold, shape),
    )
    return np.choose(rng.integers(0, 3, shape), choices).astype(np.float32)


def branch_by_loop(ensemble, node, row):
    """The column that a node reads, and whether the row goes right."""
    trees, column, derived = ensemble.trees, ensemble.trees.feature[node], None
    if column >= ensemble.columns.count:
        derived = ensemble.features.derived[column - ensemble.columns.count]
        column = derived.column
    value = row[column]
    if np.isnan(value) or (isinstance(derived, Nonzero) and abs(value) <= 1e-35):
        return column, not trees.default_left[node]
    if isinstance(derived, Subset):
        return column, value >= 0 and np.floor(value) in derived.codes
    return column, value >= trees.threshold[node]


def leaf_by_loop(ensemble, tree, row):
    root, node = ensemble.trees.roots[tree], 0
    while left := ensemble.trees.left[root + node]:
        node = left + branch_by_loop(ensemble, root + node, row)[1]
    return node


def predict_with_every_test(device="cpu"):
    for shape in "sets", "large":
        model = Model(ensemble := make_ensemble(shape))
        X = make_rows(40, ensemble)
        model.predict(X, device=device), model.predict(X, output="leaf", device=device)
        model.shap_values(X[:3], device=device)
        if shape == "sets":
            model.shap_interaction_values(X[:3], device=device)
