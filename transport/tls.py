"""TLS in which each end shows a certificate, and trusts exactly one authority."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Identity:
    """PEM texts. The authority has signed only this certificate, and its own key is gone."""

    authority: str
    certificate: str
    key: str = field(repr=False)

    def context(self, trusted: str, *, accepting: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if accepting else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=trusted)
        with _as_path(self.certificate) as certificate, _as_path(self.key) as key:
            context.load_cert_chain(certificate, key)
        if accepting:
            context.num_tickets = 0  # a ticket makes a socket readable with nothing to read
        return context

    def among_holders(self) -> tuple[ssl.SSLContext, ssl.SSLContext]:
        """The contexts to dial and to accept others that hold this same identity."""
        return (
            self.context(self.authority, accepting=False),
            self.context(self.authority, accepting=True),
        )


@contextmanager
def _as_path(text: str) -> Iterator[str]:
    """`ssl` loads keys only from paths; a pipe keeps them off the disk."""
    reading, writing = os.pipe()
    try:
        with open(writing, "w") as pipe:
            pipe.write(text)
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
