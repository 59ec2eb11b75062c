"""The exact method's segmented scan on its own, with every sum stored."""

OPS = ["scan_segments"]
