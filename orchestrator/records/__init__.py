"""Run folders: what a run was given and what came of it, written and read."""
