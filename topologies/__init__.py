"""Graphs: generators, file readers and radio links."""
