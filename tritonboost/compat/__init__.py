"""Other libraries' names, translated at the door. Nothing behind the estimators sees them."""
