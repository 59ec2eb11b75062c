"""Every op's Triton kernel, with the name and arguments of its reference."""

from tritonboost_kernels.bin_features.kernel import bin_features
from tritonboost_kernels.categorical.combine_keys.kernel import combine_keys
from tritonboost_kernels.categorical.look_up.kernel import look_up_statistics
from tritonboost_kernels.categorical.ordered_counts.kernel import count_in_order
from tritonboost_kernels.categorical.statistics.kernel import bin_statistics, tabulate_counts
from tritonboost_kernels.choose_cuts.kernel import choose_cuts
from tritonboost_kernels.choose_features.kernel import choose_features
from tritonboost_kernels.curve_area.kernel import sum_curve_areas
from tritonboost_kernels.evaluate.kernel import add_to_margins, find_leaves, sum_leaves
from tritonboost_kernels.exact.best_splits.kernel import find_best_splits
from tritonboost_kernels.exact.gradient_scan.kernel import scan_gradients
from tritonboost_kernels.exact.prune.kernel import prune_tree, settle_rows
from tritonboost_kernels.exact.reassign.kernel import reassign_rows
from tritonboost_kernels.exact.regroup.kernel import regroup_columns
from tritonboost_kernels.exact.split_to_node.kernel import read_splits
from tritonboost_kernels.exchange_splits.kernel import accept_splits, offer_splits
from tritonboost_kernels.finish_trees.kernel import finish_trees
from tritonboost_kernels.gradients.kernel import compute_gradients
from tritonboost_kernels.histogram.kernel import build_histograms
from tritonboost_kernels.leaf_quantiles.kernel import count_residuals, pick_digits
from tritonboost_kernels.level_split.kernel import adopt_level_split, sum_level_gains
from tritonboost_kernels.link.kernel import apply_link
from tritonboost_kernels.metrics.kernel import sum_losses
from tritonboost_kernels.newton_steps.kernel import sum_by_leaf, take_newton_steps
from tritonboost_kernels.open_children.kernel import open_children
from tritonboost_kernels.order_leaves.kernel import order_leaves
from tritonboost_kernels.partition.kernel import partition_rows
from tritonboost_kernels.plant_roots.kernel import plant_roots
from tritonboost_kernels.ranking.centre_tree.kernel import centre_tree
from tritonboost_kernels.ranking.generated_pairs.kernel import (
    derive_generated_pairs,
    sum_generated_pair_loss,
)
from tritonboost_kernels.ranking.given_pairs.kernel import derive_given_pairs, sum_given_pair_loss
from tritonboost_kernels.ranking.group_ids.kernel import fill_group_ids
from tritonboost_kernels.ranking.lambdamart.kernel import derive_lambdamart
from tritonboost_kernels.ranking.query_losses.kernel import derive_query_loss, sum_query_loss
from tritonboost_kernels.ranking.rank_metrics.kernel import sum_rank_metric
from tritonboost_kernels.ranking.sort_queries.kernel import sort_queries
from tritonboost_kernels.ranking.yetirank.kernel import add_neighbour_pairs
from tritonboost_kernels.record_trees.kernel import record_trees
from tritonboost_kernels.round_gradients.kernel import round_gradients
from tritonboost_kernels.scan.kernel import scan_histograms
from tritonboost_kernels.shap.kernel import add_shap_values
from tritonboost_kernels.split_nodes.kernel import split_nodes
from tritonboost_kernels.walk.kernel import locate_rows, walk_trees
