import importlib
import sys
from types import SimpleNamespace

import pytest

from tests.shared import ROOT
from tfmsgs._codegen.generate import generate


@pytest.fixture(scope="session")
def extended(tmp_path_factory):
    """The classes and extensions of a schema with groups, extensions and a message set."""
    folder = tmp_path_factory.mktemp("generated")
    generate(ROOT / "tests" / "data" / "extensions", folder / "app_extended")
    sys.path.append(str(folder))
    names = {}
    for package in "graphs", "graphs.images", "graphs.modern":
        module = importlib.import_module(f"app_extended.{package}")
        names |= {name: getattr(module, name) for name in module.__all__}
    return SimpleNamespace(**names)
