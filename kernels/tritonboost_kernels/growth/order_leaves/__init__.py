"""Make refitted leaves obey the monotone constraints."""
