"""A run's folder: its checkpoints and records, and what may be done with them."""
