"""Reading a message never changes what a later copy, pickle or write does."""

import copy
import dataclasses
import pickle
import random

import pytest

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import Grouped, M, Old, google
from tests.runtime.test_differential import ROUNDS, edit_somewhere, stable
from tfmsgs.tensorflow import ConfigProto
from tfmsgs.xla import AutotuneResult

SHALLOW = {"copy": copy.copy, "replace": tfmsgs.replace, "dataclasses": dataclasses.replace}
DEEP = {"deepcopy": copy.deepcopy, "pickle": lambda m: pickle.loads(pickle.dumps(m))}
COPIERS = SHALLOW | DEEP


def read_at_random(message, rng, depth=3):
    """Read some fields, absent ones too, and some of theirs."""
    rng.choice([repr, bool, len, vars, dataclasses.fields, copy.copy, tfmsgs.Message.list_fields])(
        message
    )
    for field in tfmsgs.describe(message).fields:
        if rng.random() < 0.7:
            value = getattr(message, field.attribute)
            items = value.values() if field.key_type else value if field.repeated else [value]
            for item in items:
                if isinstance(item, tfmsgs.Message) and depth:
                    read_at_random(item, rng, depth - 1)


def history(cls, copier, seed, reads):
    """Edit a message, copy it and edit the copy. Return both, each with Google's."""
    rng = random.Random(seed)
    theirs = random_message(google(cls), rng, depth=1) if seed % 2 else google(cls)()
    ours = cls.parse(theirs.SerializeToString())

    def edit(ours, theirs):
        for _ in range(3):
            if reads:
                read_at_random(ours, reads)
            edit_somewhere(ours, theirs, rng)

    edit(ours, theirs)
    if reads:
        read_at_random(ours, reads)
    twin, their_twin = copier(ours), copy.deepcopy(theirs)
    edit(twin, their_twin)
    return [(ours, theirs), (twin, their_twin)]


@pytest.mark.parametrize("cls", [M, Old, Grouped, ConfigProto, AutotuneResult])
@pytest.mark.parametrize("name", COPIERS)
def test_the_same_edits_and_copies_give_the_same_bytes_whatever_was_read(cls, name):
    for seed in range(6 * ROUNDS):
        unread = history(cls, COPIERS[name], seed, None)
        read = history(cls, COPIERS[name], seed, random.Random(seed))
        assert [stable(ours) for ours, _ in read] == [stable(ours) for ours, _ in unread], seed
        # Google's copies share nothing, so they can only speak for the original after a deep one.
        for ours, theirs in read if name in DEEP else read[1:]:
            assert stable(google(cls).FromString(bytes(ours))) == stable(theirs), seed


@pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)
def test_a_copy_shares_nothing_that_is_unset(copier):
    config = ConfigProto()
    assert not any([config.gpu_options, config.device_filters, config.device_count])
    twin = copier(config)
    twin.gpu_options.allow_growth = True
    twin.device_filters.append("a")
    twin.device_count["GPU"] = 1
    assert bytes(config) == b""


@pytest.mark.parametrize("copier", [copy.copy, *DEEP.values()])
def test_a_copy_of_an_empty_message_is_as_present_as_it_is(copier):
    for child, data in [
        (ConfigProto().gpu_options, b""),
        (ConfigProto.parse(b"2\0").gpu_options, b"2\0"),
    ]:
        assert bytes(ConfigProto(gpu_options=copier(child))) == data
    assert bytes(ConfigProto(gpu_options=copier(type(child)()))) == b"2\0"
