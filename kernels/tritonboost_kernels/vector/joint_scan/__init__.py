"""Find the splits of trees that must all take the same ones, by the sum of their gains."""

OPS = ["scan_joint_histograms"]
COMPILED = OPS
