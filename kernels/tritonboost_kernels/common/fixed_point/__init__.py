"""The scale at which gradients become integers."""
