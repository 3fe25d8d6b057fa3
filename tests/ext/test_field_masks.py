"""Field masks, with Google's as the oracle where it has the operation."""

import copy
import math
import random
from datetime import timedelta

import pytest
from google.protobuf.field_mask_pb2 import FieldMask as GoogleMask

from tests.random_messages import random_message
from tests.runtime.samples import ConvKey, GemmKey, M, Old, google
from tfmsgs import DecodeError
from tfmsgs.google.protobuf import FieldMask
from tfmsgs.tensorflow import ConfigProto, NodeDef
from tfmsgs.xla import AutotuneResult

TYPES = [M, Old, ConfigProto, AutotuneResult]
UNKNOWN = b"\xf8\x07\x01"


def mask(*paths):
    return FieldMask(paths=list(paths))


def random_path(descriptor, rng, any_field=False):
    """With `any_field`, it may also lead into a list or a map."""
    field = rng.choice(list(descriptor.fields))
    inner = field.message_type
    if inner and inner.fields and (any_field or not field.is_repeated) and rng.random() < 0.7:
        return f"{field.name}.{random_path(inner, rng, any_field)}"
    return field.name


def cases(cls):
    for seed in range(25):
        rng = random.Random(seed)
        a, b = (random_message(google(cls), rng, depth=2) for _ in "ab")
        yield a, b, [random_path(a.DESCRIPTOR, rng) for _ in range(rng.randrange(7))]


def googles_update(paths, source, target):
    """Google's merge, after clearing each path, which it does not do for all that is absent."""
    canonical = GoogleMask()
    canonical.CanonicalFormFromMask(GoogleMask(paths=paths))
    for path in canonical.paths:
        *parents, last = path.split(".")
        ours, theirs = target, source
        for name in parents:
            if theirs is not None and theirs.HasField(name):
                theirs = getattr(theirs, name)
                getattr(ours, name).SetInParent()
            else:
                theirs = None
            if not ours.HasField(name):
                break
            ours = getattr(ours, name)
        else:
            ours.ClearField(last)
            if theirs is not None and last in {field.name for field, _ in theirs.ListFields()}:
                GoogleMask(paths=[path]).MergeMessage(source, target)
    return target


@pytest.mark.parametrize("cls", TYPES)
def test_check_agrees_with_google(cls):
    rng, descriptor = random.Random(0), google(cls).DESCRIPTOR
    for _ in range(150):
        path = random_path(descriptor, rng, any_field=True) + rng.choice(["", "", "", ".", ".x"])
        if GoogleMask(paths=[path]).IsValidForDescriptor(descriptor):
            mask(path).check(cls)
        else:
            with pytest.raises(DecodeError):
                mask(path).check(cls)


@pytest.mark.parametrize("cls", TYPES)
def test_select_and_apply_agree_with_google(cls):
    for a, b, paths in cases(cls):
        source, target = cls.from_pb2(a), cls.from_pb2(b)
        selected = mask(*paths).select(source)
        mask(*paths).apply(source, target)
        assert selected == cls.from_pb2(googles_update(paths, a, google(cls)())), paths
        assert target == cls.from_pb2(googles_update(paths, a, b)), paths
        assert source == cls.from_pb2(a)


@pytest.mark.parametrize("cls", TYPES)
def test_the_mask_between_two_messages_makes_them_equal_and_has_no_spare_path(cls):
    for a, b, paths in cases(cls):
        before, after = cls.from_pb2(a), cls.from_pb2(a)
        mask(*paths).apply(cls.from_pb2(b), after)
        between = FieldMask.between(before, after)
        assert GoogleMask(paths=between.paths).IsValidForDescriptor(a.DESCRIPTOR)
        for path in between.paths:
            assert mask(path).select(before) != mask(path).select(after)
        between.apply(after, before)
        assert before == after


@pytest.mark.parametrize(
    ("paths", "source", "target", "expected"),
    [
        (["packed", "ss"], M(packed=[1]), M(packed=[2], ss={"a": "b"}), M(packed=[1])),
        (["child"], M(child=M(i32=1)), M(child=M(msg="a")), M(child=M(i32=1))),
        (["child.msg"], M(), M(child=M(msg="a")), M(child=M())),
        (["child.msg"], M(), M(), M()),
        (["opt", "conv"], M(), M(opt=0, conv=ConvKey()), M()),
        (["child.msg", "child"], M(child=M(i32=1)), M(), M(child=M(i32=1))),
        (["reference_conv"], M(), M(reference_gemm=GemmKey()), M(reference_gemm=GemmKey())),
        (
            ["reference_conv", "reference_gemm.algorithm"],
            M(reference_conv=ConvKey()),
            M(reference_gemm=GemmKey(algorithm=1)),
            M(reference_conv=ConvKey()),
        ),
        (["dur.nanos"], M(), M(dur=timedelta(seconds=1.5)), M(dur=timedelta(seconds=1))),
        (["from", "from_"], M(from_="a"), M(), M(from_="a")),
        ([], M(msg="a"), M(i32=1), M(i32=1)),
        (["msg"], M(), M.parse(b"\x12\x01a" + UNKNOWN), M.parse(UNKNOWN)),
        (["*"], M.parse(b"\x12\x01a" + UNKNOWN), M(i32=1), M.parse(b"\x12\x01a" + UNKNOWN)),
    ],
)
def test_apply_replaces_and_clears(paths, source, target, expected):
    mask(*paths).apply(source, target)
    assert bytes(target) == bytes(expected)


def test_clearing_a_sub_message_s_last_field_leaves_it_present():
    config = ConfigProto()
    config.gpu_options.allow_growth = True
    mask("gpu_options.allow_growth").apply(ConfigProto(), config)
    assert bytes(config) == b"\x32\x00"


@pytest.mark.parametrize("paths", [["kids", "child", "dur.seconds"], ["*"]])
def test_nothing_is_shared_with_the_source_which_may_be_the_target(paths):
    source = M(kids=[M()], child=M(packed=[1]), dur=timedelta(seconds=1))
    original, target = copy.deepcopy(source), M(dur=timedelta(seconds=2))
    shallow = copy.copy(target)
    mask(*paths).apply(source, target)
    for each in target, mask(*paths).select(source):
        each.kids[0].msg = "changed"
        each.child.packed.append(2)
    mask(*paths).apply(source, source)
    assert (source, shallow.dur) == (original, timedelta(seconds=2))


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("child.conv.algoritm", "no field 'algoritm'; did you mean 'child.conv.algorithm'?"),
        ("chld.msg", "M has no field 'chld'; did you mean 'child.msg'?"),
        ("bufferAddress", "did you mean 'buffer_address'?"),
        ("kids.0.msg", "no path leads into 'kids', which is a list; did you mean 'kids'?"),
        ("ss.a", "which is a map"),
        ("key", "name a member of that oneof: reference_conv, reference_gemm"),
        ("", "M has no field ''"),
        ("*", "give no other path"),
        pytest.param("child." * 10**5, "deep", id="long"),
    ],
)
def test_a_bad_path_suggests_the_near_one_and_changes_nothing(path, problem):
    target = M(msg="kept")
    with pytest.raises(DecodeError, match=r"^FieldMask\.paths\[1\]: ") as caught:
        mask("msg", path).apply(M(), target)
    assert (problem in str(caught.value), target) == (True, M(msg="kept"))


@pytest.mark.parametrize(
    ("a", "b", "paths"),
    [
        (M(d=math.nan, f=0.1), M.from_text("d: nan f: 0.1"), []),
        (M(d=-0.0), M(), ["d"]),
        (M(child=M(msg="a", i32=1)), M(child=M(msg="b", i32=1)), ["child.msg"]),
        (M(child=M()), M(opt=0), ["child", "opt"]),
        (M(dur=timedelta(1), kids=[M()]), M(dur=timedelta(2), kids=[M(i32=1)]), ["dur", "kids"]),
        (M(child=M.parse(UNKNOWN)), M(child=M()), ["child"]),
        (M.parse(UNKNOWN), M(), ["*"]),
    ],
)
def test_between_names_the_innermost_differences(a, b, paths):
    assert FieldMask.between(a, b).paths == paths


def test_two_types_are_refused():
    for operation in mask("name").apply, FieldMask.between:
        with pytest.raises(TypeError, match="two messages of one type"):
            operation(NodeDef(), M())
