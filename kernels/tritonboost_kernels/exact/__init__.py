"""The ops of the exact method. They work on one tree, the first of the pool."""
