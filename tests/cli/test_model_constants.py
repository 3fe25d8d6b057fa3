"""`diff` of constants, and of other long lists."""

import random

import pytest

import tfmsgs
from tests.cli.model_text import node, write_graph
from tfmsgs.cli._diff.lists import ListComparison
from tfmsgs.tensorflow import FloatList

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("dtype", "field", "values", "gap"),
    [("FLOAT", "float_val", (1, 3.5), 2.5), ("HALF", "half_val", (0x3C00, 0x4000), 1)],
)
def test_a_constant_whose_many_values_differ_takes_one_line(run, dtype, field, values, gap):
    for name, value in zip("ab", values, strict=True):
        tensor = f"dtype: DT_{dtype} tensor_shape {{ dim {{ size: 2000 }} }}"
        tensor += f" {field}: {[value] * 2000}"
        write_graph(f"{name}.pb", [node("w", "Const", value=f"tensor {{ {tensor} }}")])
    assert run("diff", "a.pb", "b.pb", "--type", "GraphDef").out == (
        f"~ node['w'].attr['value'].tensor.{field}: <2,000 values>"
        f" (2,000 of 2,000 values differ, by at most {gap})\n"
    )


@pytest.mark.parametrize("seed", range(30))
def test_a_few_changes_to_a_long_list_are_told_as_the_library_tells_them(seed):
    chance = random.Random(seed)
    values = [0.0, -0.0, 1.5, float("nan")]
    a = chance.choices(values, k=150)
    b, at = list(a), chance.choice([0, 70, 147, 150])
    b[at : at + chance.randrange(4)] = chance.choices(values, k=chance.randrange(4))
    a, b = FloatList(value=a), FloatList(value=b)
    found = [change.difference() for change in ListComparison().messages("", a, b)]
    assert repr(found) == repr(tfmsgs.diff(a, b))
