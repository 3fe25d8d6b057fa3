"""A user's subclass writes what it reads as, and keeps the rules of a dataclass."""

import copy
import dataclasses
import functools
import typing

import pytest

import tfmsgs
from tests.runtime.samples import ConvKey, GemmKey, M, Old
from tfmsgs.tensorflow import ConfigProto


class Defaults:
    i32 = 4


def plain():
    class Sub(M):
        i32 = 4


def as_a_dataclass():
    @dataclasses.dataclass
    class Sub(M):
        i32: int = 4


def declared_again():
    @dataclasses.dataclass
    class Sub(M):
        i32: int


HIDING = {
    **{make.__name__: make for make in (plain, as_a_dataclass, declared_again)},
    "a mixin": lambda: type("Sub", (Defaults, M), {}),
    "a property": lambda: type("Sub", (M,), {"i32": property(lambda self: 4)}),
    "a oneof": lambda: type("Sub", (M,), {"key": GemmKey()}),
    "afterwards": lambda: setattr(type("Sub", (M,), {}), "i32", 4),
    "one level down": lambda: type("Sub", (type("Between", (M,), {}),), {"i32": 4}),
}


@pytest.mark.parametrize("make", HIDING.values(), ids=HIDING)
def test_a_subclass_that_hides_a_field_is_refused(make):
    with pytest.raises(TypeError, match=r"Sub\.\w+ would hide the field of M"):
        make()


def test_a_class_cannot_be_two_messages():
    with pytest.raises(TypeError, match="both ConvKey and Old"):
        type("Sub", (ConvKey, Old), {})


def test_a_default_goes_through_the_constructor():
    class Sub(Old):
        def __init__(self, **fields):
            super().__init__(**{"one_int32": 4, **fields})

    assert (bytes(Sub()), Sub(one_int32=8).one_int32) == (b"\x80\x01\x04", 8)
    assert bytes(dataclasses.replace(Sub(one_int32=8), raw=b"")) == b"\x1a\x00\x80\x01\x08"


@pytest.mark.parametrize("decorate", [lambda cls: cls, dataclasses.dataclass])
def test_post_init_runs_once_for_the_constructor_and_for_replace(decorate):
    seen = []

    @decorate
    class Sub(M):
        def __post_init__(self):
            seen.append((self.i32, self.msg))

    message = Sub(i32=1, msg="a")
    tfmsgs.replace(message, i32=2)
    dataclasses.replace(message, i32=3)
    copy.copy(message), copy.deepcopy(message), copy.copy(Sub.parse(b""))
    assert seen == [(1, "a"), (2, "a"), (3, "a")]


@dataclasses.dataclass(kw_only=True)
class Noted(M):
    note: str = ""


def test_a_dataclass_subclass_keeps_the_rules_of_presence_and_oneofs():
    assert bytes(M(child=Noted(), conv=dataclasses.dataclass(type("K", (ConvKey,), {}))())) == (
        b"\x3a\x00\xaa\x01\x00"
    )
    assert bytes(Noted(key=GemmKey(), note="a")) == b"\x62\x00"
    assert "conv" not in dataclasses.asdict(Noted.parse(b""))
    with pytest.raises(ValueError, match="oneof"):
        Noted(reference_conv=ConvKey(), reference_gemm=GemmKey())


@pytest.mark.parametrize("replace", [tfmsgs.replace, dataclasses.replace])
def test_replace_changes_a_subclass_s_own_field_and_keeps_the_rest(replace):
    twin = replace(Noted(note="a", i32=1).parse(b"\xf8\x07\x01"), note="b", flag=True)
    assert (twin.note, bytes(twin).hex()) == ("b", "1801c00101f80701")


def test_a_subclass_may_be_generic_and_cache_a_property():
    class Sub(M, typing.Generic[typing.AnyStr]):
        @functools.cached_property
        def cached(self):
            return [self.i32]

    message = Sub[str](i32=1)
    assert message.cached is message.cached
    del message.cached
    message.i32 = 2
    assert (message.cached, bytes(message)) == ([2], b"\x18\x02")


def test_a_subclass_of_a_subclass_may_add_a_protocol():
    class Named(typing.Protocol):
        def label(self) -> str: ...

    class Base(ConfigProto):
        pass

    class Labelled(Base, Named):
        def label(self):
            return "mine"

    config = Labelled(allow_soft_placement=True)
    assert (bytes(config), config.label(), isinstance(config, Base)) == (b"\x38\x01", "mine", True)
    assert not isinstance(ConfigProto(), Base)
