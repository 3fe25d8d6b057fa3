"""A service that stores autotuning results, patches them by mask, and answers with a table.

It needs fastapi and tfmsgs[arrow]. Serve it with `uvicorn autotuning_service:app`.
"""

import asyncio
import io
from typing import Annotated

import pyarrow.parquet
from fastapi import Depends, FastAPI, HTTPException, Response
from pydantic import BaseModel

import tfmsgs
from tfmsgs.google.protobuf import FieldMask
from tfmsgs.xla import AutotuneResult

app = FastAPI(title="Autotuning results")
results: dict[int, AutotuneResult] = {}


async def stored(number: int) -> AutotuneResult:
    if number not in results:
        raise HTTPException(404, f"there is no result {number}")
    return results[number]


Stored = Annotated[AutotuneResult, Depends(stored)]


class Patch(BaseModel):
    result: AutotuneResult
    update_mask: FieldMask


@app.post("/results", status_code=201)
async def add(result: Annotated[AutotuneResult, tfmsgs.IgnoreUnknown()]) -> int:
    """Store a result, even one from a newer XLA, and return its number."""
    number = len(results)
    results[number] = result
    return number


@app.get("/results/{number}")
async def get(result: Stored) -> AutotuneResult:
    return result


@app.patch("/results/{number}")
async def update(result: Stored, patch: Patch) -> AutotuneResult:
    """Replace what the mask names, and clear it where the patch lacks it."""
    try:
        patch.update_mask.apply(patch.result, result)
    except tfmsgs.DecodeError as error:
        raise HTTPException(422, str(error)) from None
    return result


@app.get("/results.parquet")
async def table(failure: AutotuneResult.FailureKind | None = None) -> Response:
    """Return every result, or those that failed in one way, for pandas, Polars or DuckDB."""
    chosen = [
        result
        for result in results.values()
        if failure is None or (result.failure is not None and result.failure.kind == failure)
    ]
    rows, file = tfmsgs.to_arrow(chosen, AutotuneResult), io.BytesIO()
    await asyncio.to_thread(pyarrow.parquet.write_table, rows, file)
    return Response(file.getvalue(), media_type="application/vnd.apache.parquet")
