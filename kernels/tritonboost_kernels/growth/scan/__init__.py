"""Subtract siblings' histograms and find each node's best split."""

OPS = ["scan_histograms"]
COMPILED = ["scan_histograms"]
