"""Refit leaves by further Newton steps."""
