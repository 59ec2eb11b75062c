"""The arrays that ops hand to each other: NumPy arrays for references, tensors for kernels.

The trees of one round, one for each output, grow side by side, so most arrays start with a tree
axis. Every per-node array and list is `(trees, capacity)`, and one offset serves them all.

A *bin* is a feature's value as a byte: the number of the feature's *cuts* at or below it. A
*margin* is a raw prediction, before the link function. A node's *weight* is its prediction, as in
XGBoost, and it is *open* while its best split is being sought. `capacity` is the most nodes that a
tree can have.
"""

from typing import Any, NamedTuple

Array = Any

N_BINS = 256
MISSING_BIN = 255  # in a feature with missing values; elsewhere an ordinary bin
GROUP_FEATURES = 16  # features that one histogram program sums
PLANE_BITS = 15  # magnitude bits that a histogram sums in one pass
PLANE_ROWS = 1 << 16  # rows of one plane whose sum fits an int32
NOISE_BITS = 16  # random bits that round one value
N_BUCKETS = 256  # of an exact sum
MAX_ROWS = (1 << 30) - 1  # positions in both halves of `Gradients.entries` fit an int32
MAX_FEATURES = 1 << 21  # a split's code, and an offset in a histogram, fit an int32
TILE = 2048  # entries of a sorted column that one program regroups
MAX_TILES = (1 << 31) // TILE - 1  # an entry's number and a direction fit 32 bits
SIFTED_NODES = 256  # sifting notes a row's node in a byte
MAX_POOL = 4096  # nodes of a tree that splits ahead, which one program holds in registers
MAX_AHEAD = 32  # leaves that such a tree splits in one step
FINISHED = 2  # the side of an entry whose row has reached its leaf


def padded_width(n_features: int) -> int:
    """`n_features` rounded up to a multiple of `GROUP_FEATURES`: the width of `Bins.by_row`."""
    return -(-n_features // GROUP_FEATURES) * GROUP_FEATURES


class Bins(NamedTuple):
    """A binned table, stored twice: histograms read whole rows, and splits read one column."""

    by_row: Array  # uint8 (rows, padded width)
    by_column: Array  # uint8 (columns, rows)
    n_cuts: Array  # int32 (features,)
    has_missing: Array  # int32 (features,), 0 or 1
    # int32 (trees, features): the column that each tree reads for a feature, if trees have columns
    # of their own. A group of features is a group of columns, in order. None if the two are alike.
    columns: Array | None = None

    def of_trees(self, trees: slice) -> "Bins":
        """The same table with `columns` cut to `trees`, for an op that is given just those."""
        return self if self.columns is None else self._replace(columns=self.columns[trees])


class SiftedTable(NamedTuple):
    """A training table whose rows stay in place while trees grow; see `growth.sift`."""

    bins: Bins
    row_nodes: Array  # uint8 (outputs, rows): each row's node, at most one level above its leaf


class Layout(NamedTuple):
    """The exact method's values, and where each feature's column lies in `SortedColumns`.

    A *tile* is up to `TILE` neighbouring entries of one column. Every column has at least one.
    """

    by_column: Array  # float32 (features, rows): the values, NaN where missing
    start: Array  # int32 (features + 1,)
    first_tile: Array  # int32 (features + 1,)
    feature: Array  # int32 (tiles,)
    # int32 (features,): 1 if missing values are tried on the right too, as in XGBoost: where the
    # column has some, and two distinct values.
    tries_right: Array


class SortedColumns(NamedTuple):
    """The order of the exact method's values that are not missing, column after column.

    An *entry* is the row of such a value. Within a column, each open node's entries lie together,
    in rising order of value. The values stay in the `Layout`, which halves what regrouping moves.
    """

    row: Array  # int32 (entries,)
    lengths: Array  # int32 (features,): columns shrink as rows reach their leaves


class SortedTable(NamedTuple):
    """The training table of the exact method, with the leaf that each row reached.

    Growth follows every row to its leaf, so no walk is needed afterwards.
    """

    layout: Layout
    columns: SortedColumns
    leaves: Array  # int32 (outputs, rows): where each row ended in the last round's trees


class RawTable(NamedTuple):
    """An evaluation set of the exact method: feature values, not bins."""

    values: Array  # float32 (rows, features)


class KnownLeaves(NamedTuple):
    """A sparse training table, of which the ops after growth need only the leaves."""

    leaves: Array  # int32 (outputs, rows): where each row ended in the last round's trees


WalkedTable = Bins | SiftedTable | SortedTable | RawTable | KnownLeaves


class TileRuns(NamedTuple):
    """Where the exact method moves each tile's entries, and the prefix sums at those places.

    Regrouping moves a tile's entries that go left to one *run*, and those that go right to another.
    A run may be empty.

    A column of n tiles has 2n runs, those going left first, numbered from twice its first tile.
    A scan goes up a column to try missing values on the right, and down it to try them on the left.
    """

    sides: Array  # uint8 (entries,), before regrouping: 0 for left, 1 for right, or FINISHED
    size: Array  # int32 (runs,)
    start: Array  # int32 (runs,), counted from the column's start
    # The node that a scan is in when it reaches the run, or -1, and that node's sums so far.
    carried_node: Array  # int32 (missing left, runs)
    carried_sums: Array  # int64 (missing left, runs, 2)
    # Scratch: likewise where a scan of the run alone ends.
    last_node: Array
    last_sums: Array
    # int64 (runs, 2, 2): for the gradient, then the hessian, a lower and an upper bound on the
    # run's own prefix sums. Any true bounds will do, and zeros say that none are known.
    ranges: Array


class Gradients(NamedTuple):
    """Gradients and hessians in fixed point: the real value times the tree's scale, rounded.

    An *entry* packs a row's number with its gradient and hessian, so that one load fetches all
    three. `totals` are their sums over the sampled rows.
    """

    # int64 (trees, 2 * rows): gradient << 48 | hessian << 32 | row. A node's entries lie together
    # in one half, and partitioning writes its children's to the same place in the other half.
    # The exact method has one entry for each row, in order, with the row's node for its number.
    # Sifting has one half, and fills only the ranges of the nodes whose histograms are built.
    entries: Array
    # int32 (trees, rows) for sifting, where they stand in for the root's entries: the upper half of
    # each row's entry, or 0 if it is not sampled.
    pairs: Array | None
    wide: Array | None  # int64 (trees, rows, 2) in high precision, where upper halves are 1
    scales: Array  # float64 (trees, 2), powers of two
    totals: Array  # int64 (trees, 2)
    n_sampled: Array  # int32 (trees,): the entries in the root


class Regularisation(NamedTuple):
    """The regularisation parameters, each float64 (trees,), in real or in fixed-point units.

    The first five are XGBoost's. A split's gain must also exceed `min_gain`. `plant_roots`
    converts them to each tree's fixed-point units.
    """

    reg_lambda: Array
    reg_alpha: Array
    min_child_weight: Array
    max_delta_step: Array
    gamma: Array
    min_gain: Array


class Nodes(NamedTuple):
    """The nodes of the trees being grown, each field (trees, capacity) unless it says otherwise.

    Node 0 is the root, and children are numbered as they are made. Sums, gains and bounds are in
    the tree's fixed-point units.
    """

    n_splits: Array  # int32 (trees,); a tree has twice as many nodes and one more
    n_settled: Array  # int32 (trees,): earlier nodes have had their turn to split, depth-wise
    height: Array  # int32 (trees,): the greatest depth
    left: Array  # int32: the left child, or 0 in a leaf; the right child is the next node
    parent: Array  # int32
    depth: Array  # int32
    split: Array  # int32: see `common.routing`
    best: Array  # int64: the best candidate found by the scan, 0 if none; see `common.routing`
    sums: Array  # int64 (trees, capacity, 2): gradient and hessian
    left_sums: Array  # likewise, of the best candidate's left child, while the node waits to split
    bounds: Array  # float64 (trees, capacity, 2): the least and the greatest weight
    start: Array  # int32: the node's range in `Gradients.entries`
    stop: Array
    slot: Array  # int32: where the node's histogram is kept


class Level(NamedTuple):
    """Each tree's list of open nodes, whose splits are evaluated next.

    Only the first `size` places of a list are in use. A *slot* is an index into the first axis of
    the histograms.
    """

    size: Array  # int32 (trees,)
    node: Array  # int32
    slot: Array  # int32: the node's histogram, or its parent's if there is a `sibling_slot`
    sibling_slot: Array  # int32: the histogram to subtract, or -1


class Segments(NamedTuple):
    """Each tree's list of nodes whose rows are to be read, for programs to share evenly.

    A *segment* is one node's range of entries. `before` lays the segments end to end.
    """

    size: Array  # int32 (trees,)
    n_rows: Array  # int32 (trees,): in all segments together
    node: Array  # int32
    start: Array  # int32: the range in `Gradients.entries`
    stop: Array
    before: Array  # int32: rows in earlier segments


class Constraints(NamedTuple):
    """The monotone constraints and the allowed features, which split evaluation must respect."""

    # int32 (features,): -1, 0 or 1. None if weights have no bounds at all, not even max_delta_step.
    monotone: Array | None
    allowed: Array | None  # uint8 (trees, open nodes, features); None allows every feature


class RandomStream(NamedTuple):
    """The key and the round number from which one kind of random draw is hashed.

    See `common.hashing`. The round number is a device array, so a CUDA graph draws anew each round.
    """

    key: int
    round_number: Array  # int32 (outputs,), all equal: `record_trees` advances each output's own
    units: Array | None = None  # int32 (rows,): in sampling, rows of one unit share their draw
    first_row: int = 0  # the number of this worker's first row among all workers' rows


class TreeDraws(NamedTuple):
    """How each tree of several runs draws its rows and features, each field int32 (trees,).

    In a single fit these are scalars, which all of a round's trees share.
    """

    rounding_key: Array  # the `RandomStream.key` of the tree's run, for each purpose
    sampling_key: Array
    feature_key: Array
    output: Array  # the tree's output within its run
    share: Array  # of the rows, in parts of `EVERY_ROW`
    # (trees, 4): the features that the run has, then how many a tree, a level and a node draw.
    feature_counts: Array
    max_depth: Array


class GrownTrees(NamedTuple):
    """A round's finished trees in real units. Per-node fields are (outputs, capacity)."""

    n_nodes: Array  # int32 (outputs,)
    height: Array  # int32 (outputs,)
    left: Array  # int32
    split: Array  # int32
    threshold: Array  # float32, from the exact method, whose splits have no boundary
    weight: Array  # float32, before the learning rate
    gain: Array  # float64, since it grows with the square of the targets
    cover: Array  # float64: the sum of hessians


class NodeLimits(NamedTuple):
    """Each node's depth and the bounds on its weight, which refitting `GrownTrees` needs."""

    depth: Array  # int32
    bounds: Array  # float64 (outputs, capacity, 2)
