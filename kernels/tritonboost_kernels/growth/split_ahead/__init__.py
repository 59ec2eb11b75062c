"""Grow a tree by loss in few steps, by splitting leaves before their turn has come."""

OPS = ["split_ahead", "keep_reached_nodes"]
