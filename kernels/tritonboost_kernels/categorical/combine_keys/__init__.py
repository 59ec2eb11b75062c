"""The 64-bit hash of each row's key."""

OPS = ["combine_keys"]
COMPILED = OPS
