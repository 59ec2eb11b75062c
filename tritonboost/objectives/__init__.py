"""Losses: their domains, starting margins and links."""
