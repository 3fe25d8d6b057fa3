"""The schema in tests/data/runtime, as our classes and as Google's."""

import atexit
import importlib
import shutil
import sys
import tempfile
from pathlib import Path

import tfmsgs
from tests.oracle import compile_protos, google_class, pool_of
from tests.shared import ROOT
from tfmsgs._codegen.generate import generate

_PROTOS = ROOT / "tests" / "data" / "runtime"
_folder = tempfile.mkdtemp()
atexit.register(shutil.rmtree, _folder)
generate(_PROTOS, Path(_folder, "runtime_samples"))
sys.path.append(_folder)
_package = importlib.import_module("runtime_samples.runtime_sample")
_pool = pool_of(compile_protos(_PROTOS))

M, Kind, ConvKey, GemmKey = _package.M, _package.Kind, _package.ConvKey, _package.GemmKey
Holder, Old, Color = _package.Holder, _package.Old, _package.Color
Grouped = _package.Grouped
rules = _package  # the messages and extensions of rules.proto


def google(cls):
    """Return Google's class for one of ours."""
    name = tfmsgs.describe(cls).full_name
    return google_class(name, _pool if name.startswith("runtime_sample.") else None)
