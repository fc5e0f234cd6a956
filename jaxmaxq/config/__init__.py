"""From what a user writes to a checked task and the settings of each run."""
