"""The ops of ranking, in which rows are judged against the others of their query."""
