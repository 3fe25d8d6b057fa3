import os

import pytest

import tfmsgs
from tests.shared import SHARED

pytest_plugins = ["tests.platforms.gaps"]


def pytest_report_header():
    return f"tfmsgs codec: {tfmsgs.CODEC}"


def pytest_sessionstart():
    if os.environ.get("TFMSGS_REQUIRE_SHARED") and not SHARED.is_dir():
        raise pytest.UsageError(f"the shared test data is required, but {SHARED} is absent")


def pytest_collection_modifyitems(config, items):
    if os.environ.get("TFMSGS_CODEC") == "python":
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("once")])
        items[:] = [item for item in items if not item.get_closest_marker("once")]
