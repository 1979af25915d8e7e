"""Where to draw each vertex, and the picture."""
