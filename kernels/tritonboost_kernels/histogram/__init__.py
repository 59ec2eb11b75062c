"""Sum gradients by bin."""
