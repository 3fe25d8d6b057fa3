from datetime import timedelta

import pytest

from tfmsgs import DecodeError
from tfmsgs.google.protobuf import Any
from tfmsgs.xla import AutotuneResult, AutotuneResults, AutotuningLog
from tfmsgs.xla.autotuner import AutotuneCache


def cache(*entries, version=3):
    results = (f'results {{ device: "gpu" hlo: "{hlo}" result {{ {r} }} }}' for hlo, r in entries)
    return AutotuneResults.from_text(f"version: {version} {' '.join(results)}")


def test_the_best_is_the_fastest_to_the_nanosecond_that_did_not_fail():
    log = AutotuningLog.from_text(
        """results { gemm { algorithm: 0 } }
        results { run_time { nanos: 1 } failure {} }
        results { run_time { nanos: 1002 } }
        results { run_time { nanos: 1001 } }
        results { run_time { nanos: 1001 } }"""
    )
    assert log.best() is log.results[3]
    assert log.failures() == [log.results[1]]


def test_there_is_no_best_when_all_failed():
    assert AutotuningLog.from_text("results { failure {} }").best() is None


def timed(nanos, scratch=0, failure=None):
    failed = f"failure {{ kind: {failure} }}" if failure else ""
    return f"results {{ run_time {{ nanos: {nanos} }} scratch_bytes: {scratch} {failed} }}"


@pytest.mark.parametrize(
    ("results", "options", "index"),
    [
        ([timed(10_000, 1_000_000), timed(11_000)], {}, 1),
        ([timed(10_001, 9), timed(14_001, 5), timed(14_002)], {}, 1),
        ([timed(12_000, 5), timed(11_000, 5), timed(10_000, 9)], {}, 1),
        ([timed(20_000), timed(9_000, failure="WRONG_RESULT")], {}, 1),
        ([timed(20_000), timed(9_000, failure="WRONG_RESULT")], {"wrong_results": False}, 0),
        ([timed(1, failure="REDZONE_MODIFIED"), timed(9_000, 9), timed(12_000)], {}, 2),
        ([timed(10_000, 9), timed(13_000)], {"within": timedelta(microseconds=2)}, 0),
        ([timed(5_000), "results { scratch_bytes: 9 }"], {}, 1),
    ],
)
def test_xla_takes_the_least_scratch_near_the_fastest(results, options, index):
    log = AutotuningLog.from_text(" ".join(results))
    assert log.xla_choice(**options) is log.results[index]


def test_xla_has_no_choice_when_none_is_eligible():
    text = timed(1, failure="DISQUALIFIED") + timed(1, failure="UNKNOWN")
    assert AutotuningLog.from_text(text).xla_choice() is None


def test_a_negative_margin_is_refused():
    with pytest.raises(ValueError, match="must not be negative"):
        AutotuningLog().xla_choice(within=timedelta(microseconds=-1))


def test_reading_a_failure_does_not_make_one():
    log = AutotuningLog(results=[AutotuneResult()])
    assert log.results[0].failure is None
    assert log.failures() == []


@pytest.mark.parametrize(
    ("text", "account"),
    [
        (
            "conv {} run_time { nanos: 1234567 }",
            "conv(algorithm=0, tensor_ops_enabled=False) took 1,234.567 us",
        ),
        ("", "an unnamed configuration was not timed"),
        (
            r"""cuda_conv_plan { exec_plan_id: "p" }
            failure { kind: WRONG_RESULT msg: "off\n\033" reference_conv { algorithm: 2 } }""",
            r"cuda_conv_plan(exec_plan_id='p') failed with WRONG_RESULT: 'off\n\x1b'; "
            "compared with conv(algorithm=2, tensor_ops_enabled=False)",
        ),
        (
            "failure { kind: REDZONE_MODIFIED buffer_address: 4096 }",
            "an unnamed configuration failed with REDZONE_MODIFIED at 0x1000",
        ),
        (
            """failure { kind: 77 reference_algorithm {
                algo_id: 5 tuning_knobs { key: 2 value: 4 } workspace_size {} } }""",
            "an unnamed configuration failed with kind 77; compared with algorithm(algo_id=5, "
            "math_type=DEFAULT_MATH, tuning_knobs={2: 4}, is_cudnn_frontend=False, "
            "workspace_size=0)",
        ),
    ],
)
def test_a_result_explains_itself_in_one_line(text, account):
    assert AutotuneResult.from_text(text).explain() == account


def test_a_cache_has_a_best_entry_for_each_instruction():
    results = cache(
        ("a", "run_time { nanos: 2 }"), ("b", "failure {}"), ("a", "run_time { nanos: 1 }")
    )
    assert results.best() == [results.results[2]]
    assert results.failures() == [results.results[1]]


def test_combining_keeps_one_entry_per_instruction_in_sorted_order():
    slow, fast, failed = "run_time { nanos: 9 }", "run_time { nanos: 5 }", "failure {}"
    first = cache(("c", failed), ("b", slow), ("d", failed))
    second = cache(("b", fast), ("c", slow), ("a", slow))
    combined = AutotuneResults.combine(iter([first, second]))
    assert combined == cache(("a", slow), ("b", fast), ("c", slow), ("d", failed))
    combined.results[0].hlo = "changed"
    assert second.results[2].hlo == "a"


def test_entries_of_other_devices_or_key_versions_all_stay():
    caches = [cache(("a", "")) for _ in range(3)]
    caches[1].results[0].device = "other"
    caches[0].results[0].version, caches[2].results[0].version = 8, 9
    assert len(AutotuneResults.combine(caches).results) == 3


@pytest.mark.parametrize("versions", [(0, 26), (26, 0), (25, 0, 26), (0, -1)])
def test_an_entry_without_a_version_does_not_combine_with_one_that_has_one(versions):
    """XLA's loader gives an entry of version 0 its own version, and refuses a repeated key."""
    caches = [cache(("dot", "")) for _ in versions]
    for each, version in zip(caches, versions, strict=True):
        each.results[0].version = version
    with pytest.raises(DecodeError, match=r"'dot' has an entry of version .* two for one key"):
        AutotuneResults.combine(caches)


def test_combining_keeps_unknown_fields_or_refuses():
    newer = AutotuneResults.FromString(bytes(cache(("a", ""))) + b"\xf8\x01\x07")
    assert AutotuneResults.combine([newer, newer]).unknown_fields == b"\xf8\x01\x07"
    with pytest.raises(DecodeError, match="discard_unknown"):
        AutotuneResults.combine([cache(), newer])


def test_the_newer_caches_combine_as_xla_loads_them():
    def newer(device, **backends):
        entries = (
            f'entries {{ key {{ target {{ hlo_fingerprint: "{name}" }} }} '
            f"value {{ optimal_config {{ backend: {backend} }} }} }}"
            for name, backend in backends.items()
        )
        scopes = f'device_scope: "{device}" explicit_version_scope: "v1" '
        return AutotuneCache.from_text(scopes + " ".join(entries))

    caches = newer("a", z="CUDNN", y="CUDNN"), newer("b", z="TRITON")
    assert AutotuneCache.combine(caches) == newer("", y="CUDNN", z="TRITON")


def test_a_packed_configuration_is_explained():
    result = AutotuneResult(other=AutotuneResult.BackendConfigKey(name="cublas"))
    result.other.config = Any.pack(AutotuneResult.GemmKey(algorithm=7))
    assert result.explain() == (
        "other(name='cublas', config=GemmKey(algorithm=7, autotune_workspace_size=0)) was not timed"
    )


def test_caches_of_different_versions_do_not_combine():
    with pytest.raises(DecodeError) as caught:
        AutotuneResults.combine([cache(), cache(version=2)])
    assert caught.value.problem == "cache 1 has version 2, but cache 0 has version 3"
    assert caught.value.path == "AutotuneResults.version"


def test_combining_needs_a_cache():
    with pytest.raises(ValueError, match="no caches"):
        AutotuneResults.combine([])
