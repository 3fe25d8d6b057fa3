import pytest

import tfmsgs


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("GraphDef", "tensorflow.GraphDef"),
        ("tensorflow.GrafDef", "tensorflow.GraphDef"),
        ("tensorproto", "tensorflow.TensorProto"),
        ("xla.DebugOption", "xla.DebugOptions"),
        ("serving.ModelSpek", "tensorflow.serving.ModelSpec"),
    ],
)
def test_find_suggests_the_likeliest_name(name, meant):
    with pytest.raises(tfmsgs.UnknownTypeError, match=f"did you mean '{meant}'"):
        tfmsgs.find(name)
