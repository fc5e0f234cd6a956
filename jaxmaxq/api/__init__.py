"""The calls that join training, progress and reports."""
