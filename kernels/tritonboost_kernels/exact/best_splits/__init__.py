"""The best split of each open node, among all boundaries between its values."""
