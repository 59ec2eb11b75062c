"""Every op's NumPy reference. Together they are the CPU backend."""

from tritonboost_kernels.binning.bin_features.reference import bin_features
from tritonboost_kernels.binning.choose_cuts.reference import choose_cuts
from tritonboost_kernels.categorical.combine_keys.reference import combine_keys
from tritonboost_kernels.categorical.key_scores.reference import sum_agreements, sum_squares
from tritonboost_kernels.categorical.look_up.reference import look_up_statistics
from tritonboost_kernels.categorical.ordered_counts.reference import count_in_order
from tritonboost_kernels.categorical.statistics.reference import bin_statistics, tabulate_labels
from tritonboost_kernels.exact.best_splits.reference import find_best_splits
from tritonboost_kernels.exact.gradient_scan.reference import scan_gradients
from tritonboost_kernels.exact.prune.reference import prune_tree, settle_rows
from tritonboost_kernels.exact.reassign.reference import reassign_rows
from tritonboost_kernels.exact.regroup.reference import regroup_columns
from tritonboost_kernels.exact.split_to_node.reference import read_splits
from tritonboost_kernels.gradients.curve_area.reference import sum_curve_areas
from tritonboost_kernels.gradients.derivatives.reference import compute_gradients
from tritonboost_kernels.gradients.metrics.reference import sum_losses
from tritonboost_kernels.gradients.round_gradients.reference import round_gradients
from tritonboost_kernels.growth.choose_features.reference import choose_features
from tritonboost_kernels.growth.exchange_splits.reference import accept_splits, offer_splits
from tritonboost_kernels.growth.finish_trees.reference import finish_trees
from tritonboost_kernels.growth.histogram.reference import build_histograms
from tritonboost_kernels.growth.leaf_quantiles.reference import count_residuals, pick_digits
from tritonboost_kernels.growth.level_split.reference import adopt_level_split, sum_level_gains
from tritonboost_kernels.growth.newton_steps.reference import sum_by_leaf, take_newton_steps
from tritonboost_kernels.growth.open_children.reference import open_children
from tritonboost_kernels.growth.order_leaves.reference import order_leaves
from tritonboost_kernels.growth.partition.reference import partition_rows
from tritonboost_kernels.growth.plant_roots.reference import plant_roots
from tritonboost_kernels.growth.record_trees.reference import record_trees
from tritonboost_kernels.growth.scan.reference import scan_histograms
from tritonboost_kernels.growth.sift.reference import sift_rows
from tritonboost_kernels.growth.split_nodes.reference import split_nodes
from tritonboost_kernels.growth.walk.reference import locate_rows, walk_trees
from tritonboost_kernels.prediction.evaluate.reference import (
    add_to_margins,
    find_leaves,
    sum_leaves,
)
from tritonboost_kernels.prediction.link.reference import apply_link
from tritonboost_kernels.prediction.shap.reference import add_shap_values
from tritonboost_kernels.ranking.centre_tree.reference import centre_tree
from tritonboost_kernels.ranking.generated_pairs.reference import (
    derive_generated_pairs,
    sum_generated_pair_loss,
)
from tritonboost_kernels.ranking.given_pairs.reference import (
    derive_given_pairs,
    sum_given_pair_loss,
)
from tritonboost_kernels.ranking.group_ids.reference import fill_group_ids
from tritonboost_kernels.ranking.lambdamart.reference import derive_lambdamart
from tritonboost_kernels.ranking.query_losses.reference import derive_query_loss, sum_query_loss
from tritonboost_kernels.ranking.rank_metrics.reference import sum_rank_metric
from tritonboost_kernels.ranking.sort_queries.reference import sort_queries
from tritonboost_kernels.ranking.yetirank.reference import add_neighbour_pairs
