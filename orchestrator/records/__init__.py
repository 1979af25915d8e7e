"""What recording, traces and replay are made of."""
