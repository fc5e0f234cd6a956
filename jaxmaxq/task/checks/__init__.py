"""Finding the faults in a task, and explaining them, before anything trains."""
