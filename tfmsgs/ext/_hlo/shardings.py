"""Shardings, meshes and groups of devices as HLO text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfmsgs.ext._hlo.metadata import metadata_text
from tfmsgs.ext._hlo.syntax import braced, check_only, enum_name, joined, quoted, unspellable
from tfmsgs.xla import (
    AxisRefProto,
    HloInstructionProto,
    MeshProto,
    NamedShardingProto,
    OpMetadata,
    OpSharding,
)

# XLA works a tile's shape out from the other fields, and ignores the one that old releases wrote.
_OF_ANY = ("type", "metadata", "is_shard_group", "shard_group_id", "shard_group_type", "tile_shape")
_OF_TILES = (
    *("tile_assignment_dimensions", "tile_assignment_devices", "iota_reshape_dims"),
    *("iota_transpose_perm", "replicate_on_last_tile_dim", "last_tile_dims"),
)


def sharding_text(sharding: OpSharding) -> str:
    if sharding.named_sharding is not None:
        check_only(sharding, "named_sharding")
        return braced(_named(sharding.named_sharding), ", ")
    kind = enum_name(sharding, "type").lower()
    if kind == "tuple":
        check_only(sharding, "type", "tuple_shardings")
        return braced(map(sharding_text, sharding.tuple_shardings), ", ")
    if kind == "other":
        check_only(sharding, *_OF_ANY, *_OF_TILES)
        parts = list(_tiles(sharding))
    elif kind == "maximal":
        check_only(sharding, *_OF_ANY, "tile_assignment_dimensions", "tile_assignment_devices")
        if len(sharding.tile_assignment_devices) != 1:
            raise unspellable(sharding, "tile_assignment_devices", "unless a maximal one has one")
        parts = [f"maximal device={sharding.tile_assignment_devices[0]}"]
    else:
        check_only(sharding, *_OF_ANY)
        parts = [kind]
    if sharding.is_shard_group:
        relation = enum_name(sharding, "shard_group_type").lower()
        parts.append(f"shard_{relation} {sharding.shard_group_id}")
    return braced([*parts, *_metadata(sharding.metadata)], " ")


def _tiles(sharding: OpSharding) -> Iterator[str]:
    devices = joined(sharding.tile_assignment_devices)
    if sharding.iota_reshape_dims:
        if devices:
            raise unspellable(sharding, "tile_assignment_devices", "beside iota_reshape_dims")
        devices = "<=" + _iota(sharding.iota_reshape_dims, sharding.iota_transpose_perm)
    yield f"devices=[{joined(sharding.tile_assignment_dimensions)}]{devices}"
    if sharding.replicate_on_last_tile_dim:
        yield "last_tile_dim_replicate"
    if kinds := sharding.last_tile_dims:
        names = (enum_name(sharding, "last_tile_dims", kind).lower() for kind in kinds)
        yield f"last_tile_dims={braced(names, ', ')}"


def _iota(sizes: list[int], order: list[int]) -> str:
    return f"[{joined(sizes)}]" + (f"T({joined(order)})" if len(sizes) > 1 else "")


def _metadata(items: list[OpMetadata]) -> Iterator[str]:
    if texts := list(map(metadata_text, items)):
        yield f"metadata={texts[0] if len(texts) == 1 else braced(texts, ', ')}"


def _named(sharding: NamedShardingProto) -> Iterator[str]:
    mesh = sharding.mesh
    yield _mesh(mesh)
    kinds = {
        "replicated": sharding.replicated_axes,
        "unreduced": sharding.unreduced_axes,
        "manual": sharding.manual_axes,
    }
    if sharding.dim_shardings or any(kinds.values()):
        dimensions = (
            braced([*_axes(mesh, each.axes), *([] if each.is_closed else ["?"])], ", ")
            for each in sharding.dim_shardings
        )
        yield f"[{joined(dimensions, ', ')}]"
        for kind, axes in kinds.items():
            if axes:
                is_reduced = kind == "unreduced" and sharding.reduction_op
                how = enum_name(sharding, "reduction_op").lower() if is_reduced else ""
                yield f"{kind}={how}{braced(_axes(mesh, axes), ', ')}"
    elif mesh.axes or not mesh.device_ids:
        yield "replicated"
    yield from _metadata(sharding.metadata)


def _mesh(mesh: MeshProto) -> str:
    if not mesh.axes and len(mesh.device_ids) == 1:
        return f"maximal_mesh[device_id={mesh.device_ids[0]}]"
    text = f"mesh[{joined(f'{_axis_name(axis.name)}={axis.size}' for axis in mesh.axes)}]"
    iota = mesh.iota_transform
    devices = joined(mesh.device_ids) or (iota and _iota(iota.reshape_dims, iota.transpose_perm))
    return f"{text}, device_ids=({devices})" if devices else text


def _axes(mesh: MeshProto, axes: Iterable[AxisRefProto]) -> Iterator[str]:
    for axis in axes:
        if not 0 <= axis.mesh_axis_index < len(mesh.axes):
            raise unspellable(axis, "mesh_axis_index", "outside the mesh")
        name, part = _axis_name(mesh.axes[axis.mesh_axis_index].name), axis.sub_axis_info
        yield name if part is None else f"{name}:({part.pre_size}){part.size}"


def _axis_name(name: str) -> str:
    return f"'{quoted(name)[1:-1]}'"


def replica_groups_text(instruction: HloInstructionProto) -> str:
    newer = instruction.replica_group_list
    if instruction.replica_groups and newer is not None and bytes(newer):
        raise unspellable(instruction, "replica_groups", "beside its newer form")
    if (iota := instruction.iota_collective_device_list) is not None:
        devices = _iota(iota.iota_reshape_dims, iota.iota_transpose_perm)
        return f"[{iota.num_replica_groups},{iota.num_devices_per_group}]<={devices}"
    if (meshed := instruction.mesh_axes_replica_group_list) is not None:
        return f"{_mesh(meshed.mesh)} {braced(_axes(meshed.mesh, meshed.axes))}"
    listed = instruction.collective_device_list
    groups = instruction.replica_groups or (listed.replica_groups if listed else [])
    return braced(braced(group.replica_ids) for group in groups)
