"""docs/examples/autotuning_service.py, as its clients see it."""

import io
import runpy

import pyarrow.parquet
import pytest
from fastapi.testclient import TestClient

from tests.shared import ROOT

pytestmark = pytest.mark.once

FAILED = {"runTime": "0.000000900s", "failure": {"kind": "WRONG_RESULT", "msg": "off by 0.3"}}


@pytest.fixture
def client():
    example = runpy.run_path(str(ROOT / "docs" / "examples" / "autotuning_service.py"))
    with TestClient(example["app"]) as client:
        for number, result in enumerate([{"scratchBytes": "100", "fromTheFuture": 1}, FAILED]):
            assert client.post("/results", json=result).json() == number
        yield client


def test_it_stores_what_it_knows_of_a_result(client):
    assert client.get("/results/0").json() == {"scratchBytes": "100"}
    assert client.get("/results/2").status_code == 404


def test_a_patch_changes_only_what_its_mask_names(client):
    def patch(mask):
        result = {"scratchBytes": "8", "runTime": "5s"}
        return client.patch("/results/1", json={"result": result, "update_mask": mask})

    refused = patch("scratchBytes,failure.mgs")
    assert (refused.status_code, "did you mean 'failure.msg'?" in refused.text) == (422, True)
    assert client.get("/results/1").json() == FAILED
    assert patch("scratchBytes,failure").json() == {"scratchBytes": "8", "runTime": "0.000000900s"}


def test_its_table_has_nanoseconds_true_zeros_and_nulls_for_absence(client):
    def table(**query):
        answer = client.get("/results.parquet", params=query)
        return pyarrow.parquet.read_table(io.BytesIO(answer.content))

    whole = table()
    assert whole["scratch_bytes"].to_pylist() == [100, 0]
    assert whole["run_time"].cast("int64").to_pylist() == [None, 900]
    assert whole["failure"].is_null().to_pylist() == [True, False]
    assert [len(table(failure=kind)) for kind in ("WRONG_RESULT", "DISQUALIFIED")] == [1, 0]
