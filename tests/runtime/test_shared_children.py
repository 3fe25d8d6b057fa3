"""A child that is shared at many levels stands for far more than it takes in memory."""

import copy
import pickle

import pytest

import tfmsgs
from tests.runtime.samples import M, google


def by_a_list(child):
    return M(kids=[child, child])


def by_a_shared_list(child):
    kids = [child]
    return M(kids=[M(kids=kids), M(kids=kids)])


def by_a_field_and_a_map(child):
    return M(child=child, named={"a": child})


def doubled(share, levels, core=1):
    message = M(i32=core)
    for _ in range(levels):
        message = share(message)
    return message


SHARES = [by_a_list, by_a_shared_list, by_a_field_and_a_map]


@pytest.mark.parametrize("write", [bytes, len, pickle.dumps, M.to_json, M.to_text])
@pytest.mark.parametrize("share", SHARES)
def test_terabytes_are_refused_before_they_are_written(share, write):
    with pytest.raises(tfmsgs.EncodeError, match="2 GiB"):
        write(doubled(share, 40))


def test_so_are_many_references_to_one_child():
    with pytest.raises(tfmsgs.EncodeError, match="2 GiB"):
        bytes(M(kids=[M(raw=bytes(100_000))] * 30_000))


@pytest.mark.parametrize("share", SHARES)
def test_such_messages_are_still_compared_copied_and_shown(share):
    message = doubled(share, 40)
    assert (message == doubled(share, 40) == copy.deepcopy(message)) is True
    assert (message == doubled(share, 40, core=2)) is False
    assert len(repr(message)) < 2000


def test_sharing_below_the_limit_is_written_in_full():
    child, theirs = M(raw=bytes(300_000)), google(M)()
    for _ in range(8):
        theirs.kids.add(raw=child.raw)
    assert bytes(M(kids=[child] * 8)) == theirs.SerializeToString()


def test_a_bad_item_after_a_shared_child_keeps_its_path():
    with pytest.raises(tfmsgs.EncodeError, match=r"M\.kids\[8\]\.packed\[0\]"):
        bytes(M(kids=[M(raw=bytes(300_000))] * 8 + [M(packed=["x"])]))
