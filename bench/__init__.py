"""Benchmarks, and the report that is made from their results."""
