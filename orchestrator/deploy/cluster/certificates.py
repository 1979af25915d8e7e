"""Makes the certificates of one run."""

import trustme

from vicinal.transport.tls import Identity


def new_identity() -> Identity:
    authority = trustme.CA(path_length=0, organization_name="Vicinal")
    issued = authority.issue_cert("vicinal.invalid")
    blobs = authority.cert_pem, issued.cert_chain_pems[0], issued.private_key_pem
    return Identity(*(blob.bytes().decode() for blob in blobs))
