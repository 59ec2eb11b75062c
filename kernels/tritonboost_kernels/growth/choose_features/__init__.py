"""Decide which features each open node may split on."""
