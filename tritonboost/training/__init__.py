"""From a run to a model: its features, its rounds, and what watches them."""
