"""Decide which features each open node may split on."""

OPS = ["choose_features", "choose_run_features"]
COMPILED = ["choose_features"]
