"""The parts of NDCG that depend on the targets alone: gains, and each query's best DCG."""

OPS = ["compute_gains", "sum_ideal_dcg"]
