"""The fuzz targets hold on their seeds, so they stay usable between runs of the fuzzer."""

import importlib
import warnings

import pytest


@pytest.mark.parametrize(
    "name",
    [
        "binary",
        "json",
        "text",
        "transcode_json",
        "transcode_text",
        "records",
        "checkpoint",
        "dicts",
        "arrow",
        "extensions",
    ],
)
def test_a_target_holds_on_its_seeds(name):
    target = importlib.import_module(f"tests.fuzz.{name}_target")
    seeds = list(target.seeds())
    assert seeds
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for seed in b"", *seeds:
            target.check(seed)
