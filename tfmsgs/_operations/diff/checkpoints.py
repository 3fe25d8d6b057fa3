"""The differences between two models' variables and assets."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfmsgs._operations.diff.arrays import array_difference
from tfmsgs._operations.diff.messages import Difference, by_key
from tfmsgs._operations.inputs.content import Progress
from tfmsgs.io._files import locations

if TYPE_CHECKING:
    from tfmsgs.io import Checkpoint, SavedModelDir


def checkpoint_differences(
    a: Checkpoint, b: Checkpoint, progress: Progress
) -> Iterator[Difference]:
    from tfmsgs.ext.dtypes import dtype_name

    progress.total += sum(info.nbytes for info in a.info.values())
    for name, *infos in by_key(a.info, b.info):
        left, right = (info and f"{dtype_name(info.dtype)} {list(info.shape)}" for info in infos)
        path = f"variables[{name!r}]"
        if left != right:
            yield Difference(path, left, right)
        elif note := array_difference(a[name], b[name]):
            yield Difference(path, left, right, note)
        progress.done += infos[0].nbytes if infos[0] else 0


def asset_differences(a: SavedModelDir, b: SavedModelDir) -> Iterator[Difference]:
    for name, left, right in by_key(_asset_digests(a), _asset_digests(b)):
        if left != right:
            yield Difference(f"assets[{name!r}]", left, right)


def _asset_digests(model: SavedModelDir) -> dict[str, str]:
    folder, digests = locations.join(model.path, "assets"), {}
    depth = len(locations.absolute_parts(folder))
    for location in locations.files_under(folder) if locations.is_folder(folder) else ():
        with locations.open_binary(location) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        digests["/".join(locations.absolute_parts(location)[depth:])] = f"<SHA-256 {digest}>"
    return digests
