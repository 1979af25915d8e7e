"""Run folders and traces: writing and reading them."""
