"""The attributes that describe dimensions: windows, labels, padding, slices and products."""

from __future__ import annotations

from collections.abc import Iterator

from tfmsgs._runtime.fields import describe
from tfmsgs._runtime.message import Message
from tfmsgs.ext._hlo.syntax import braced, joined, unspellable
from tfmsgs.xla import (
    BlockScalingConfig,
    ConvolutionDimensionNumbers,
    DotDimensionNumbers,
    HloInstructionProto,
    PaddingConfig,
    SparsityConfig,
    Window,
)

_MOST_SPATIAL = 10  # each is labelled by one digit


def window_text(window: Window) -> str:
    axes = window.dimensions
    # The name of each part, its values, and the value that goes without saying.
    parts: list[tuple[str, list[object], object]] = [
        ("size", [axis.size for axis in axes], None),
        ("stride", [axis.stride for axis in axes], 1),
        ("pad", [f"{axis.padding_low}_{axis.padding_high}" for axis in axes], "0_0"),
        ("lhs_dilate", [axis.base_dilation for axis in axes], 1),
        ("rhs_dilate", [axis.window_dilation for axis in axes], 1),
        ("rhs_reversal", [int(axis.window_reversal) for axis in axes], 0),
    ]
    stated = (f"{name}={joined(each, 'x')}" for name, each, usual in parts if set(each) - {usual})
    return braced(stated, " ")


def labels_text(numbers: ConvolutionDimensionNumbers) -> str:
    """Return the role of each dimension of a convolution, as in `b01f_01io->b01f`."""

    def labels(array: str, **roles: str) -> str:
        spatial = getattr(numbers, f"{array}_spatial_dimensions")
        places = [getattr(numbers, f"{array}_{role}_dimension") for role in roles.values()]
        found = dict(zip(places + spatial, [*roles, *map(str, range(len(spatial)))], strict=True))
        is_sound = len(found) == len(spatial) + 2 and len(spatial) <= _MOST_SPATIAL
        if not is_sound or min(found) < 0 or max(found) > 2 * _MOST_SPATIAL:
            raise unspellable(numbers, f"{array}_*", f"with the dimensions {places + spatial}")
        return "".join(found.get(place, "?") for place in range(max(found) + 1))

    image, result = (labels(array, b="batch", f="feature") for array in ("input", "output"))
    return f"{image}_{labels('kernel', i='input_feature', o='output_feature')}->{result}"


def padding_text(padding: PaddingConfig) -> str:
    triples = [
        (axis.edge_padding_low, axis.edge_padding_high, axis.interior_padding)
        for axis in padding.dimensions
    ]
    if not triples:
        raise unspellable(padding, "dimensions", "while there are none")
    width = 3 if any(interior for _, _, interior in triples) else 2
    return joined((joined(triple[:width], "_") for triple in triples), "x")


def slice_text(axes: list[HloInstructionProto.SliceDimensions]) -> str:
    width = 3 if any(axis.stride != 1 for axis in axes) else 2
    spans = (joined((axis.start, axis.limit, axis.stride)[:width], ":") for axis in axes)
    return braced((f"[{span}]" for span in spans), ", ")


def dot_attributes(numbers: DotDimensionNumbers) -> Iterator[str]:
    for side in "lhs", "rhs":
        if batch := getattr(numbers, f"{side}_batch_dimensions"):
            yield f"{side}_batch_dims={braced(batch)}"
        contracting = getattr(numbers, f"{side}_contracting_dimensions")
        yield f"{side}_contracting_dims={braced(contracting)}"


def indexing_attributes(numbers: Message) -> Iterator[str]:
    """Spell the numbers of a gather or a scatter, whose attributes have the names of the fields."""
    from_fields = [(field.name, getattr(numbers, field.name)) for field in describe(numbers).fields]
    for name, value in from_fields:
        if isinstance(value, list) and (value or "batching" not in name):
            yield f"{name}={braced(value)}"
    yield f"index_vector_dim={dict(from_fields)['index_vector_dim']}"


def sparsity_text(config: SparsityConfig) -> str:
    sides = (
        f"{name}={{sparsity={side.num_non_zero}x{side.block_size} dimension={side.dimension} "
        f"stride={side.stride}{f' idx={side.idx}' if side.idx else ''}}}"
        for name, side in (("lhs", config.lhs), ("rhs", config.rhs))
        if config.has_field(name)
    )
    return braced(sides, " ")


def block_scaling_text(config: BlockScalingConfig) -> str:
    def text(side: BlockScalingConfig.TensorBlockScalingConfig) -> str:
        parts = {
            "scale_idx": side.scale_idx,
            "zero_idx": side.zero_idx,
            "strides": joined(side.strides, "x") or None,
            "steps": joined(side.steps, "x") or None,
        }
        return braced((f"{name}={each}" for name, each in parts.items() if each is not None), " ")

    sides = (name for name in ("lhs", "rhs") if config.has_field(name))
    return braced((f"{name}={text(getattr(config, name))}" for name in sides), " ")
