"""From integer gradients to trees, by histograms."""
