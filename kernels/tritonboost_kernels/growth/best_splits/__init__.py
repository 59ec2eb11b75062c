"""Split evaluation on its own, for histograms with features before bins."""

OPS = ["choose_splits"]
