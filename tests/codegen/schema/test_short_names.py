"""The names that `--type` took in release 0.1.0, whatever the schema has gained since."""

import collections

import pytest

import tfmsgs
from tests.shared import ROOT
from tfmsgs._operations.type_names import resolve
from tfmsgs._runtime.registry import known_names

pytestmark = pytest.mark.once

# A line is a full name, with a space for the dot before the shortest ending that meant it.
RELEASED = ROOT / "tests" / "data" / "schema" / "short_names-0.1.0.txt"


def endings(name):
    parts = name.split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]


def test_every_short_name_keeps_its_meaning(monkeypatch):
    monkeypatch.setattr("tfmsgs._runtime.registry._others", {})  # the schemas of other tests
    names = set(known_names())
    uses = collections.Counter(ending for name in names for ending in endings(name.lower()))
    contested = {}
    for line in RELEASED.read_text("utf-8").splitlines():
        full_name, shortest = line.replace(" ", "."), line.split()[-1]
        assert full_name in names
        for ending in endings(full_name):
            if len(ending) >= len(shortest) and uses[ending.lower()] > 1:
                contested[ending] = tfmsgs.find(full_name)
    assert {"BytesList", "Feature", "Shape"} <= contested.keys()
    # A name that fails here belongs in _operations/short_names.py.
    assert {name: resolve(name) for name in contested} == contested
    assert {name: resolve(name.lower()) for name in contested} == contested
