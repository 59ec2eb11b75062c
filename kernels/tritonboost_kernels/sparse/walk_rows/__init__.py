"""Send the rows of a sparse evaluation set through a round's trees."""

OPS = ["walk_sparse_rows"]
COMPILED = ["walk_sparse_rows"]
