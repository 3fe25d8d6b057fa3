"""A pytest plug-in that skips a test at the point where it asks for what Windows lacks.

Only a test's own request counts. Where tfmsgs itself makes one, the test fails.
"""

import functools
import os
import re
import sys
import tempfile
import traceback
from pathlib import Path

import pytest

TESTS = Path(__file__).parent.parent
ON_WINDOWS = sys.platform == "win32"
POSIX_NAMES = {
    "fork",
    "openpty",
    "mkfifo",
    "geteuid",
    "chown",
    "killpg",
    "SIGHUP",
    "SIGKILL",
    "SIGALRM",
}
POSIX_MODULES = {"resource", "fcntl", "pty", "termios"}
# Tests that rest on something else that Windows lacks.
LACKS = {
    "test_names_from_a_file_stay_text": "file names with control characters",
    "test_names_in_a_picture_stay_text": "file names with < and >",
    "test_a_notebook_gets_a_short_escaped_table": "file names with < and >",
    "test_globs_match_as_in_c": "file names with *",
    "test_a_backslash_makes_a_wildcard_plain": "file names with *",
    "test_permissions_carry_over": "permissions for a group",
    "test_threads_forks_and_pickles_read_alike": "fork",
    "test_a_fork_neither_repeats_nor_loses_records": "fork",
}
_PATH = re.compile(r"(?<![\w.\\-])([\w.-]+)(?:\\+[\w.=@-]*)+")


def needs_posix(what):
    """Mark a test that rests on something of POSIX's without asking for it by name."""
    return pytest.mark.skipif(ON_WINDOWS, reason=f"Windows lacks {what}")


def with_slashes(text):
    """Return a command's output with the paths of this folder as POSIX would spell them."""

    def respell(path):
        return re.sub(r"\\+", "/", path[0]) if os.path.isdir(path[1]) else path[0]

    return _PATH.sub(respell, text) if ON_WINDOWS else text


@functools.cache
def links_work(symlink=os.symlink):
    """Windows wants a privilege for them, and Wine only pretends to make one."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            symlink(folder, link := os.path.join(folder, "link"))
        except OSError:
            return False
        return os.path.islink(link)


def _refuse_a_link():
    callers = (Path(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(None))
    if any(path.name == "tmpdir.py" for path in callers):  # pytest links to its newest folder
        raise OSError("no symbolic links")
    pytest.skip("Wine, or this user of Windows, cannot make symbolic links")


@pytest.fixture(autouse=ON_WINDOWS)
def _skip_at_a_link(monkeypatch):
    if not links_work():
        monkeypatch.setattr(os, "symlink", lambda *_, **__: _refuse_a_link())


def pytest_runtest_setup(item):
    if not ON_WINDOWS:
        return
    if item.originalname in LACKS:
        pytest.skip(f"Windows lacks {LACKS[item.originalname]}")
    # Wine would reach Linux's own devices, and could write to a descriptor that it needs itself.
    if any(str(each).startswith(("/dev/", "/proc/")) for each in item.function.__code__.co_consts):
        pytest.skip("Windows lacks /dev and /proc")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except (AttributeError, ModuleNotFoundError) as error:
        raised_in = pytest.ExceptionInfo.from_exception(error).traceback[-1].path
        is_posix = error.name in POSIX_NAMES | POSIX_MODULES
        if ON_WINDOWS and is_posix and Path(raised_in).is_relative_to(TESTS):
            pytest.skip(f"Windows lacks {error.name}")
        raise
    except ValueError as error:
        if str(error).startswith("preexec_fn is not supported"):
            pytest.skip("Windows lacks preexec_fn")
        raise
