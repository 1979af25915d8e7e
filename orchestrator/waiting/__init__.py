"""How a task awaits the blocking calls of a network, for each kind of loop."""
