"""The errors for what an asyncio program cannot do."""

import errno


def no_ipv6() -> OSError:
    return OSError(errno.EAFNOSUPPORT, "vertices have only IPv4 addresses")


class OutOfReach(RuntimeError):
    def __init__(self, what: str, advice: str = "") -> None:
        text = f"{what} is outside the emulation, so it cannot be repeated from a seed"
        super().__init__(f"{text}; {advice}" if advice else text)
