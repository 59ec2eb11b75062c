"""The fitted ensemble, its evaluator and its file. Nothing here imports from training."""
