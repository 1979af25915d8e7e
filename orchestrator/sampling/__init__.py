"""Sampling runs: deal a model to the vertices, decide when to stop, gather the samples."""
