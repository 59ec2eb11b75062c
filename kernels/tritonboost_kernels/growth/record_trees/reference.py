"""NumPy reference for keeping a round's trees until the host fetches them."""

import numpy as np

from tritonboost_kernels.records import GrownTrees


def record_trees(grown: GrownTrees, round_number: np.ndarray, ring: GrownTrees) -> None:
    """End a round: copy its trees to a ring buffer, and count the round.

    - `grown`: the round's trees. Only the nodes in use are copied.
    - `round_number`: int32 (outputs,), each advanced by 1.
    - `ring`: like `grown` with one more axis in front. The trees go to the place of the round
      number, which wraps around that axis.
    """
    for output, n_nodes in enumerate(grown.n_nodes):
        place = round_number[output] % len(ring.n_nodes), output
        ring.n_nodes[place], ring.height[place] = n_nodes, grown.height[output]
        for source, target in zip(grown[2:], ring[2:], strict=True):
            target[place][:n_nodes] = source[output, :n_nodes]
    round_number += 1
