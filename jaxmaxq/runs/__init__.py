"""Whole runs: settings, the generation loop, placement on devices, checkpoints and records."""
