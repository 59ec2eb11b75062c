"""Keep a round's trees on the device until the host fetches them."""

OPS = ["record_trees"]
