"""The group of each row, from the groups' offsets."""
