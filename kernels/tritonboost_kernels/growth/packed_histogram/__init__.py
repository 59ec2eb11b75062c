"""Sum gradients and hessians by node, feature and bin, into packed histograms."""

OPS = ["build_packed_histograms"]
