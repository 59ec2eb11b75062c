"""Random bits as a pure function of a key and an index."""
