"""Example, SequenceExample and Feature from and to plain Python values."""

from __future__ import annotations

from array import array as typed_array
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeAlias

from tfmsgs._runtime.binary import codec
from tfmsgs.tensorflow import (
    BytesList,
    Example,
    Feature,
    FeatureList,
    FeatureLists,
    Features,
    FloatList,
    Int64List,
    SequenceExample,
)

# All bytes, all floats or all ints; only the data says which.
Values: TypeAlias = list[Any]

_STRINGS = (bytes, str, bytearray, memoryview)

# Each type holds every whole number up to this.
EXACT_IN_FLOAT32, EXACT_IN_FLOAT64 = 2**24, 2**53
CASTS = "cast it to np.int64 to keep it, or to np.float32 to round it"


def example_from_features(cls: type[Example], features: Mapping[str, object]) -> Example:
    """Return an Example of these values by name; `Feature.from_python` says what each may be."""
    return cls(features=_features(features))


def example_to_features(example: Example) -> dict[str, Values]:
    """Return each feature's values as a list of `bytes`, `float` or `int`."""
    return _lists(example.features)


def sequence_from_features(
    cls: type[SequenceExample],
    context: Mapping[str, object] | None = None,
    feature_lists: Mapping[str, Iterable[object]] | None = None,
) -> SequenceExample:
    """Return a SequenceExample. Each of `feature_lists` has one feature's value for each step."""
    lists = {name: _steps(name, steps) for name, steps in (feature_lists or {}).items()}
    return cls(context=_features(context or {}), feature_lists=FeatureLists(feature_list=lists))


def sequence_to_features(
    example: SequenceExample,
) -> tuple[dict[str, Values], dict[str, list[Values]]]:
    """Return the context's values by name, and the feature lists' by name and step."""
    return _lists(example.context), {
        name: [to_python(step) for step in steps.feature]
        for name, steps in example.feature_lists.feature_list.items()
    }


def to_python(feature: Feature) -> Values:
    """Return the values as a new list, which is empty if the feature has no kind."""
    kind = feature.kind
    return [] if kind is None else kind.value.copy()


def from_python(cls: type[Feature], value: object) -> Feature:
    """Return the Feature for a number or string, a list of them, or an array, which is flattened.

    Integers and booleans make an `int64_list`; floats, alone or among integers, a `float_list`;
    `bytes` and `str` (as UTF-8) a `bytes_list`. `None` and an empty list make a feature of no kind.
    Floats are rounded to float32, but a whole number that this would change is a `ValueError`.
    """
    if isinstance(value, Feature):
        return value
    if isinstance(value, (int, float, *_STRINGS)):
        return _of_items([value])
    if value is None:
        return cls()
    if hasattr(value, "__array__"):
        return _of_array(value)
    if not isinstance(value, Iterable) or isinstance(value, Mapping | Set):
        raise TypeError(f"a feature holds numbers or strings, not a {type(value).__name__}")
    return _of_items(list(value))


def _of_items(items: Values) -> Feature:
    if not items:
        return Feature()
    kinds = set(map(type, items))
    if kinds == {int}:
        return _of_integers(items)
    if kinds == {float}:
        return _of_floats(items)
    if all(issubclass(kind, _STRINGS) for kind in kinds):
        strings = [item.encode() if isinstance(item, str) else bytes(item) for item in items]
        return Feature(bytes_list=BytesList(value=strings))
    items = [_number(item) for item in items]
    if all(isinstance(item, int) for item in items):
        return _of_integers([int(item) for item in items])
    if all(isinstance(item, int | float) for item in items):
        return _of_floats(items)
    names = " and ".join(sorted(kind.__name__ for kind in kinds))
    raise TypeError(f"a feature holds either real numbers or strings, in a flat list; got {names}")


def _number(item: object) -> object:
    """Return the Python number in a numpy scalar, or in any framework's tensor of rank 0."""
    if hasattr(item, "__array__"):
        array = item.__array__()
        if not array.ndim and array.dtype.kind not in "mM":
            return array.item()
    return item


def _of_integers(items: list[int]) -> Feature:
    for extreme in (min(items), max(items)):
        if not -(2**63) <= extreme < 2**63:
            raise ValueError(f"{extreme} does not fit int64")
    return Feature(int64_list=Int64List(value=items))


def _of_floats(items: Values, place: str = "") -> Feature:
    if (changed := changed_whole_number(items)) is not None:
        raise ValueError(f"{place}got {would_change(changed)}; {CASTS}")
    return Feature(float_list=FloatList(value=list(map(float, items))))


def changed_whole_number(items: Iterable[Any]) -> int | None:
    """Return the first whole number, such as a time or an id, that float32 would change.

    Every float from 2**53 up is whole, so there it is taken for a measurement.
    """
    for item in items:
        if -EXACT_IN_FLOAT32 <= item <= EXACT_IN_FLOAT32:
            continue
        is_whole = hasattr(item, "__index__") or (abs(item) < EXACT_IN_FLOAT64 and not item % 1)
        if is_whole and _as_float32(item) != int(item):
            return int(item)
    return None


def would_change(number: int) -> str:
    return f"the whole number {number}, which float32 would change to {_as_float32(number):.0f}"


def _as_float32(number: float) -> float:
    return typed_array("f", [number])[0]


def _of_array(value: object) -> Feature:
    from tfmsgs.ext._arrays import as_array

    array = as_array(value)
    if array.dtype.kind in "cmM":
        raise TypeError(f"a feature holds either real numbers or strings; got {array.dtype}")
    if array.size:
        return _of_items(array.ravel().tolist())
    if array.dtype.kind in "OSUT":
        return _empty("bytes_list")
    return _empty("float_list" if "float" in array.dtype.name else "int64_list")


def _named(name: str, value: object) -> Feature:
    try:
        return from_python(Feature, value)
    except TypeError as error:
        raise TypeError(f"feature {name!r}: {error}") from None
    except ValueError as error:
        raise ValueError(f"feature {name!r}: {error}") from None


def _features(values: Mapping[str, object]) -> Features:
    return Features(feature=codec.boxed(Feature, dict(values), _named))


def _steps(name: str, steps: Iterable[object]) -> FeatureList:
    if isinstance(steps, (*_STRINGS, Mapping, Set)) or not isinstance(steps, Iterable):
        raise TypeError(
            f"feature list {name!r} needs a list of steps, not a {type(steps).__name__}"
        )
    features = [_named(name, step) for step in steps]
    kinds = {feature.kind_case for feature in features} - {None}
    if "bytes_list" in kinds and len(kinds) > 1:
        raise TypeError(f"feature list {name!r} has both numbers and strings")
    # All steps get one kind, empty ones too. As in one list, integers among floats are floats.
    for index, feature in enumerate(features):
        if "float_list" in kinds and feature.float_list is None:
            features[index] = _of_floats(to_python(feature), f"feature list {name!r}: ")
        elif kinds and feature.kind is None:
            features[index] = _empty(*kinds)
    return FeatureList(feature=features)


def _empty(kind: str | None) -> Feature:
    if kind == "bytes_list":
        return Feature(bytes_list=BytesList())
    return (
        Feature(float_list=FloatList()) if kind == "float_list" else Feature(int64_list=Int64List())
    )


def _lists(features: Features) -> dict[str, Values]:
    return {name: to_python(feature) for name, feature in features.feature.items()}
