"""One file per chain. Its `send` and `update` are the halves of a round, around the exchange."""
