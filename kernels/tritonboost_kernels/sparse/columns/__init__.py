"""Reading a sparse table: a column's cells, the rows that a split moves, and a row's values.

A split sends all of a column's absent values one way. The *strays* are the entries that it sends
the other way, and only they need to be read. They lie together if the column is taken as a ring, in
which the missing values at its end come before bin 0.
"""
