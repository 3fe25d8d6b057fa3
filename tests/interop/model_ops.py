"""Write the table of ops from TensorFlow's registry: `python -m tests.interop.model_ops`."""

from pathlib import Path

TABLE = Path(__file__).parents[2] / "tfmsgs" / "ext" / "_graphs" / "ops.txt"


def registered_ops():
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.client import pywrap_tf_session as session

    return op_def_pb2.OpList.FromString(session.TF_GetBuffer(session.TF_GetAllOpList())).op


def table(ops):
    """Return a line for each op, in the form that `tfmsgs/ext/_graphs/ops.py` describes."""
    lines = (" ".join([op.name, *(_output(op, each) for each in op.output_arg)]) for op in ops)
    return "".join(f"{line}\n" for line in sorted(lines))


def _output(op, output):
    if output.type_list_attr:
        return f"{output.name}:*{output.type_list_attr}"
    defaults = {attr.name: attr.default_value for attr in op.attr}
    dtype = int(defaults[output.type_attr].type or 0 if output.type_attr else output.type)
    count = f"{output.number_attr}*" if output.number_attr else ""
    return f"{output.name}:{count}{output.type_attr}" + (f"={dtype}" if dtype else "")


if __name__ == "__main__":
    TABLE.write_text(table(registered_ops()))
