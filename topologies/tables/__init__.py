"""Delimited text, from its characters to rows of cells with a role for each column."""
