"""One file per chain, each with `step`: one round, for all chains at once."""
