"""A table that is read batch by batch, again and again, so that its numbers are never all held.

`source` calls the user's function, and checks that every pass yields the same rows. On top of it,
`rows.Batches` stands in for X, and `values.StreamedValues` for X's float32 form. So the code that
serves a whole table, a block at a time, serves this one too, and gives the same model.
"""
