"""Sum gradients by bin."""

OPS = ["build_histograms"]
