"""A host: runs some of the vertices, and takes them through each round."""
