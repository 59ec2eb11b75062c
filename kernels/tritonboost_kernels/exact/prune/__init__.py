"""Pruning a grown tree by `gamma`, and the leaves that its rows end in."""

OPS = ["prune_tree", "settle_rows"]
