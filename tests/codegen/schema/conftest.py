import pytest

from tests.codegen.schema.made_up import Project
from tests.shared import ROOT
from tfmsgs._codegen.schema import folder


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def committed():
    return folder.read(ROOT / "proto")
