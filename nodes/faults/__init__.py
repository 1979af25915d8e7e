"""Faults as a host applies them: to each message, and to the connections."""
