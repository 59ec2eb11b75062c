"""Several runs in the same launches. A small tree's time is all launches, which they then share.

The axis of trees, which is a run's outputs in a single fit, becomes (run, output). Each run's rows
keep their own numbers and its features their order, so it gets the bits that it would alone.
"""
