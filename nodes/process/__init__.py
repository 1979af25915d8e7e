"""The processes that hosts live in: the fork server, a run's supervisor, and its workers."""
