import gzip
import json
import pickle
import re

import pytest

import tfmsgs
from tests import xla_samples
from tests.xla_samples import BEFORE, DATA, array, instructions, step
from tfmsgs import DecodeError, EncodeError
from tfmsgs.ext._hlo import attributes
from tfmsgs.xla import (
    BufferAssignmentProto,
    HloInstructionProto,
    HloModuleGroupProto,
    HloProto,
    ShapeProto,
)


def test_opcodes_are_counted_over_all_computations():
    proto = HloProto.from_text(
        """hlo_module {
            computations { instructions { opcode: "add" } instructions { opcode: "pad" } }
            computations { instructions { opcode: "add" } }
        }"""
    )
    assert proto.opcode_counts() == proto.hlo_module.opcode_counts() == {"add": 2, "pad": 1}


def test_the_text_is_that_which_xla_dumped():
    def lines(text):
        """XLA's first line also has options of the compiler, and its computations any order."""
        blocks = re.sub(r"(?m)^//.*\n", "", text).split("\n\n")[1:]
        return sorted(filter(None, map(str.strip, blocks)))

    theirs = gzip.decompress((DATA / "relu.hlo.gz").read_bytes()).decode()
    ours = step().to_hlo_text()
    assert lines(ours) == lines(theirs)
    assert theirs.startswith(ours.splitlines()[0])


def test_the_messages_that_xla_parsed_give_their_text_back():
    modules = tfmsgs.load(DATA / "rare.pb", HloModuleGroupProto).hlo_modules
    text = (DATA / "rare.hlo").read_text(encoding="utf-8")
    assert "\n".join(each.to_hlo_text() for each in modules) == text[text.index("HloModule") :]


def test_what_the_compiler_noted_is_kept_in_comments():
    proto = step()
    proto.hlo_module.device_type = "a\nb"
    instructions(proto)[0].metadata.replaced_op = "*/"
    instructions(proto)[0].outer_dimension_partitions = [2]
    lines = proto.to_hlo_text().splitlines()
    assert '// device_type: "a\\nb"' in lines
    assert any(line.startswith("// device_assignment { replica_count: 1 ") for line in lines)
    assert lines[-1].startswith("// The message also has a buffer_assignment")
    end = '/*replaced_op: "*\\057"*/} // outer_dimension_partitions: 2'
    assert any(line.endswith(end) for line in lines)


@pytest.mark.parametrize(
    ("fields", "text", "bare"),
    [
        ("element_type: BF16 dimensions: [4, 259, 256]", "bf16[4,259,256]", "bf16[4,259,256]"),
        (
            "element_type: F32 dimensions: [2, 3] layout { minor_to_major: [0, 1] format: DENSE }",
            "f32[2,3]{0,1}",
            "f32[2,3]",
        ),
        ("element_type: TUPLE tuple_shapes { element_type: TOKEN }", "(token[])", "(token[])"),
    ],
)
def test_a_shape_is_spelt_with_or_without_its_layout(fields, text, bare):
    shape = ShapeProto.from_text(fields)
    assert (shape.to_hlo_text(), shape.to_hlo_text(layout=False)) == (text, bare)


def instruction(fields):
    return HloInstructionProto.from_text(f'name: "x" shape {{ element_type: F32 }} {fields}')


def test_an_instruction_alone_names_its_operands_by_id():
    reduce = instruction('opcode: "reduce" operand_ids: [4, 5] called_computation_ids: 2')
    assert reduce.to_hlo_text() == "%x = f32[] reduce(%4, %5), dimensions={}, to_apply=%2"


@pytest.mark.parametrize(
    ("name", "spelt"), [("a/b c", "a_b_c"), ("7up", "_up"), ("f32", "f32_"), ("__x", "a_x")]
)
def test_names_are_made_legal_as_xla_makes_them(name, spelt):
    iota = HloInstructionProto(name=name, opcode="iota", shape=array(), dimensions=[0])
    assert iota.to_hlo_text() == f"%{spelt} = f32[] iota(), iota_dimension=0"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ('opcode: "add" dimensions: 1', "HloInstructionProto.dimensions for the opcode add"),
        ('opcode: "add" called_computation_ids: 1', "called_computation_ids"),
        ('opcode: "add(%y)"', "opcode"),
        ('opcode: "parameter" operand_ids: 1', "operand_ids"),
        ('opcode: "fft" fft_type: 9', "fft_type with the value 9"),
        ('opcode: "compare" comparison_direction: "LT, x=1"', "comparison_direction"),
        ('opcode: "abs" frontend_attributes { map { key: "a b" } }', "FrontendAttributes.map"),
        ('opcode: "abs" sharding { type: MANUAL iota_reshape_dims: 2 }', "iota_reshape_dims"),
        (
            'opcode: "convolution" convolution_dimension_numbers { input_batch_dimension: 1 }',
            "output_",
        ),
        ('opcode: "constant" literal { shape { element_type: S32 } s32s: 1 }', "another shape"),
        ('opcode: "constant" literal { shape { element_type: F32 } f32s: 1 s32s: 1 }', "s32s"),
        (
            'opcode: "outfeed" outfeed_shape { element_type: F32 layout { format: SPARSE } }',
            "format",
        ),
    ],
)
def test_what_cannot_be_spelt_is_an_error_that_names_the_field(fields, named):
    with pytest.raises(EncodeError, match=f"^instruction 'x': HLO text cannot spell .*{named}"):
        instruction(fields).to_hlo_text()


def test_every_field_of_an_instruction_is_spelt_for_some_opcode():
    """A newer schema's fields need rows in the tables of attributes."""
    elsewhere = {
        *("name", "opcode", "shape", "id", "metadata", "original_value", "backend_config"),
        *("operand_ids", "control_predecessor_ids", "called_computation_ids"),
        "backend_config_payload",
    }
    fields = tfmsgs.describe(HloInstructionProto).fields
    listed = {name for names in attributes.FIELDS.values() for name in names}
    assert {f.name for f in fields if not f.retired} - elsewhere <= {*listed, *attributes.SHARED}


@pytest.mark.parametrize(
    "part",
    [
        lambda module: module,
        lambda module: module.host_program_shape.parameters[0].layout,
        lambda module: module.computations[0],
        lambda module: module.computations[0].instructions[0],
        lambda module: module.computations[0].instructions[0].shape,
        lambda module: module.computations[0].instructions[0].metadata,
        lambda module: module.computations[0].instructions[0].statistics_viz,
    ],
)
def test_unknown_fields_are_refused_until_they_are_discarded(part):
    module = xla_samples.chain(3).hlo_module
    module.host_program_shape.parameters, module.host_program_shape.result = [array(1)], array(1)
    text = module.to_hlo_text()
    part(module).merge(type(part(module)).FromString(b"\xf8\x7f\x01"))
    with pytest.raises(EncodeError, match=r"unknown fields.*discard_unknown"):
        module.to_hlo_text()
    module.discard_unknown()
    assert module.to_hlo_text() == text


def test_a_shared_backend_config_is_looked_up():
    proto = xla_samples.chain(2)
    proto.hlo_module.payloads = [b"x", b'{"a":1}']
    instructions(proto)[1].backend_config_payload.id = 1
    assert ', backend_config={"a":1}\n' in proto.to_hlo_text()
    with pytest.raises(DecodeError, match="there are 0 payloads"):
        instructions(proto)[1].to_hlo_text()


@pytest.mark.parametrize(
    ("field", "ids", "problem"),
    [
        ("operand_ids", [99], "its operand_ids has the id 99"),
        ("control_predecessor_ids", [99], "its control_predecessor_ids has the id 99"),
        ("called_computation_ids", [99], "its called_computation_ids has the id 99"),
        ("operand_ids", [1 << 32 | 1], "it is in a cycle"),
        ("control_predecessor_ids", [1 << 32 | 2], "it is in a cycle"),
        ("called_computation_ids", [1], "it is in a cycle"),
    ],
)
def test_dangling_ids_and_cycles_name_the_instruction(field, ids, problem):
    proto = xla_samples.chain(3)
    setattr(instructions(proto)[1], field, ids)
    for method in proto.to_hlo_text, proto.memory:
        with pytest.raises(DecodeError, match=rf"^instruction '\w+\.1\.[12]': {problem}"):
            method()


@pytest.mark.parametrize("order", [[0, 2, 1], [0, 1], [0, 1, 2, 2]])
def test_an_impossible_schedule_is_refused(order):
    proto = xla_samples.chain(3)
    proto.hlo_module.schedule.sequences[1].instruction_ids = [1 << 32 | at for at in order]
    with pytest.raises(DecodeError, match=r"^instruction .*the schedule"):
        proto.to_hlo_text()


@pytest.mark.once
def test_deep_chains_in_any_order_do_not_overflow_the_stack():
    proto = xla_samples.chain(1500)
    proto.hlo_module.clear_field("schedule")
    proto.hlo_module.computations[0].instructions.reverse()
    assert re.findall(r"\.(\d+) = ", proto.to_hlo_text()) == list(map(str, range(1500)))
    bodies = re.findall(r"%body\.(\d+) \(", xla_samples.nested(2400).to_hlo_text())
    assert bodies == list(map(str, range(1200, 0, -1)))


def test_memory_is_that_of_xla_s_report_and_xprof_s_viewer():
    answers = json.loads((DATA / "relu.memory.json").read_bytes())
    memory = step().memory()
    assert memory[:2] == (answers["total_bytes"], answers["peak_bytes"])
    assert (
        sorted(list(each[:3]) for each in memory.buffers if each.size >= 2**14)
        == answers["buffers"]
    )
    sizes = [each.size for each in memory.buffers]
    assert (sizes, sum(sizes)) == (sorted(sizes, reverse=True), memory.peak_bytes)
    sources = {each.source_op: each.kind for each in memory.buffers}
    assert (sources["weights['up']"], sources["jit(train_step)/jvp(mlp)/dot_general"]) == (
        "parameter",
        "temporary",
    )
    assert pickle.loads(pickle.dumps(memory)) == memory


def planned(events):
    """Three temporaries of 10, 10 and 7 bytes, and 5 bytes in another space."""
    proto = xla_samples.chain(4)
    buffers = (
        f"logical_buffers {{ id: {n} size: {size} defined_at {{ instruction_id: {1 << 32 | n} }} }}"
        for n, size in enumerate([10, 10, 7, 5])
    )
    proto.buffer_assignment = BufferAssignmentProto.from_text(
        " ".join(buffers)
        + """buffer_allocations { size: 32 assigned {} assigned { logical_buffer_id: 1 }
                                  assigned { logical_buffer_id: 2 } }
             buffer_allocations { size: 5 color: 1 assigned { logical_buffer_id: 3 } }"""
        + f"heap_simulator_traces {{ {' '.join(f'events {{ {each} }}' for each in events)} }}"
    )
    return proto


def test_shared_bytes_count_once_and_spaces_apart():
    proto = planned(["", "kind: SHARE_WITH buffer_id: 1", "kind: FREE", "buffer_id: 2"])
    assert [proto.memory(space)[:2] for space in (None, 0, 1)] == [(37, 22), (32, 17), (5, 5)]


@pytest.mark.parametrize(
    ("events", "problem"),
    [(["", "kind: FREE", "kind: FREE"], "freed while"), (["", "buffer_id: 9"], "the id 9")],
)
def test_an_impossible_heap_is_an_error(events, problem):
    with pytest.raises(DecodeError, match=problem):
        planned(events).memory()


def test_a_module_before_optimisation_has_no_memory():
    with pytest.raises(DecodeError, match=r"no buffer assignment.*after_optimizations"):
        step(BEFORE).memory()
