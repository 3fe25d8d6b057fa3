"""The C beside the Python code that is its specification. The fuzzers use this too."""

import contextlib
import warnings

import tfmsgs
from tfmsgs._runtime.formats import transcoding


@contextlib.contextmanager
def python_only():
    before, transcoding.enabled = transcoding.enabled, False
    try:
        yield
    finally:
        transcoding.enabled = before


def outcome(job):
    """Return a result or an error, with the warnings, in a form that compares exactly."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = job()
        except (tfmsgs.DecodeError, tfmsgs.EncodeError) as error:
            result = type(error), vars(error)
    shown = bytes(result) if isinstance(result, tfmsgs.Message) else repr(result)
    return shown, [str(warning.message) for warning in caught]


def check_same(job):
    """A job gives the same value or the same error, with the C and without."""
    ours = outcome(job)
    with python_only():
        expected = outcome(job)
    assert ours == expected
