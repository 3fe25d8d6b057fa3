"""Where a server is, and how the client and it know each other."""

from __future__ import annotations

import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from grpclib.metadata import encode_metadata

Metadata: TypeAlias = Mapping[str, str | bytes]

_ADDRESS = re.compile(r"unix:(?://)?(?P<path>.+)|(?P<host>[\w.-]+|\[[\w:.%]+\]):(?P<port>\d{1,5})")


@dataclass(frozen=True, kw_only=True)
class Tls:
    """How to secure a connection. Every file is in PEM format."""

    __module__ = "tfmsgs.serving"

    ca: str | os.PathLike[str] | None = None
    """The file of authorities to trust, in place of the public ones."""
    certificate: str | os.PathLike[str] | None = None
    """The client's own certificate chain, for a server that asks for one."""
    key: str | os.PathLike[str] | None = None
    """The private key of `certificate`, unless that file holds it too."""
    server_name: str | None = None
    """The name in the server's certificate, where it is not the host of the address."""

    def __post_init__(self) -> None:
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate")


class Endpoint:
    """A checked address, with its TLS files loaded so that a bad one shows before any call."""

    def __init__(self, address: str, tls: bool | Tls) -> None:
        parts = _ADDRESS.fullmatch(address)
        if not parts or (parts["port"] and not 0 < int(parts["port"]) < 2**16):
            raise ValueError(f"an address is HOST:PORT or unix:PATH, not {address!r}")
        if not isinstance(tls, bool | Tls):
            raise TypeError(f"tls is a bool or a Tls, not {type(tls).__name__}")
        self.address = address
        self.path: str | None = parts["path"]
        self.host: str | None = None if self.path else parts["host"].strip("[]")
        self.port = None if self.path else int(parts["port"])
        self.tls = Tls() if tls is True else tls or None
        self.ssl_context = _ssl_context(self.tls) if self.tls else None


def _ssl_context(tls: Tls) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca)
        if tls.certificate:
            context.load_cert_chain(tls.certificate, tls.key, password="")  # never prompt
    except OSError as error:  # OpenSSL does not say which file it means
        files = ", ".join(os.fspath(file) for file in (tls.ca, tls.certificate, tls.key) if file)
        raise ValueError(f"cannot load the TLS files {files}: {error}") from None
    context.set_alpn_protocols(["h2"])
    return context


def checked_metadata(metadata: Metadata | None) -> dict[str, str | bytes]:
    """Return call metadata with its keys in lower case, as HTTP/2 wants them."""
    checked = {key.lower(): value for key, value in dict(metadata or {}).items()}
    for key, value in checked.items():
        try:
            encode_metadata([(key, value)])
        except (TypeError, ValueError):  # their text shows the value, which may be a secret
            raise ValueError(
                f"cannot send the metadata {key!r}: a key is a header name that gRPC does not "
                "reserve, and a value is printable ASCII, or bytes if the key ends in '-bin'"
            ) from None
    return checked
