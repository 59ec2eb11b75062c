"""Add new trees to the training margins."""
