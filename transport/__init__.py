"""Bytes between processes: codec, frames, connections, handshake and wire faults."""
