"""What a user describes: an environment, its subtasks, and which may call which."""
