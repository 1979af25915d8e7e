"""A trace: its file, its rounds, and queries on its messages."""
