"""LambdaMART: pairs weighted by what swapping them would do to NDCG."""
