"""The sampling chains, as ordinary node programs."""
