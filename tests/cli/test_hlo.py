import copy
import gzip
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import tfmsgs
from tests import xla_samples
from tests.shared import ROOT
from tests.xla_samples import AFTER, BEFORE, DATA, Body, array, instructions, step
from tfmsgs.cli._diff.hlo import program_differences
from tfmsgs.cli._diff.hlo_matching import Structures
from tfmsgs.cli._inputs.hlo import Program
from tfmsgs.xla import (
    DebugOptions,
    HloModuleGroupProto,
    HloProto,
    HloSnapshot,
    LiteralProto,
    PrimitiveType,
)

pytestmark = pytest.mark.once


def saved(message, name="m.hlo.pb"):
    Path(name).parent.mkdir(exist_ok=True)
    tfmsgs.save(message, name)
    return name


def differences(a, b):
    structures, programs = Structures(), (Program(a, "a"), Program(b, "b"))
    for program in programs:
        structures.add(program.module)
    return list(program_differences(*programs, structures))


def renumbered(proto, rng):
    """Return the same module under other ids, names and source lines, and in another order."""
    module = copy.deepcopy(getattr(proto, "hlo_module", proto))
    parts = [each for body in module.computations for each in body.instructions]
    ids, bodies = (
        dict(zip((each.id for each in own), rng.sample(range(10**6), len(own)), strict=True))
        for own in (parts, module.computations)
    )
    for each in parts:
        each.id, each.name = ids[each.id], f"{each.opcode}.{ids[each.id]}"
        each.operand_ids = [ids[key] for key in each.operand_ids]
        each.control_predecessor_ids = [ids[key] for key in each.control_predecessor_ids[::-1]]
        each.called_computation_ids = [bodies[key] for key in each.called_computation_ids]
        each.metadata.source_line += 1
    for body in module.computations:
        body.id, body.name, body.root_id = (
            bodies[body.id],
            f"b.{bodies[body.id]}",
            ids[body.root_id],
        )
        rng.shuffle(body.instructions)
    rng.shuffle(module.computations)
    module.id, module.entry_computation_id = 77, bodies[module.entry_computation_id]
    for sequence in module.schedule.sequences.values():
        sequence.instruction_ids = [ids[key] for key in sequence.instruction_ids]
    module.schedule.sequences = {bodies[k]: each for k, each in module.schedule.sequences.items()}
    return module


def modules():
    rare = tfmsgs.load(DATA / "rare.pb", HloModuleGroupProto).hlo_modules
    return [step(BEFORE).hlo_module, step(AFTER).hlo_module, *rare]


def test_ids_names_order_and_source_lines_do_not_count():
    for seed, module in enumerate(modules()):
        assert differences(module, renumbered(module, random.Random(seed))) == []


def leaves(message):
    """Yield each message in this one, with each of its fields that holds a scalar or a list."""
    for field, value in message.list_fields():
        if field.type != "message":
            yield message, field
        elif not field.key_type and field.name != "metadata":
            for child in value if field.repeated else [value]:
                yield from leaves(child)


def changed(value):
    if isinstance(value, list):
        return [*value[:-1], changed(value[-1])]
    if isinstance(value, dict):
        return {**value, "another": "1"}
    if isinstance(value, bytes):
        return value[:-1] + bytes([value[-1] ^ 1])
    if isinstance(value, float):
        return 1.5 if value != 1.5 else 2.5
    if isinstance(value, str):
        return value + "x"
    return not value if isinstance(value, bool) else value + (1 if value < 2**62 else -1)


def test_a_change_to_any_opcode_shape_constant_or_attribute_is_found():
    places = ("name", "id", "operand_ids", "control_predecessor_ids", "called_computation_ids")
    # XLA fills in the sizes of a literal and of a maximal sharding, and reads them from elsewhere.
    derived = ("instruction_name", "shape_index", "dynamic_sizes", "tile_assignment_dimensions")
    tried = set()
    for module in modules():
        for body in module.computations:
            for at, instruction in enumerate(body.instructions):
                bare = copy.deepcopy(instruction)
                for name in (*places, "metadata"):
                    bare.clear_field(name)
                for number, (owner, field) in enumerate(leaves(bare)):
                    kind = type(owner), field.name, type(owner) is type(bare) and bare.opcode
                    if kind in tried or field.name in derived:
                        continue
                    tried.add(kind)
                    mutant = copy.deepcopy(bare)
                    part, _ = list(leaves(mutant))[number]
                    setattr(part, field.attribute, changed(getattr(part, field.attribute)))
                    assert differences(alone(bare), alone(mutant)), (body.name, at, kind)
    assert len(tried) > 150


def alone(instruction):
    body = Body(proto := HloProto())
    body.proto.instructions, proto.hlo_module.entry_computation_id = [instruction], body.proto.id
    return proto


@pytest.mark.parametrize("stage", [BEFORE, AFTER])
def test_a_mutation_anywhere_in_a_module_is_found_in_a_few_lines(stage):
    rng, original = random.Random(1), step(stage).hlo_module
    for kind in ["edge", "opcode", "shape", "control", "root"] * 3:
        mutant = copy.deepcopy(original)
        body = rng.choice([each for each in mutant.computations if len(each.instructions) > 5])
        order = [each.id for each in body.instructions]
        if body.id in mutant.schedule.sequences:
            order = mutant.schedule.sequences[body.id].instruction_ids
        choices = [x for x in body.instructions if x.operand_ids and order.index(x.id) > 3]
        victim = rng.choice([x for x in choices if x.id != body.root_id or kind != "root"])
        earlier = [key for key in order[: order.index(victim.id)] if key != victim.operand_ids[0]]
        if kind == "edge":
            victim.operand_ids[0] = rng.choice(earlier)
        elif kind == "opcode":
            victim.opcode = "atan2"
        elif kind == "shape":
            victim.shape = array(3, 1, 4)
        elif kind == "control":
            victim.control_predecessor_ids.append(rng.choice(earlier))
        else:
            body.root_id = victim.id
        found = differences(original, mutant)
        assert any(f"%{victim.name} = " in (each.b or "") for each in found), (kind, found)
        assert len(found) <= 12, (kind, found)


def test_one_value_used_twice_is_not_two_equal_values():
    protos = []
    for is_shared in True, False:
        body = Body(proto := HloProto())
        proto.hlo_module.entry_computation_id = body.proto.id
        draws = [body.add("rng", distribution=1) for _ in range(2)]
        body.add("add", draws[0], draws[0 if is_shared else 1])
        protos.append(proto)
    assert differences(*protos)


def test_two_changes_in_a_long_uniform_chain_are_two():
    mutant = xla_samples.chain(1500)
    for at in 400, 1100:
        instructions(mutant)[at].opcode = "erf"
    found = differences(xla_samples.chain(1500), mutant)
    assert [each.path for each in found] == ["opcodes", *["body.1"] * 4]


def test_a_change_among_many_equal_instructions_that_nothing_reads_is_short():
    body = Body(proto := HloProto())
    proto.hlo_module.entry_computation_id, x = body.proto.id, body.add("parameter")
    for _ in range(50):
        body.add("abs", body.add("tanh", x))
    instructions(mutant := copy.deepcopy(proto))[21].opcode = "erf"
    assert 3 <= len(differences(proto, mutant)) <= 5


def test_a_change_under_deeply_nested_calls_is_found_where_it_is():
    mutant = xla_samples.nested(2400)
    instructions(mutant)[-1].opcode = "erf"
    found = differences(xla_samples.nested(2400), mutant)
    assert [each.path for each in found] == ["opcodes", "body.1200", "body.1200"]


def test_the_schedule_the_buffers_and_the_module_s_settings_count():
    def moved(proto):
        order = proto.hlo_module.schedule.sequences[proto.hlo_module.entry_computation_id]
        order.instruction_ids[:2] = order.instruction_ids[1::-1]

    def shifted(proto):
        proto.buffer_assignment.buffer_allocations[-1].assigned[0].offset += 64

    def uncalled(proto):
        (body := Body(proto)).proto.id = 999
        body.add("parameter")

    for change, path in (
        (moved, r"main\.\d+\.schedule\[0\]"),
        (shifted, r"memory\.allocations"),
        (uncalled, "opcodes"),
        (lambda proto: setattr(proto.hlo_module, "is_dynamic", True), "is_dynamic"),
        (lambda proto: proto.hlo_module.host_program_shape.parameters.pop(), r"entry_.*\[6\]"),
    ):
        change(mutant := step())
        assert re.fullmatch(path, differences(step(), mutant)[0].path)


@pytest.mark.parametrize(("stage", "most"), [(BEFORE, 60), (AFTER, 200)])
def test_a_changed_activation_is_a_short_diff_led_by_opcodes_and_memory(run, stage, most):
    result = run("diff", DATA / "relu" / stage, DATA / "tanh" / stage)
    lines = result.out.splitlines()
    assert (result.status, len(lines) < most) == (1, True)
    assert re.fullmatch(r"~ opcodes: .*1 maximum.* -> .*1 tanh.*", lines[0])
    assert lines[1].startswith("~ memory.total_bytes: ") == (stage == AFTER)
    assert any(re.match(r"\+ .* = f32\[[\d,]+\]\{[\d,]+\} tanh\(%", line) for line in lines)


def test_exact_compares_fields(run):
    module = step(BEFORE).hlo_module
    files = saved(module, "a.pb"), saved(renumbered(module, random.Random(0)), "b.pb")
    assert [run("diff", *files, *flags).status for flags in ([], ["--exact"])] == [0, 1]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32"])
def test_a_long_constant_that_differs_is_one_line(run, dtype):
    for name, values in ("a", np.zeros(100_000, int)), ("b", np.full(100_000, 2)):
        literal = LiteralProto.from_numpy(values, dtype)
        constant = Body(HloProto())
        constant.add("constant", shape=literal.shape, literal=literal)
        constant.proto.instructions[0].id = 0
        saved(alone(constant.proto.instructions[0]), f"{name}.hlo.pb")
        saved(literal, f"{name}.pb")
    note = "(100,000 of 100,000 values differ, by at most 2)"
    for arguments in ["a.hlo.pb", "b.hlo.pb"], ["a.pb", "b.pb", "--type", "LiteralProto"]:
        [line] = run("diff", *arguments).out.splitlines()
        assert line.endswith(note)


def test_a_snapshot_s_arguments_count(run):
    for name, value in ("a", 1.0), ("b", 2.0):
        arguments = [LiteralProto.from_numpy(value, PrimitiveType.F32)]
        saved(HloSnapshot(hlo=xla_samples.chain(2), arguments=arguments), f"{name}.hlo_snapshot.pb")
    result = run("diff", "a.hlo_snapshot.pb", "b.hlo_snapshot.pb")
    assert result.out == "~ arguments[0].f32s[0]: 1.0 -> 2.0\n"


def dump(folder, *modules):
    for number, (name, size) in enumerate(modules):
        start = f"{folder}/module_{number:04}.{name}"
        saved(xla_samples.chain(size), f"{start}.before_optimizations.hlo.pb")
        Path(f"{start}.ir-no-opt.ll").write_text(folder, encoding="utf-8")
        options = DebugOptions(xla_dump_to=folder, xla_cpu_enable_fast_math=folder == "fast")
        Path(f"{start}.debug_options").write_text(options.to_text(), encoding="utf-8")
    return folder


def test_dumps_compare_module_by_module(run):
    old = dump("old", ("jit_f", 2), ("jit_f", 3), ("tf_g_27__.9", 4), ("jit_gone", 2))
    same = dump("same", ("jit_gone", 2), ("tf_g_51__.3", 4), ("jit_f", 3), ("jit_f", 2))
    assert run("diff", old, same)[:2] == (0, b"")
    new = dump("fast", ("jit_f", 7), ("jit_f", 2), ("jit_f", 3), ("tf_g_27__.9", 5))
    lines = run("diff", old, new).out.splitlines()
    assert lines[:3] == [
        "~ flags.xla_cpu_enable_fast_math: false -> true",
        "+ jit_f.before_optimizations: 7 instructions",
        "+ tf_g_27__.9.before_optimizations: opcodes: 1 sine",
    ]
    assert lines[-1] == "- jit_gone.before_optimizations: 2 instructions"


def test_a_dump_s_module_is_never_passed_over(run):
    a, b = dump("a", ("jit_f", 2)), dump("b", ("jit_f", 2))
    Path("b/notes.md").write_text("x", encoding="utf-8")
    assert run("diff", a, b).out.startswith("+ files['notes.md']")
    Path("b/module_0000.jit_f.before_optimizations.hlo.pb").write_bytes(b"\x0a\x7f")
    assert "b/module_0000.jit_f" in run("diff", a, b, "-q").error.replace("\\", "/")
    Path("b/module_0001.jit_g.before_optimizations.txt").write_text("HloModule", encoding="utf-8")
    assert run("diff", a, b, "-q").error.endswith("dump with --xla_dump_hlo_as_proto")


def test_show_gives_the_memory_and_the_real_names_of_parameters(run):
    facts, memory = run("show", DATA / "relu" / AFTER, "--json").json, step().memory()
    assert facts["parameter_names"][-3:] == ["weights['v']", "x", "y"]
    assert facts["memory"]["buffers"] == [each._asdict() for each in memory.buffers]
    rows = run("show", DATA / "relu" / AFTER).rows
    assert ["Peak", "memory", "4.777", "MB", f"({memory.peak_bytes:,}", "bytes)"] in rows
    assert ["1.073", "MB", "f32[4,259,259]", *memory.buffers[0][2:4]] in rows


def test_any_message_shows_xla_s_shapes_as_xla_does(run):
    literal = LiteralProto(shape=array(4, 259, 256))
    assert run("show", saved(literal, "a.pb"), "--type", "LiteralProto").rows[1:] == [
        ["shape", "f32[4,259,256]"]
    ]
    literal.shape.layout.minor_to_major = [0, 1, 2]
    assert (
        "f32[4,259,256]{0,1,2}" in run("show", saved(literal, "a.pb"), "--type", "LiteralProto").out
    )


def test_convert_writes_hlo_text(run):
    Path("m.hlo.pb.gz").write_bytes(gzip.compress(bytes(step())))
    assert run("convert", "m.hlo.pb.gz", "m.hlo").status == 0
    assert Path("m.hlo").read_text(encoding="utf-8") == step().to_hlo_text()


def test_convert_refuses_unknown_fields_unless_told(run):
    Path("m.hlo.pb").write_bytes(bytes(xla_samples.chain(2)) + b"\xf8\x7f\x01")
    arguments = "convert", "m.hlo.pb", "m.hlo", "--type", "HloProto"
    assert run(*arguments).error.endswith("--ignore-unknown")
    assert not Path("m.hlo").exists()
    assert run(*arguments, "--ignore-unknown").status == 0


@pytest.mark.parametrize("command", [["show"], ["diff", "m.hlo.pb"], ["convert", "m.dot"]])
def test_a_dangling_id_names_the_file_and_the_instruction(run, command):
    instructions(proto := xla_samples.chain(2))[1].operand_ids = [9]
    result = run(command[0], saved(proto), *command[1:], "--type", "HloProto")
    assert result.error.startswith("m.hlo.pb: instruction 'tanh.1.1': its operand_ids has the id 9")


def test_show_describes_a_damaged_module_that_has_no_memory_to_work_out(run):
    instructions(proto := xla_samples.nested(4))[1].operand_ids = [9]
    facts = run("show", saved(proto), "--json").json
    assert (facts["instructions"], facts["damage"][:24]) == (4, "instruction 'call.1.1': ")


def picture(run, proto, *flags):
    """Return the first lines of the boxes that each arrow joins, and the names of the clusters."""
    text = run("convert", saved(proto), "-", "--to", "dot", *flags).out
    labels = dict(re.findall(r'(n\d+) \[label="([^"\\]*)', text))
    arrows = {(labels[a], labels[b]) for a, b in re.findall(r"(n\d+) -> (n\d+)", text)}
    return arrows, re.findall(r'cluster_\d+ \{ label="(.*?)"', text)


def test_fusions_are_closed_unless_a_depth_opens_them(run):
    proto = xla_samples.fusions(6)
    instructions(proto)[0].metadata.op_name = "x"
    assert picture(run, proto) == ({("x", "fusion.1.1"), ("fusion.1.1", "result")}, [])
    arrows, clusters = picture(run, proto, "--depth", "2")
    assert clusters == ["fusion.1.1"]
    assert arrows == {
        *(("x", "multiply.2.3"), ("constant.2.1", "broadcast.2.2"), ("tanh.2.4", "result")),
        *(("broadcast.2.2", "multiply.2.3"), ("multiply.2.3", "tanh.2.4")),
    }


def test_a_large_module_is_drawn_by_its_source_scopes(run):
    arrows, _ = picture(run, xla_samples.chain(1600))
    assert {("layer_0", "layer_1"), ("layer_3", "result")} < arrows


def test_ops_without_a_scope_share_one_box_beside_the_layers(run):
    proto = xla_samples.chain(1600)
    for each in instructions(proto)[1200:]:
        each.metadata.op_name = "jit(step)/mul"
    arrows, _ = picture(run, proto)
    assert {("layer_1", "layer_2"), ("layer_2", "(no scope)"), ("(no scope)", "result")} < arrows


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_a_real_module(run):
    assert run("convert", DATA / "relu" / AFTER, "m.svg").status == 0
    assert ">f32[4,259,259]<" in Path("m.svg").read_text(encoding="utf-8")


def test_the_manual_s_walk_goes_as_it_says(run):
    page = (ROOT / "docs/xla.md").read_text(encoding="utf-8")
    shutil.copytree(DATA, ".", dirs_exist_ok=True)
    sessions = re.findall(r"```console\n\$ tfmsgs (.*?)\n(.*?)```", page, re.DOTALL)
    assert len(sessions) == 4
    for command, shown in sessions:
        pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("..."))
        assert re.search(pattern, run(*command.split()).out, re.DOTALL), command
    exec(re.search(r"test_hlo\.py -->\n```python\n(.*?)```", page, re.DOTALL)[1], {})
