"""The tables that describe services and their methods."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from tfmsgs._runtime.message import Message


class MethodInfo:
    """One method of a service, as `describe` gives it."""

    __module__ = "tfmsgs"

    name: str
    """The name in the schema."""
    attribute: str
    """The name in Python."""
    route: str
    """The path that gRPC calls: `/package.Service/Method`."""
    request: type[Message]
    response: type[Message]
    client_streaming: bool
    server_streaming: bool

    def __init__(
        self,
        route: str,
        attribute: str,
        request: type[Message],
        response: type[Message],
        *,
        client_streaming: bool = False,
        server_streaming: bool = False,
    ) -> None:
        self.name = route.rpartition("/")[2]
        self.attribute = attribute
        self.route = route
        self.request = request
        self.response = response
        self.client_streaming = client_streaming
        self.server_streaming = server_streaming

    def __repr__(self) -> str:
        return f"<method {self.route}>"


class ServiceInfo:
    """A service, as `describe` gives it for its stub or its server."""

    __module__ = "tfmsgs"

    full_name: str
    methods: Mapping[str, MethodInfo]
    """By their names in the schema, and in its order."""

    def __init__(self, full_name: str, methods: Iterable[MethodInfo]) -> None:
        self.full_name = full_name
        self.methods = {method.name: method for method in methods}

    def __repr__(self) -> str:
        return f"<service {self.full_name}>"
