"""Training in several processes, each with its own rows. `docs/several-gpus.md` is the guide."""
