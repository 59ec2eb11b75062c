"""QueryRMSE and QuerySoftMax: a maximum and a sum for each group, then a pass by row."""

OPS = ["derive_query_loss", "sum_query_loss"]
COMPILED = OPS
