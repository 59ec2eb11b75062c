"""Reads and checks the user's tables and targets, and bins or sorts the features."""
