"""Errors, files, YAML and arrays: what every layer needs, and what knows nothing of learning."""
