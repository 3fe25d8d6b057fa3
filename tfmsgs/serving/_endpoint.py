"""Where a server is, and how the client and it know each other."""

from __future__ import annotations

import ipaddress
import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import quote, urlsplit

from grpclib.metadata import encode_metadata

Metadata: TypeAlias = Mapping[str, str | bytes]

_SOCKET = re.compile(r"(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>[0-9]{1,5}))?")
# The targets of gRPC's naming.md. `dns://SERVER/HOST` would need a resolver of our own.
_TARGET = re.compile(
    r"unix:(?://)?(?P<path>.+)|unix-abstract:(?P<abstract>.+)"
    r"|(?P<scheme>dns|ipv4|ipv6):(?![0-9]+$)(?:///|/)?(?P<sockets>.+)"
)
_IP_ADDRESSES = {"ipv4": ipaddress.IPv4Address, "ipv6": ipaddress.IPv6Address}
_DEFAULT_PORT = 443
_URL = re.compile(r"https?://", re.IGNORECASE)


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

    host: str | None
    port: int | None
    fallbacks: tuple[tuple[str, int], ...]
    """The other hosts and ports of a list."""

    def __init__(self, address: str, tls: bool | Tls) -> None:
        if not isinstance(tls, bool | Tls):
            raise TypeError(f"tls is a bool or a Tls, not {type(tls).__name__}")
        self.url = _base_url(address) if _URL.match(address) else None
        """What stands before `/v1/models` on a REST port; None for a gRPC port."""
        if self.url and self.url.startswith("https:"):
            tls = tls or True
        elif self.url and tls:
            raise ValueError(f"TLS needs an https:// address, not {address!r}")
        try:
            self.path, sockets = (None, []) if self.url else _parse(address)
        except ValueError:
            raise ValueError(
                "an address is HOST:PORT, dns:///HOST:PORT, ipv4:IP:PORT, ipv6:[IP]:PORT, "
                f"unix:PATH or, for REST, http://HOST:PORT, not {address!r}"
            ) from None
        self.address = address
        self.host, self.port = sockets[0] if sockets else (None, None)
        self.fallbacks = tuple(sockets[1:])
        self.tls = Tls() if tls is True else tls or None
        protocol = "http/1.1" if self.url else "h2"
        self.ssl_context = _ssl_context(self.tls, protocol) if self.tls else None

    @property
    def sockets(self) -> list[tuple[str, int]]:
        """The hosts and ports to try, in order."""
        return [(self.host, self.port), *self.fallbacks] if self.host and self.port else []

    @property
    def authority(self) -> str:
        """The server's name in a request, by which a proxy may route it."""
        if self.tls and self.tls.server_name:
            return self.tls.server_name
        return _joined(*self.sockets[0]) if self.sockets else "localhost"

    @property
    def target(self) -> str:
        """The address as grpcio takes it."""
        if self.path:
            scheme = "unix-abstract" if self.path.startswith("\0") else "unix"
            return f"{scheme}:{quote(self.path.removeprefix(chr(0)))}"
        sockets = ",".join(_joined(*socket) for socket in self.sockets)
        if self.fallbacks:
            return f"{'ipv6' if sockets.startswith('[') else 'ipv4'}:{sockets}"
        return f"dns:///{sockets}"


def _base_url(address: str) -> str:
    url = urlsplit(address)
    if "@" in url.netloc or "?" in address or "#" in address:  # not shown: it may hold a secret
        raise ValueError("an address has no user, query or fragment; send credentials as metadata")
    try:
        _socket(url.netloc, _DEFAULT_PORT)
    except ValueError:
        raise ValueError(f"a REST address is http://HOST:PORT/PREFIX, not {address!r}") from None
    if "/v1/models/" in f"{url.path}/":
        raise ValueError(f"an address ends before /v1/models, unlike {address!r}")
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"


def _parse(address: str) -> tuple[str | None, list[tuple[str, int]]]:
    """Return the path of a Unix socket, or hosts and ports."""
    if not (target := _TARGET.fullmatch(address)):
        return None, [_socket(address, None)]
    if not target["scheme"]:
        return target["path"] or "\0" + target["abstract"], []
    if target["scheme"] == "dns":
        return None, [_socket(target["sockets"], _DEFAULT_PORT)]
    sockets = [_socket(part, _DEFAULT_PORT) for part in target["sockets"].split(",")]
    for host, _ in sockets:
        _IP_ADDRESSES[target["scheme"]](host)
    return None, sockets


def _socket(text: str, default_port: int | None) -> tuple[str, int]:
    if parts := _SOCKET.fullmatch(text):
        port = int(parts["port"] or default_port or 0)
        if 0 < port < 2**16:
            return parts["host"].strip("[]"), port
    raise ValueError(text)


def _joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _ssl_context(tls: Tls, protocol: str) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca)
        if tls.certificate:
            context.load_cert_chain(tls.certificate, tls.key, password="")  # never prompt
    except OSError as error:  # OpenSSL does not say which file it means
        files = ", ".join(os.fspath(file) for file in (tls.ca, tls.certificate, tls.key) if file)
        raise ValueError(f"cannot load the TLS files {files}: {error}") from None
    context.set_alpn_protocols([protocol])
    return context


def checked_metadata(metadata: Metadata | None) -> dict[str, str | bytes]:
    """Return call metadata with its keys in lower case, as HTTP/2 wants them."""
    checked = {key.lower(): value for key, value in dict(metadata or {}).items()}
    for key, value in checked.items():
        try:
            encode_metadata([(key, " " if value == "" else value)])  # grpclib alone refuses ""
        except (TypeError, ValueError):  # their text shows the value, which may be a secret
            raise ValueError(
                f"cannot send the metadata {key!r}: a key is a header name that gRPC does not "
                "reserve, and a value is printable ASCII, or bytes if the key ends in '-bin'"
            ) from None
    return checked


def header_pairs(metadata: Metadata) -> list[tuple[str, str]]:
    """Return checked metadata as headers, with bytes in base64."""
    pairs: list[tuple[str, str]] = []
    for key, value in metadata.items():
        pairs += [(key, "")] if value == "" else encode_metadata([(key, value)])
    return pairs
