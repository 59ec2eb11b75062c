"""Triton code for keeping a round's trees until the host fetches them."""

import torch
import triton.language as tl

from tritonboost_kernels.records import GrownTrees
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@tuned(
    [config(4, BLOCK_NODES=128), config(16, BLOCK_NODES=512)],
    restore_value=["round_ptr"],
    overlapped=True,
)
def _record_trees_kernel(
    grown, round_ptr, ring, ring_length, capacity, size_class, BLOCK_NODES: tl.constexpr
):
    """One program copies one output's tree. It is tiny, and bound by its launch.

    It lets the host issue many rounds before it fetches any tree.
    """
    await_inputs()
    output = tl.program_id(0).to(tl.int64)
    round_number, n_nodes = tl.load(round_ptr + output), tl.load(grown.n_nodes + output)
    place = (round_number % ring_length).to(tl.int64) * tl.num_programs(0) + output
    for base in range(0, n_nodes, BLOCK_NODES):
        index = base + tl.arange(0, BLOCK_NODES)
        source, target, inside = (
            output * capacity + index,
            place * capacity + index,
            index < n_nodes,
        )
        left, split = tl.load(grown.left + source, inside), tl.load(grown.split + source, inside)
        gain, cover = tl.load(grown.gain + source, inside), tl.load(grown.cover + source, inside)
        tl.store(ring.threshold + target, tl.load(grown.threshold + source, inside), inside)
        tl.store(ring.weight + target, tl.load(grown.weight + source, inside), inside)
        tl.store(ring.left + target, left, inside)
        tl.store(ring.split + target, split, inside)
        tl.store(ring.gain + target, gain, inside)
        tl.store(ring.cover + target, cover, inside)
    tl.store(ring.height + place, tl.load(grown.height + output))
    tl.store(ring.n_nodes + place, n_nodes)
    tl.debug_barrier()  # every thread has read the number
    tl.store(round_ptr + output, round_number + 1)


def record_trees(grown: GrownTrees, round_number: torch.Tensor, ring: GrownTrees) -> None:
    """End a round: copy its trees to a ring buffer, and count the round; see the reference."""
    ring_length, n_outputs, capacity = ring.left.shape
    _record_trees_kernel[(n_outputs,)](
        grown, round_number, ring, ring_length, capacity, size_class(capacity)
    )
