"""From the winning entry of each open node to its split."""

OPS = ["read_splits"]
