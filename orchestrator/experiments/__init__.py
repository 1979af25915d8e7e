"""Sweeps: an experiment file becomes a grid of runs, tables and a plot."""
