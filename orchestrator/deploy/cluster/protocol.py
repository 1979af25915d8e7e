"""What passes between the launcher and an agent.

Every connection is TLS with a certificate at both ends. The dialler's first frame is
`[purpose, host]`, and the agent welcomes it with None. Frames hold the codec's values.
"""

from typing import NamedTuple

from vicinal.transport.handshake import Address

CALLS = "calls"  # `[name, *arguments]`, answered by `[outcome, value]`
LIFELINE = "lifeline"  # the agent names machines it cannot reach; anything back ends the run
CONTROL = "control"  # a host's control link, passed on as it is
SENTINEL = "sentinel"  # between two agents; it carries nothing, so it fails only if they are cut

DONE, BAD_INPUT, FAILED = range(3)
BROKEN = (OSError, EOFError)  # how the end of a connection shows


class Contact(NamedTuple):
    """How to reach an agent and know it. Nothing in it is secret."""

    address: Address
    authority: str
