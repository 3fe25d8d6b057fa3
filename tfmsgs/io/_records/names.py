"""What the name of a file says about records in it."""

import re

_SHARD = r"-\d+-of-\d+"
_PACKED = r"(\.(gz|gzip|zlib|zz|deflate|snappy))?"
_END = rf"({_SHARD}|@\d+)?{_PACKED}"
_SURE = rf".*\.(tfrecords?|tfrec|array_?record){_END}"
# A script or a note may have one of these names too.
_USUAL = rf".*(_tfrecords?|_tfrec|\.records?){_END}|tf_serving_warmup_requests"
# Spark and Beam give these names to text as well.
_PART = rf"(part-[-\w]*\d[-\w]*|.*{_SHARD}){_PACKED}"


def is_surely_records(name: str) -> bool:
    """Whether a file of this name holds records, or else is damaged."""
    return _fits(_SURE, name)


def implies_records(name: str) -> bool:
    """Whether records are what a user means by this name."""
    return _fits(_SURE, name) or _fits(_USUAL, name)


def may_be_records(name: str) -> bool:
    """Whether a file of this name is taken for records, unless it is text."""
    return implies_records(name) or _fits(_PART, name)


def is_read_only(name: str) -> bool:
    """Whether the name promises a container that is read, but never written."""
    return _fits(rf".*\.(array_?record{_END}|deflate|snappy)", name)


def _fits(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name, re.IGNORECASE | re.DOTALL) is not None
