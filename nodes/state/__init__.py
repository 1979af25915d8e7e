"""The Python state that a program can reach, kept apart for each vertex as processes would."""
