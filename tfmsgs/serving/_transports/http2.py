"""One HTTP/2 connection, on grpclib's streams and flow control, whose calls outlive a GOAWAY.

A server that ages its connections, or shuts down, sends GOAWAY and then finishes the calls that it
has taken. grpclib's `Channel` drops them at once, so this module starts one layer below it.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import cast

from grpclib import protocol
from grpclib.client import Handler
from grpclib.config import Configuration
from grpclib.utils import Wrapper
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import NoAvailableStreamIDError, ProtocolError
from h2.settings import SettingCodes
from hyperframe.frame import Frame, GoAwayFrame

from tfmsgs.serving._transports.connection import MAX_HEADER_BYTES

_CONFIG = Configuration().__for_client__()
# A server closes an aged connection right behind its last answer. Anything that it gets then resets
# the socket, and the rest of the answer is lost. So the window is too large to need updates, and
# the acknowledgements of pings and settings wait a while once the last answers are coming in.
_WINDOW = 2**31 - 1
_QUIET_SECONDS = 5.0
_H2_CONFIG = H2Configuration(
    header_encoding="latin-1",  # never fails
    validate_inbound_headers=False,
    validate_outbound_headers=False,
    normalize_inbound_headers=False,
    normalize_outbound_headers=False,
)


class StreamResetError(Exception):
    """The server ended a stream with RST_STREAM, or promised by GOAWAY never to run it."""

    def __init__(self, code: int) -> None:
        self.code = code


class BrokenProtocolError(Exception):
    """The server sent what h2 refuses, which ends the connection."""


class Attempt(Wrapper):
    """One sending of a request. Cancelling it ends its `scope`, and sets `failure`.

    grpclib's own wrapper cancels the caller's task and leaves it marked so, which spoils a later
    `asyncio.timeout` in that task.
    """

    def __init__(self, end: float | None) -> None:
        self.scope = asyncio.timeout_at(end)
        self.stream: protocol.Stream | None = None
        self.release_stream: Callable[[], None] | None = None
        self.failure: Exception | None = None
        self.was_queued = False
        """Whether it was still waiting to start when its connection aged."""
        self._end = end

    def seconds_left(self) -> float | None:
        return None if self._end is None else self._end - asyncio.get_running_loop().time()

    def cancel(self, error: Exception) -> None:
        if self.failure is None and not self.scope.expired():
            self.failure = error
            self.scope.reschedule(0)


class Link(protocol.H2Protocol):
    """A connection. After a GOAWAY it takes no new attempt, and closes behind the last one."""

    connection: _Connection

    def __init__(self) -> None:
        super().__init__(Handler(), _CONFIG, _H2_CONFIG)
        self.attempts: set[Attempt] = set()
        self.is_open = True
        """Whether it takes new attempts."""
        self.is_lost = False
        self.greeted = asyncio.Event()
        """Set by the server's settings, which limit the streams that may be open at once."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast("asyncio.Transport", transport)
        h2 = _H2Connection(_H2_CONFIG)
        h2.initiate_connection()
        h2.decoder.max_header_list_size = MAX_HEADER_BYTES
        h2.increment_flow_control_window(_WINDOW - h2.local_settings.initial_window_size)
        h2.update_settings(
            {
                SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW,
                SettingCodes.MAX_HEADER_LIST_SIZE: MAX_HEADER_BYTES,
            }
        )
        self.connection = _Connection(h2, self._socket, config=_CONFIG)
        self.connection.flush()
        self.processor = _Processor(self)

    def data_received(self, data: bytes) -> None:
        """Unlike grpclib, look at what has come before acknowledging it."""
        try:
            received = self.connection.feed(data)
        except ProtocolError as error:
            if self.greeted.is_set():  # else it is no HTTP/2 at all
                for attempt in self.attempts:
                    attempt.cancel(BrokenProtocolError(error))
            return self.processor.close()
        for event in received:
            self.processor.process(event)
        if not self.is_open and all(each.stream and each.stream.headers for each in self.attempts):
            self.connection.keep_quiet()
        self.connection.flush()

    def connection_lost(self, exc: BaseException | None) -> None:
        self.is_lost = True
        super().connection_lost(exc)

    async def open_stream(self, attempt: Attempt) -> protocol.Stream:
        """Take on an attempt, which must be released in the end."""
        self.attempts.add(attempt)
        if not self.is_open:  # it closed while the caller was waking up
            refusal = StreamResetError(ErrorCodes.REFUSED_STREAM)
            raise refusal if self.greeted.is_set() else ConnectionResetError()
        await self.greeted.wait()
        if attempt.failure:
            raise attempt.failure
        attempt.stream = self.connection.create_stream(wrapper=attempt)
        return attempt.stream

    async def send_headers(
        self, attempt: Attempt, stream: protocol.Stream, headers: list[tuple[str, str]]
    ) -> None:
        """Wait until the server allows one more stream, and start it."""
        try:
            attempt.release_stream = await stream.send_request(headers, _processor=self.processor)
        except NoAvailableStreamIDError:  # a billion calls use up a connection
            self.is_open, attempt.was_queued = False, True
            raise StreamResetError(ErrorCodes.REFUSED_STREAM) from None

    def release(self, attempt: Attempt) -> None:
        self.attempts.remove(attempt)
        if attempt.stream and attempt.release_stream:
            if attempt.stream.closable:
                attempt.stream.reset_nowait(ErrorCodes.CANCEL)
            attempt.release_stream()
        if not self.is_open and not self.attempts:
            self.abort()

    def abort(self) -> None:
        """Close without waiting for the server to read, or to end TLS."""
        self.is_open = False
        if not self.is_lost:
            self._socket.abort()


class _H2Connection(H2Connection):
    _is_going_away = False

    def get_next_available_stream_id(self) -> int:
        """A call that woke up just as the GOAWAY came must not start, or it could run twice."""
        if self._is_going_away:
            raise StreamResetError(ErrorCodes.REFUSED_STREAM)
        return super().get_next_available_stream_id()

    def _receive_goaway_frame(self, frame: GoAwayFrame) -> tuple[list[Frame], list[events.Event]]:
        """Report the frame and stay open. h2 would refuse every frame after it."""
        self._is_going_away = True
        event = events.ConnectionTerminated()
        event.last_stream_id = frame.last_stream_id
        return [], [event]


class _Connection(protocol.Connection):
    _is_quiet = False

    def keep_quiet(self) -> None:
        if not self._is_quiet:
            self._is_quiet = True
            asyncio.get_running_loop().call_later(_QUIET_SECONDS, self._speak)

    def _speak(self) -> None:
        self._is_quiet = False
        self.flush()

    def flush(self) -> None:
        # An answer may still be read after its connection has closed.
        if not (self._is_quiet or self.is_closing()):
            super().flush()


class _Processor(protocol.EventsProcessor):
    def __init__(self, link: Link) -> None:
        super().__init__(link.handler, link.connection)
        self._link = link

    def process(self, event: events.Event) -> None:
        # HTTP/2 says to ignore these, and grpclib would raise.
        if not isinstance(event, events.UnknownFrameReceived | events.AlternativeServiceAvailable):
            super().process(event)

    def process_remote_settings_changed(self, event: events.RemoteSettingsChanged) -> None:
        super().process_remote_settings_changed(event)
        self._link.greeted.set()

    def process_stream_reset(self, event: events.StreamReset) -> None:
        if (stream := self.streams.get(event.stream_id)) and stream.wrapper:
            stream.wrapper.cancel(StreamResetError(event.error_code))

    def process_connection_terminated(self, event: events.ConnectionTerminated) -> None:
        self._link.is_open = False
        for attempt in self._link.attempts:
            stream_id = attempt.stream and attempt.stream.id
            if not stream_id or stream_id > (event.last_stream_id or 0):
                attempt.was_queued = not stream_id and bool(self.streams)
                attempt.cancel(StreamResetError(ErrorCodes.REFUSED_STREAM))
        if not self._link.attempts:
            self._link.abort()

    def close(self, reason: str = "") -> None:
        self._link.is_open = False
        for attempt in self._link.attempts:  # grpclib forgets those that still wait to send
            attempt.cancel(ConnectionResetError())
        super().close(reason)
