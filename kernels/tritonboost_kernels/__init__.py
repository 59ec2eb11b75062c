"""TritonBoost's ops: one folder each, with a NumPy reference beside a Triton kernel."""
