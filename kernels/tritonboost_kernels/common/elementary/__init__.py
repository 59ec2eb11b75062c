"""exp and log from IEEE operations alone, so that every device gives the same bits."""
