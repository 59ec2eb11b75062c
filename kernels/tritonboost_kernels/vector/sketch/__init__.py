"""Shrink the gradients of many outputs to a few columns, on which one tree can find its splits.

A *direction* is a unit vector over the outputs. Its column holds the gradient and the hessian of a
step along it, so a split's gain there is its true gain for leaves that may only move that way.
SketchBoost (Iosipoi and Vakhrushev, 2022) draws its directions at random. Ours are random mixes of
the last tree's leaves, which is a step of power iteration towards what trees can still explain.
"""

OPS = ["choose_directions", "sketch_gradients", "share_maxima"]
COMPILED = ["sketch_gradients"]
