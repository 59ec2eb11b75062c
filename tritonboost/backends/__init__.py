"""Where arrays live and which ops run on them."""
