"""Environments in plain Python, which step in processes of their own."""
