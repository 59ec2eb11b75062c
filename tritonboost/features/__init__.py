"""Columns computed from others: target statistics, combinations, text and embeddings."""
