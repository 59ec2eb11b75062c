"""How `earlier_rows` counts codes from a short range."""
