"""LambdaMART: pairs weighted by what swapping them would do to NDCG."""

OPS = ["derive_lambdamart"]
COMPILED = OPS
