"""Loads and stores of 16 bytes for each thread, at any address."""
