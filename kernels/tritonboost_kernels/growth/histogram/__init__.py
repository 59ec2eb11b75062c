"""Sum gradients by bin."""

OPS = ["build_histograms"]
COMPILED = ["build_histograms"]
