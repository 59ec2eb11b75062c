"""Many fits at once: `fit_many`, and the search and cross-validation that build on it."""
