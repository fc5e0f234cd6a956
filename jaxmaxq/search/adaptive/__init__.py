"""`method=adaptive`: mutation, and a race among the survivors."""
