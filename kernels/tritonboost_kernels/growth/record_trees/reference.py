import numpy as np

from tritonboost_kernels.records import GrownTrees


def record_trees(grown: GrownTrees, round_number: np.ndarray, ring: GrownTrees) -> None:
    """End a round: copy its trees to the place of its number in `ring`, and advance the number.

    The arrays of `ring` have one more axis, in front, whose length the number wraps around.
    """
    for output, n_nodes in enumerate(grown.n_nodes):
        place = round_number[output] % len(ring.n_nodes), output
        ring.n_nodes[place], ring.height[place] = n_nodes, grown.height[output]
        for source, target in zip(grown[2:], ring[2:], strict=True):
            target[place][:n_nodes] = source[output, :n_nodes]
    round_number += 1
