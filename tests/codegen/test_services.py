"""Generated clients and servers: grpclib's and grpcio's channels, to servers on loopback."""

import asyncio
import contextlib
import importlib
import itertools
import re
import socket
from types import SimpleNamespace

import grpc
import pytest
from grpclib import GRPCError, Status
from grpclib.client import Channel
from grpclib.events import RecvRequest, listen
from grpclib.metadata import Deadline
from grpclib.server import Server

import tfmsgs
from tests import oracle
from tests.shared import ROOT
from tfmsgs.google.protobuf import Empty
from tfmsgs.tensorflow import NodeDef

pytestmark = pytest.mark.once

NO_PROXY = [("grpc.enable_http_proxy", 0)]
LIBRARIES = ["grpclib", "grpcio"]


@pytest.fixture(scope="module")
def shop(sample):
    return sample("shop")


def open_channel(library, port, **options):
    if library == "grpclib":
        return Channel("127.0.0.1", port)
    return grpc.aio.insecure_channel(f"127.0.0.1:{port}", NO_PROXY, **options)


@pytest.fixture(params=LIBRARIES)
def call(request, shop):
    """Runs `talk(stub)` against a service. `call.heard` has the requests' metadata and limits."""

    def call(service, talk, **stub_options):
        async def note(event):
            call.heard.append(SimpleNamespace(metadata=event.metadata, deadline=event.deadline))

        async def run():
            # `async with` would wait for grpcio's connection, which a kept error holds open.
            with contextlib.closing(Server([service])) as server:
                listen(server, RecvRequest, note)
                listener = socket.create_server(("127.0.0.1", 0))
                await server.start(sock=listener)
                port = listener.getsockname()[1]
                async with asyncio.timeout(20), open_channel(request.param, port) as channel:
                    return await talk(shop.ShopStub(channel, **stub_options))

        return asyncio.run(run())

    call.heard, call.library = [], request.param
    return call


@pytest.fixture
def echo(shop):
    class Echo(shop.ShopBase):
        async def get_article(self, request):
            return shop.Article(name=request.name.upper())

        async def list(self, request):
            yield shop.Article(name="hat")
            yield shop.Article()

        async def import_(self, requests):
            return shop.Article(name="+".join([each.name async for each in requests]))

        async def channel_(self, requests):
            async for each in requests:
                yield shop.Article(name=each.name * 2)

    return Echo()


@pytest.fixture
def stalling(shop):
    """Its methods never finish. `waiting` and `cancelled` are events."""

    class Stalling(shop.ShopBase):
        waiting, cancelled = asyncio.Event(), asyncio.Event()

        async def get_article(self, request):
            self.waiting.set()
            try:
                await asyncio.Future()
            finally:
                self.cancelled.set()

        import_ = get_article

        async def list(self, request):
            yield shop.Article()
            await self.get_article(request)

        channel_ = list

    return Stalling()


async def names(responses):
    return [each.name async for each in responses]


async def endless():
    await asyncio.Future()
    yield


KINDS = {
    "unary": lambda shop, stub, **options: stub.get_article(shop.Article(), **options),
    "server stream": lambda shop, stub, **options: names(stub.list(Empty(), **options)),
    "client stream": lambda shop, stub, **options: stub.import_(endless(), **options),
    "both ways": lambda shop, stub, **options: names(stub.channel_(endless(), **options)),
}
CLIENT_STREAMS = {
    "client stream": lambda stub, requests: stub.import_(requests),
    "both ways": lambda stub, requests: names(stub.channel_(requests)),
}


def status_of(error):
    if isinstance(error, TimeoutError):
        return "DEADLINE_EXCEEDED"
    return error.status.name if isinstance(error, GRPCError) else error.code().name


def failure(call, service, talk, **options):
    kinds = (GRPCError, TimeoutError) if call.library == "grpclib" else grpc.aio.AioRpcError

    async def caught(stub):
        with pytest.raises(kinds) as raised:
            await talk(stub)
        return status_of(raised.value)

    return call(service, caught, **options)


def test_all_four_kinds_of_call(shop, call, echo):
    async def talk(stub):
        sent = [shop.Article(name="a"), shop.Article(), shop.Article(name="b")]
        return [
            (await stub.get_article(sent[0])).name,
            await stub.get_article(sent[1]),
            await names(stub.list(Empty())),
            (await stub.import_(sent)).name,
            await names(stub.channel_(sent)),
            await names(stub.channel_([])),
        ]

    assert call(echo, talk) == ["A", shop.Article(), ["hat", ""], "a++b", ["aa", "", "bb"], []]


def test_a_request_may_depend_on_the_last_response(shop, call, echo):
    async def talk(stub):
        answers = asyncio.Queue()

        async def requests():
            yield shop.Article(name="a")
            yield await answers.get()

        async for answer in stub.channel_(requests()):
            answers.put_nowait(answer)
        return answers.get_nowait().name

    assert call(echo, talk) == "aaaa"


@pytest.mark.parametrize("kind", KINDS)
def test_a_method_that_is_not_overridden_is_unimplemented(shop, call, kind):
    assert failure(call, shop.ShopBase(), lambda stub: KINDS[kind](shop, stub)) == "UNIMPLEMENTED"


@pytest.mark.parametrize("kind", KINDS)
def test_a_timeout_ends_a_call(shop, call, stalling, kind):
    def talk(stub):
        return KINDS[kind](shop, stub, timeout=0.05)

    assert failure(call, stalling, talk, timeout=60) == "DEADLINE_EXCEEDED"


def test_the_earlier_limit_and_the_metadata_reach_the_server(shop, call, echo):
    async def talk(stub):
        await stub.get_article(shop.Article())
        pairs = [("tag", "a"), ("tag", "b"), ("raw-bin", b"\xff")]
        await stub.import_([], deadline=Deadline.from_timeout(100), metadata=pairs)

    call(echo, talk, timeout=1000, metadata={"tag": "stub"})
    first, second = call.heard
    assert (first.metadata.getall("tag"), second.metadata.getall("tag")) == (["stub"], ["a", "b"])
    assert second.metadata["raw-bin"] == b"\xff"
    assert 50 < second.deadline.time_remaining() < 110 < 900 < first.deadline.time_remaining()


@pytest.mark.parametrize("kind", KINDS)
def test_cancelling_the_task_cancels_the_server_s_work(shop, call, stalling, kind):
    async def talk(stub):
        task = asyncio.create_task(KINDS[kind](shop, stub))
        await stalling.waiting.wait()
        task.cancel()
        await asyncio.wait([task])
        await stalling.cancelled.wait()
        return task.cancelled()

    assert call(stalling, talk)


def test_closing_the_responses_cancels_the_server_s_work(call, stalling):
    async def talk(stub):
        async with contextlib.aclosing(stub.channel_(endless())) as responses:
            await anext(responses)
            await stalling.waiting.wait()
        return await stalling.cancelled.wait()

    assert call(stalling, talk)


@pytest.mark.parametrize("kind", CLIENT_STREAMS)
def test_an_error_in_the_requests_is_raised_and_cancels_the_call(shop, call, stalling, kind):
    async def requests():
        yield shop.Article()
        await stalling.waiting.wait()
        raise LookupError("no more stock")

    async def talk(stub):
        with pytest.raises(LookupError, match="no more stock"):
            await CLIENT_STREAMS[kind](stub, requests())
        return await stalling.cancelled.wait()

    assert call(stalling, talk)


def test_what_cannot_be_sent_is_refused_and_never_answered(shop, call, echo):
    broken = shop.Article()
    broken.picture.float_val.append("x")
    googles = oracle.google_class("tensorflow.NodeDef")()

    async def talk(stub):
        for request, error, text in [
            (NodeDef(name="a"), TypeError, r"a samples\.shop\.Article, not tfmsgs.*NodeDef$"),
            (googles, TypeError, "from_pb2"),
            (broken, tfmsgs.EncodeError, "float_val"),
        ]:
            with pytest.raises(error, match=text):
                await stub.get_article(request)
            for start in CLIENT_STREAMS.values():
                with pytest.raises(error, match=text):
                    await start(stub, [shop.Article(), request])
        with pytest.raises(TypeError, match="Empty"):
            await names(stub.list(shop.Article()))

    call(echo, talk)


def test_a_server_may_answer_before_the_requests_end(shop, call):
    class Hasty(shop.ShopBase):
        async def import_(self, requests):
            await anext(requests)
            return shop.Article(name="enough")

    async def talk(stub):
        stopped = asyncio.Event()

        async def requests():
            try:
                yield shop.Article()
                await asyncio.Future()
            finally:
                stopped.set()

        answers = (
            await stub.import_(requests()),
            await stub.import_(itertools.repeat(shop.Article())),
        )
        await stopped.wait()
        return [answer.name for answer in answers]

    assert call(Hasty(), talk) == ["enough"] * 2


def test_a_streaming_method_with_no_yield_runs(shop, call):
    class Refusing(shop.ShopBase):
        async def list(self, request):
            raise GRPCError(Status.NOT_FOUND)

        async def channel_(self, requests):
            return [shop.Article()]

    assert failure(call, Refusing(), lambda stub: names(stub.list(Empty()))) == "NOT_FOUND"
    assert failure(call, Refusing(), lambda stub: names(stub.channel_([]))) == "UNKNOWN"


@pytest.mark.parametrize("library", LIBRARIES)
def test_grpcio_s_server_is_understood_and_its_damage_is_raised(shop, library):
    async def reply(request, context):
        return request + b"\x10\x01" if request else b"\x0a\x05"

    async def replies(request, context):
        yield b"\x0a\x01a"
        yield b"\x0a\x05"

    async def run():
        handlers = {
            "GetArticle": grpc.unary_unary_rpc_method_handler(reply),
            "List": grpc.unary_stream_rpc_method_handler(replies),
        }
        server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler("shop.Shop", handlers)]
        )
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        try:
            async with open_channel(library, port) as channel:
                stub = shop.ShopStub(channel, timeout=20)
                sold = await stub.get_article(shop.Article(name="a"))
                assert sold == shop.Article(name="a", state="SOLD")
                for damaged in stub.get_article(shop.Article()), names(stub.list(Empty())):
                    with pytest.raises(tfmsgs.DecodeError):
                        await damaged
        finally:
            await server.stop(None)

    asyncio.run(run())


def test_grpcio_s_interceptors_see_messages(shop):
    class Local(grpc.aio.UnaryUnaryClientInterceptor):
        async def intercept_unary_unary(self, continuation, details, request):
            return shop.Article(name=f"{details.method.decode()} {request.name}")

    async def run():
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
            async with open_channel("grpcio", port, interceptors=[Local()]) as channel:
                return await shop.ShopStub(channel).get_article(shop.Article(name="a"))

    assert asyncio.run(run()).name == "/shop.Shop/GetArticle a"


def test_the_manual_s_calls_are_answered():
    page, manual = (ROOT / "docs" / "application.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(import grpc\n.*?)```", page, re.DOTALL)[1], manual)

    class Profiler(tfmsgs.tensorflow.ProfilerServiceBase):
        async def monitor(self, request):
            return manual["MonitorResponse"](data=str(request.duration_ms))

    async def run():
        async with Server([Profiler()]) as server:
            listener = socket.create_server(("127.0.0.1", 0))
            port = listener.getsockname()[1]
            await server.start(sock=listener)
            async with open_channel("grpcio", port) as channel:
                first = await manual["monitor"](channel)
            with grpc.insecure_channel(f"127.0.0.1:{port}", NO_PROXY) as channel:
                return first, await asyncio.to_thread(manual["monitor_blocking"], channel)

    assert [answer.data for answer in asyncio.run(run())] == ["100", "100"]


def test_a_blocking_channel_is_refused(shop):
    with (
        socket.create_server(("127.0.0.1", 0)) as unused,
        grpc.insecure_channel(f"127.0.0.1:{unused.getsockname()[1]}") as channel,
        pytest.raises(TypeError, match=r"grpclib or of grpc\.aio, not grpc\._channel\.Channel"),
    ):
        shop.ShopStub(channel)


def test_one_class_serves_several_services(shop):
    class Both(shop.ShopBase, tfmsgs.tensorflow.EventListenerBase):
        pass

    assert {"/shop.Shop/List", "/tensorflow.EventListener/SendEvents"} < {*Both().__mapping__()}


def test_every_service_of_the_schema_is_described_and_routed():
    services = [(f.package, s) for f in oracle.schema_files().file for s in f.service]
    assert services
    for package, service in services:
        module = importlib.import_module(f"tfmsgs.{package}")
        expected = {
            f"/{package}.{service.name}/{method.name}": (
                tfmsgs.find(method.input_type),
                tfmsgs.find(method.output_type),
                (method.client_streaming, method.server_streaming),
            )
            for method in service.method
        }
        assert expected == {
            route: (handler.request_type, handler.reply_type, tuple(handler.cardinality.value))
            for route, handler in getattr(module, f"{service.name}Base")().__mapping__().items()
        }
        assert expected == {
            m.route: (m.request, m.response, (m.client_streaming, m.server_streaming))
            for m in tfmsgs.describe(getattr(module, f"{service.name}Stub")).methods.values()
        }
