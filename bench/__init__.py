"""Benchmarks, and the report that is made from their results. `python -m bench -h` lists them."""
