"""Requests from arrays, lists and features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from tfmsgs._runtime.errors import EncodeError, is_google_message, suggestion, wrong_type
from tfmsgs.tensorflow import Example, SignatureDef, TensorProto
from tfmsgs.tensorflow.serving import ExampleList, ExampleListWithContext, Input, ModelSpec

Inputs: TypeAlias = Mapping[str, ArrayLike | TensorProto]
ExampleLike: TypeAlias = Example | Mapping[str, Any]

DEFAULT_SIGNATURE = "serving_default"


def model_spec(
    model: str, version: int | None, label: str | None, signature: str = ""
) -> ModelSpec:
    if version is not None and label is not None:
        raise ValueError("give a version or a label, not both")
    return ModelSpec(name=model, version=version, version_label=label, signature_name=signature)


def needs_signature(inputs: Inputs) -> bool:
    """Return whether some input has no dtype of its own."""
    return any(map(_is_plain, _named(inputs).values()))


def _named(inputs: Inputs) -> Inputs:
    if not isinstance(inputs, Mapping):
        raise TypeError(f"inputs are a dict of arrays by name, not {wrong_type(inputs)}")
    return inputs


def _is_plain(value: object) -> bool:
    return not (hasattr(value, "__array__") or isinstance(value, TensorProto | str | bytes))


def tensors(inputs: Inputs, signature: SignatureDef | None = None) -> dict[str, TensorProto]:
    """Return the inputs as tensors. Arrays keep their dtype; lists take that of the signature."""
    result = {}
    for name, value in _named(inputs).items():
        if signature is not None and name not in signature.inputs:
            raise no_such("input", name, signature.inputs)
        dtype = signature.inputs[name].dtype if signature is not None and _is_plain(value) else None
        try:
            if not isinstance(value, TensorProto):
                value = TensorProto.from_numpy(value, dtype)
        except (TypeError, ValueError) as error:
            raise EncodeError(str(error), path=f"input {name!r}") from None
        result[name] = value
    return result


def no_such(kind: str, name: str, known: Iterable[str]) -> EncodeError:
    names = sorted(known)
    return EncodeError(
        f"no {kind} is named {name!r}, among {names}", advice=suggestion(name, names)
    )


def example_input(examples: Iterable[ExampleLike], context: ExampleLike | None) -> Input:
    if isinstance(examples, Mapping | Example):
        raise TypeError("examples are a list, even if there is only one")
    messages = [_example(example) for example in examples]
    if context is None:
        return Input(example_list=ExampleList(examples=messages))
    with_context = ExampleListWithContext(examples=messages, context=_example(context))
    return Input(example_list_with_context=with_context)


def _example(example: ExampleLike) -> Example:
    if isinstance(example, Example):
        return example
    if is_google_message(example):
        raise TypeError(f"an example is a dict or a tfmsgs Example, not {wrong_type(example)}")
    return Example.from_features(example)
