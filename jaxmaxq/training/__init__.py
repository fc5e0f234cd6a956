"""The one generation loop, and held-out scores as plain data."""
