"""List the new children and plan their histograms."""
