"""The tables that describe services and their methods."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from tfmsgs._runtime.message import Message
from tfmsgs._runtime.options import Options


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
    options: Options
    """The options that the schema sets on the method, such as `google.api.http`."""

    def __init__(
        self,
        route: str,
        attribute: str,
        request: type[Message],
        response: type[Message],
        *,
        client_streaming: bool = False,
        server_streaming: bool = False,
        options: Mapping[str, object] | None = None,
    ) -> None:
        self.name = route.rpartition("/")[2]
        self.attribute = attribute
        self.route = route
        self.request = request
        self.response = response
        self.client_streaming = client_streaming
        self.server_streaming = server_streaming
        self._settings = options

    def __repr__(self) -> str:
        return f"<method {self.route}>"


class ServiceInfo:
    """A service, as `describe` gives it for its stub or its server."""

    __module__ = "tfmsgs"

    full_name: str
    methods: Mapping[str, MethodInfo]
    """By their names in the schema, and in its order."""
    options: Options
    """The options that the schema sets on the service, custom ones included."""

    def __init__(
        self,
        full_name: str,
        methods: Iterable[MethodInfo],
        *,
        options: Mapping[str, object] | None = None,
    ) -> None:
        self.full_name = full_name
        self.methods = {method.name: method for method in methods}
        self._settings = options

    def __set_name__(self, stub: type, name: str) -> None:
        """Custom options take their classes from the package of the stub."""
        self.options = Options("ServiceOptions", self._settings, stub.__module__)
        for method in self.methods.values():
            method.options = Options("MethodOptions", method._settings, stub.__module__)

    def __repr__(self) -> str:
        return f"<service {self.full_name}>"
