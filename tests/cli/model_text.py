"""Graphs and SavedModels in the text format, from a few words."""

import json

from tests.cli.files import write_message


def node(name, op, *inputs, **attrs):
    """Each attr is the text of an AttrValue."""
    attrs = " ".join(f'attr {{ key: "{k}" value {{ {v} }} }}' for k, v in attrs.items())
    name = json.dumps(name, ensure_ascii=False)
    return f'{{ name: {name} op: "{op}" input: {json.dumps(inputs)} {attrs} }}'


def call(name, function, *inputs):
    return node(name, "PartitionedCall", *inputs, f=f'func {{ name: "{function}" }}')


def text(name, value):
    return node(name, "Const", value=f'tensor {{ dtype: DT_STRING string_val: "{value}" }}')


def function(name, *nodes, result="x", more=""):
    """It takes `x` and gives `y`."""
    return f"""function {{
        signature {{ name: "{name}" input_arg {{ name: "x" }} output_arg {{ name: "y" }} }}
        node_def: [{", ".join(nodes)}] ret {{ key: "y" value: "{result}" }} {more} }}"""


def graph(nodes, functions=()):
    return f"node: [{', '.join(nodes)}] library {{ {' '.join(functions)} }}"


def write_graph(path, nodes, functions=()):
    return write_message(path, "GraphDef", graph(nodes, functions))


def write_model(folder, nodes, functions=(), more="", **outputs):
    """Each keyword is a signature, which takes `x` and gives that tensor."""
    signatures = " ".join(
        f"""signature_def {{ key: "{name}" value {{
            inputs {{ key: "in" value {{ name: "x:0" dtype: DT_FLOAT }} }}
            outputs {{ key: "out" value {{ name: "{tensor}" dtype: DT_FLOAT }} }} }} }}"""
        for name, tensor in outputs.items()
    )
    body = graph([node("x", "Placeholder"), *nodes], functions)
    model = f"meta_graphs {{ graph_def {{ {body} }} {signatures} {more} }}"
    return write_message(f"{folder}/saved_model.pb", "SavedModel", model).parent
