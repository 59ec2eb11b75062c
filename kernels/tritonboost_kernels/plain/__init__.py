"""The plain functions: each checks ordinary arrays, lays them out for an op, and runs that op."""
