"""NDCG, MAP, MRR and PFound."""
