"""Dataclasses, named tuples and enums as values: their forms, classes and stand-ins."""
