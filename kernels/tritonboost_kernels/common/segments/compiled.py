"""Numba code for lists of nodes with their ranges of rows; see the reference."""

from tritonboost_kernels.cpu.compiling import internal


@internal
def append_segment(segments, tree, node, start, stop):
    """Add a node to a tree's list. A new list starts with `size` and `n_rows` at 0."""
    place = segments.size[tree]
    segments.node[tree, place], segments.before[tree, place] = node, segments.n_rows[tree]
    segments.start[tree, place], segments.stop[tree, place] = start, stop
    segments.size[tree] += 1
    segments.n_rows[tree] += stop - start
