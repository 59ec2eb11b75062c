"""Measure how much a key says about the targets, or about the gradients."""
