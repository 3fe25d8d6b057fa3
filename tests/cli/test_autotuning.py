from pathlib import Path

import pytest

import tfmsgs
from tests.xla_samples import array
from tfmsgs.google.protobuf import Any
from tfmsgs.xla import AutotuneResults, AutotuningLog, AutotuningLogs, HloInstructionProto
from tfmsgs.xla.autotuner import AutotuneCache, AutotuneEntry
from tfmsgs.xla.gpu import ConvInstructionLog

pytestmark = pytest.mark.once


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def result(block=32, nanos=900):
    return f"run_time {{ nanos: {nanos} }} triton {{ block_m: {block} num_warps: 4 }}"


def cache(name, version=0, **results):
    entries = (
        f'results {{ device: "gpu" hlo: "{hlo}" version: {version} result {{ {text} }} }}'
        for hlo, text in results.items()
    )
    return write(name, f"version: 3 {' '.join(entries)}")


def entry(fingerprint, algorithm):
    return AutotuneEntry.from_text(
        f"""key {{ target {{ device: "gpu" hlo_fingerprint: "{fingerprint}" }} }}
        value {{ optimal_config {{ backend: CUBLASLT
                                  backend_config {{ gemm {{ algorithm: {algorithm} }} }} }} }}"""
    )


@pytest.mark.parametrize("source", ["caches/*.textproto", "caches"])
def test_convert_merges_many_caches(run, source):
    cache("caches/a.textproto", dot=result(32, 900), conv=result())
    cache("caches/b.textproto", dot=result(64, 700))
    assert run("convert", source, "all.textproto").status == 0
    expected = cache("expected.textproto", conv=result(), dot=result(64, 700))
    assert tfmsgs.load("all.textproto", AutotuneResults) == tfmsgs.load(expected, AutotuneResults)


@pytest.mark.parametrize("source", ["caches/*.textproto", "caches"])
@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('version: 3 results { device: "gpu" hlo: "conv" result { gemm', "b.textproto"),
        ("", "b.textproto"),
        (result(), "without its device and instruction"),
        (AutotuneCache(entries=[entry("f", 1)]).to_text(), "which XLA does not load with"),
        ('version: 3 results { device: "gpu" hlo: "dot" version: 26 result { gemm {} } }', "26"),
    ],
)
def test_a_merge_is_whole_or_an_error(run, source, text, problem):
    cache("caches/a.textproto", dot=result())
    write("caches/b.textproto", text)
    done = run("convert", source, "all.textproto")
    assert (done.status, problem in done.err, Path("all.textproto").exists()) == (2, True, False)


def test_a_glob_of_caches_matches_nothing_else(run):
    cache("a.textproto", dot=result())
    write("b.textproto", 'node { name: "x" op: "NoOp" } versions { producer: 1 }')
    assert "b.textproto: is no autotuning cache" in run("convert", "*.textproto", "all.pb").err


def test_the_newer_autotuner_s_folder_merges_into_its_cache(run):
    Path("store/gpu").mkdir(parents=True)
    entries = [entry("0a", 1), entry("0b", 2)]
    for each in entries:
        tfmsgs.save(each, f"store/gpu/{each.key.target.hlo_fingerprint}.pb")
    assert run("convert", "store", "all.pb").status == 0
    assert tfmsgs.load("all.pb", AutotuneCache) == AutotuneCache(entries=entries)
    assert run("diff", "store", "all.pb").status == 0
    tfmsgs.save(entry("0b", 3), "store/gpu/0b.pb")
    assert (
        run("diff", "all.pb", "store").out
        == "~ 0b: cublaslt(algorithm=2) -> cublaslt(algorithm=3)\n"
    )


def test_diff_matches_entries_by_key_and_says_which_choices_changed(run):
    a = cache("a.textproto", gone=result(), dot=result(32, 900), same=result(), timed=result())
    b = cache("b.textproto", timed=result(nanos=800), same=result(), dot=result(64, 700))
    gone, *rest = run("diff", a, b).out.splitlines()
    assert gone.startswith("- gone: triton(block_m=32, block_n=0, ")
    assert rest == [
        "~ dot: triton(block_m=32) -> triton(block_m=64) (900 ns -> 700 ns)",
        "~ run_time: 900 ns -> 800 ns (in all, of 1 unchanged choice)",
    ]
    reordered = cache("c.textproto", dot=result(64, 700), same=result(), timed=result(nanos=800))
    assert run("diff", b, reordered).status == 0


def test_diff_finds_all_else_that_a_cache_holds(run):
    a = cache("a.textproto", 25, dot=result())
    b = cache("b.textproto", 26, dot=result() + " scratch_bytes: 8")
    write(b, Path(b).read_text(encoding="utf-8").replace("version: 3", "version: 2"))
    assert run("diff", a, b).out.splitlines() == [
        "~ dot.version: 25 -> 26",
        "~ dot.scratch_bytes: 0 -> 8",
        "~ cache: {version: 3} -> {version: 2}",
    ]


def test_a_per_fusion_folder_is_one_table_without_its_drafts(run):
    packed = "[type.googleapis.com/xla.AutotuneResult.GemmKey] { algorithm: 7 }"
    for folder, block in ("a", 32), ("b", 64):
        write(f"{folder}/Hash1.textproto", result(block))
        write(f"{folder}/Hash2.textproto", f'other {{ name: "cublas" config {{ {packed} }} }}')
    write("a/tmp/tmp_per_fusion_cache_Hash3_1.textproto", "triton {")
    shown = run("show", "a")
    assert (shown.status, shown.err) == (0, "")
    first, second = shown.out.splitlines()[-2:]
    assert "900 ns  triton(block_m=32, " in first
    assert "config=GemmKey(algorithm=7, " in second
    assert run("diff", "a", "b").out.splitlines() == [
        "~ Hash1: triton(block_m=32) -> triton(block_m=64) (900 ns -> 900 ns)"
    ]


def test_show_says_which_cache_it_could_not_read(run):
    cache("caches/a.textproto", dot=result())
    write("caches/b.textproto", "version: 3 results {")
    facts = run("show", "caches", "--json").json
    assert (len(facts["ranking"]), "b.textproto" in facts["unread"][0]) == (1, True)


def test_a_log_shows_its_instruction_as_hlo_text(run):
    call = HloInstructionProto(
        name="conv.1",
        opcode="custom-call",
        shape=array(4),
        custom_call_target="cudnn",
        operand_ids=[7],
    )
    logs = [AutotuningLog.from_text(f"results {{ {result()} }}") for _ in range(2)]
    logs[0].instr = Any.pack(call)
    logs[1].instr = Any.pack(ConvInstructionLog(instruction=call, operand_shapes=[array(9)]))
    tfmsgs.save(AutotuningLogs(logs=logs), "logs.pbtxt")
    assert [line for line in run("show", "logs.pbtxt").out.splitlines() if " = " in line] == [
        '  %conv.1 = f32[4]{0} custom-call(%7), custom_call_target="cudnn"',
        '  %conv.1 = f32[4]{0} custom-call(f32[9]{0} %7), custom_call_target="cudnn"',
    ]
