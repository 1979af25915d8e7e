"""What runs at a vertex: the Node interface, its host, and the built-in programs."""
