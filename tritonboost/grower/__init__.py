"""From gradients to trees."""
