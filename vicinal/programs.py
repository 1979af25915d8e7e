"""The built-in programs."""

from vicinal.nodes.programs import *  # noqa: F403
