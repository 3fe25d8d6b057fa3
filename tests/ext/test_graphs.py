import pytest

from tfmsgs import DecodeError
from tfmsgs.tensorflow import DataType, GraphDef, NodeDef


@pytest.fixture
def graph():
    return GraphDef.from_text(
        """
        node { name: "x" op: "Placeholder"
               attr { key: "dtype" value { type: DT_FLOAT } }
               attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
        node { name: "rate" op: "PlaceholderWithDefault" input: "w"
               attr { key: "dtype" value { type: DT_INT32 } }
               attr { key: "shape" value { shape {} } } }
        node { name: "w" op: "Const"
               attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 7 } } } }
        node { name: "check" op: "Assert" input: "x" }
        node { name: "anchor" op: "VarHandleOp" }
        node { name: "y" op: "Split" input: ["x:0", "^check"]
               attr { key: "_class" value { list { s: ["loc:@anchor", "loc:@gone"] } } } }
        node { name: "call" op: "Case" input: "y:1"
               attr { key: "branches" value { list { func { name: "f" } } } } }
        node { name: "init" op: "NoOp" }
        library {
            function { signature { name: "f" } node_def { name: "n" op: "g" } }
            function { signature { name: "g" } node_def { name: "n" op: "Split" }
                       node_def { name: "again" op: "f" }
                       attr { key: "api_implements" value { s: "lstm" } } }
            function { signature { name: "g_on_gpu" }
                       attr { key: "api_implements" value { s: "lstm" } } }
            function { signature { name: "f_grad" } }
            function { signature { name: "unused" } }
            gradient { function_name: "f" gradient_func: "f_grad" }
            gradient { function_name: "unused" gradient_func: "f" }
        }
        versions { producer: 100 }
        """
    )


def names(graph):
    return [node.name for node in graph.node], [f.signature.name for f in graph.library.function]


def test_op_counts_include_functions_unless_told_not_to(graph):
    assert graph.op_counts().most_common(1) == [("Split", 2)]
    assert (graph.op_counts().total(), graph.op_counts(functions=False).total()) == (11, 8)


def test_inputs_are_the_placeholders(graph):
    assert graph.inputs() == {
        "x": (DataType.DT_FLOAT, (None, 3), False),
        "rate": (DataType.DT_INT32, (), True),
    }


@pytest.mark.parametrize(("producer", "shape"), [(21, None), (22, ())])
def test_an_empty_shape_once_meant_any(graph, producer, shape):
    graph.node[0].attr["shape"].shape.dim.clear()
    graph.versions.producer = producer
    assert graph.inputs()["x"].shape == shape


def test_outputs_are_the_results_that_nothing_reads(graph):
    assert graph.outputs() == ["anchor", "call"]


def test_constants_are_the_graphs_own_tensors(graph):
    assert list(graph.constants()) == ["w"]
    graph.constants()["w"].int_val[0] = 8
    assert graph.node[2].attr["value"].to_python() == 8


def test_a_constant_without_a_tensor_is_refused():
    with pytest.raises(DecodeError, match="Const node 'c'"):
        GraphDef(node=[NodeDef(name="c", op="Const")]).constants()


def test_a_subgraph_follows_data_control_and_colocation(graph):
    part = graph.subgraph("y:1")
    assert names(part) == (["x", "check", "anchor", "y"], [])
    assert part.versions.producer == 100


def test_a_subgraph_keeps_the_functions_it_can_reach(graph):
    part = graph.subgraph(["call", "^init"])
    assert names(part)[1] == ["f", "g", "g_on_gpu", "f_grad"]
    assert [gradient.function_name for gradient in part.library.gradient] == ["f"]


def test_a_subgraph_is_a_copy(graph):
    before = bytes(graph)
    part = graph.subgraph("call")
    part.node[0].name = part.library.function[0].signature.name = "changed"
    part.versions.producer = 1
    assert bytes(graph) == before


def test_a_long_loop_is_followed_once():
    nodes = [NodeDef(name=f"n{i}", input=[f"n{(i + 1) % 2000}"]) for i in range(2000)]
    assert len(GraphDef(node=nodes).subgraph("n0").node) == 2000


def test_a_subgraph_says_what_is_missing_or_ambiguous(graph):
    with pytest.raises(DecodeError, match="no node 'cal'; did you mean 'call'"):
        graph.subgraph("cal")
    del graph.node[0]
    with pytest.raises(DecodeError, match="node 'y' reads 'x:0', which is not in the graph"):
        graph.subgraph("y")
    graph.node.append(NodeDef(name="w"))
    with pytest.raises(DecodeError, match="2 nodes named 'w'"):
        graph.subgraph("w")


def test_a_group_hides_no_output_and_a_saver_adds_none():
    graph = GraphDef.from_text("""
        node { name: "x" op: "Placeholder" }
        node { name: "checked" op: "CheckNumerics" input: "x" }
        node { name: "first" op: "NoOp" input: "^checked" }
        node { name: "y" op: "Identity" input: ["x", "^first"] }
        node { name: "w" op: "VarHandleOp" }
        node { name: "w/Read/ReadVariableOp" op: "ReadVariableOp" input: "w" }
        node { name: "w/ready" op: "VarIsInitializedOp" input: "w" }
        node { name: "step" op: "ResourceApplyAdam" input: "w" }
        node { name: "group" op: "NoOp" input: ["^y", "^step"] }
        node { name: "save/Const" op: "Const" }
        node { name: "save/SaveV2" op: "SaveV2" input: "save/Const" }
        node { name: "save/control_dependency" op: "Identity"
               input: ["save/Const", "^save/SaveV2"] }
    """)
    assert graph.outputs() == ["y"]


class TestCutting:
    @pytest.fixture
    def chain(self):
        return GraphDef.from_text("""
            node { name: "x" op: "Placeholder" }
            node { name: "top" op: "TopKV2" input: "x" attr { key: "T" value { type: DT_HALF } }
                   attr { key: "_output_shapes" value { list { shape { dim { size: 5 } } } } } }
            node { name: "custom" op: "Mine" input: "top:1" }
            node { name: "y" op: "Mul" input: ["top", "custom", "^top"] }
        """)

    def test_an_inner_tensor_becomes_a_placeholder_of_its_type(self, chain):
        chain.versions.producer = 100
        part = chain.subgraph("y", inputs=["top:0", "top:1"])
        assert [(node.name, node.input) for node in part.node] == [
            *[("top", []), ("top_1", [])],
            *[("custom", ["top_1"]), ("y", ["top", "custom", "^top"])],
        ]
        assert part.inputs() == {
            "top": (DataType.DT_HALF, (5,), False),
            "top_1": (DataType.DT_INT32, None, False),
        }
        assert len(chain.node) == 4

    def test_a_node_stays_while_another_of_its_outputs_is_needed(self, chain):
        part = chain.subgraph("y", inputs="top")
        assert names(part)[0] == ["x", "top", "top_0", "custom", "y"]
        assert part.node[-1].input == ["top_0", "custom", "^top"]

    def test_the_output_of_a_custom_op_needs_its_dtype(self, chain):
        with pytest.raises(DecodeError, match="does not tell the dtype of 'custom:0'"):
            chain.subgraph("y", inputs="custom")
        part = chain.subgraph("y", inputs={"custom": DataType.DT_BOOL})
        assert part.inputs()["custom"].dtype == DataType.DT_BOOL

    @pytest.mark.parametrize(
        ("tensor", "problem"),
        [
            ("tpo", "did you mean 'top'"),
            *((t, "has no output") for t in ("top:2", "top:a", "^top")),
        ],
    )
    def test_a_tensor_that_is_not_there_is_refused(self, chain, tensor, problem):
        with pytest.raises(DecodeError, match=problem):
            chain.subgraph("y", inputs=tensor)
