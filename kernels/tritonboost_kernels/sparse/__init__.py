"""Ops for tables that store only some of their cells. Their work follows the stored entries."""
