import asyncio
import io

import pytest
from google.protobuf import proto

from tests.oracle import google_class
from tfmsgs.io import RecordError, read_delimited_async
from tfmsgs.tensorflow import NodeDef

NAMES = ["a", "", "b" * 300, "c" * 200_000]


def written_by_google(names):
    file = io.BytesIO()
    for name in names:
        proto.serialize_length_prefixed(google_class("tensorflow.NodeDef")(name=name), file)
    return file.getvalue()


def read(data, *type, ends=True, **options):
    """Return the messages of a stream, and the error that ended them."""

    async def main():
        stream, found = asyncio.StreamReader(), []
        stream.feed_data(data)
        if ends:
            stream.feed_eof()
        try:
            async with asyncio.timeout(10):
                async for message in read_delimited_async(stream, *type, **options):
                    found.append(message)
        except RecordError as error:
            return found, error
        return found, None

    return asyncio.run(main())


def test_reads_what_google_writes():
    assert read(written_by_google(NAMES), NodeDef) == ([NodeDef(name=n) for n in NAMES], None)
    assert read(b"\x02ab\x00") == ([b"ab", b""], None)
    assert read(b"") == ([], None)


@pytest.mark.parametrize(
    ("tail", "problem"),
    [
        (b"\x80", "inside a message's size; is it cut short?"),
        (b"\x05\x0a", "ends at byte 1 of a message of 5; is it cut short?"),
        (b"\xff" * 11, "10 bytes"),
        (b"\x01\x0a", "NodeDef"),
    ],
)
def test_damage_raises_after_the_good_messages(tail, problem):
    good, error = read(b"\x83\x00\x0a\x01a" + tail, NodeDef)
    assert (good, error.record, error.offset) == ([NodeDef(name="a")], 1, 5)
    assert problem in str(error)


def test_a_large_message_is_refused_before_it_comes():
    good, error = read(b"\x02ab\x03", ends=False, max_size=2)
    assert (good, error.advice) == ([b"ab"], "raise max_size to allow it")
    assert "past the limit of 67108864" in str(read(b"\x81\x80\x80\x20", ends=False)[1])
    assert read(b"\xff\xff\xff\xff\x7f", ends=False, max_size=2**40)[1].advice is None


def test_a_wait_that_times_out_loses_nothing():
    async def main():
        stream, data = asyncio.StreamReader(), written_by_google(["b" * 130])
        messages = read_delimited_async(stream, NodeDef)
        for start, end in (0, 1), (1, 2), (2, 50):
            stream.feed_data(data[start:end])
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(messages), 0.01)
        stream.feed_data(data[50:] + b"rest")
        return await anext(messages), await stream.read(9)

    assert asyncio.run(main()) == (NodeDef(name="b" * 130), b"rest")


def test_a_file_is_refused_at_once():
    with pytest.raises(TypeError, match="read_delimited takes files"):
        read_delimited_async(io.BytesIO())
