"""Find the one split that a whole level of a symmetric tree shares."""
