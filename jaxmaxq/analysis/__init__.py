"""Histories and statistics, for reports and experiments alike."""
