"""The group of each row, from the groups' offsets."""

OPS = ["fill_group_ids"]
