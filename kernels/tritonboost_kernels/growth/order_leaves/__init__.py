"""Make refitted leaves obey the monotone constraints."""

OPS = ["order_leaves"]
