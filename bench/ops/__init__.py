"""Time ops one by one: each tuning config, the NumPy reference, and plain PyTorch."""
