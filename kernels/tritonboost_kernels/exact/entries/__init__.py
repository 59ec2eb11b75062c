"""What the exact ops share: reading entries, and summing them node by node."""
