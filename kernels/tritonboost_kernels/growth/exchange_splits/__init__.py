"""Where workers scan different features: each offers its best splits, and all take the best."""

OPS = ["accept_splits", "offer_splits"]
