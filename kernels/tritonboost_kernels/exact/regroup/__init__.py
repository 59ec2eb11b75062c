"""The stable regrouping of each sorted column by node."""

OPS = ["regroup_columns"]
COMPILED = OPS
