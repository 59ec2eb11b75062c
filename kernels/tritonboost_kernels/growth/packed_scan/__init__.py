"""Subtract siblings' packed histograms and find each node's best split."""

OPS = ["scan_packed_histograms"]
