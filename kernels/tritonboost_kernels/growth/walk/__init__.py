"""Send binned rows through a round's trees."""

OPS = ["locate_rows", "walk_trees"]
COMPILED = ["locate_rows", "walk_trees"]
