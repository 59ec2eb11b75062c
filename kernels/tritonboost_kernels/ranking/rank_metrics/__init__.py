"""NDCG, MAP, MRR and PFound."""

OPS = ["sum_rank_metric"]
COMPILED = OPS
