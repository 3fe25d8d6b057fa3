"""A location that fsspec reaches. `local.Path` has the same methods."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable
from typing import IO, Any, cast

from tfmsgs._runtime.extras import require
from tfmsgs.io._files.local import Path

# The keys under which fsspec's file systems tell one version of a file from the next.
_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created")


class Url:
    def __init__(self, location: str) -> None:
        self.location = location
        # A URL like `zip://model::s3://bucket/a.zip` is cut where its innermost path ends.
        end = location.find("::", location.find("://"))
        self._inner, self._chain = (location, "") if end < 0 else (location[:end], location[end:])

    @functools.cached_property
    def _place(self) -> tuple[Any, str]:
        fsspec = require("fsspec", extra="fs", purpose="A URL")
        filesystem, path = fsspec.core.url_to_fs(self.location)
        filesystem.invalidate_cache()  # or names and sizes would stay as they were first listed
        return filesystem, path

    @property
    def _filesystem(self) -> Any:
        return self._place[0]

    @property
    def _path(self) -> str:
        return self._place[1]

    # Names

    def join(self, *names: str) -> str:
        return "/".join([self._inner.removesuffix("/"), *names]) + self._chain

    def with_ending(self, ending: str) -> str:
        return self._inner + ending + self._chain

    def split(self) -> tuple[str, str]:
        folder, _, name = self._inner.rpartition("/")
        return (folder + "/" if folder.endswith("/") else folder) + self._chain, name

    def absolute_parts(self) -> list[str]:
        return [part for part in self._path.split("/") if part]

    def descriptor(self) -> None:
        return None

    # Reading

    def open(self, mode: str, read_ahead: int | None = None) -> IO[bytes]:
        options = {} if read_ahead is None else {"block_size": read_ahead}
        file = self._filesystem.open(self._path, mode, **options)
        with contextlib.suppress(AttributeError):
            file._tfmsgs_filesystem = self._filesystem  # an archive closes once it is dropped
        return cast("IO[bytes]", file)

    def read_range(self, offset: int, size: int) -> bytes:
        if not size:  # stores refuse an empty range
            return b""
        try:
            data: bytes = self._filesystem.cat_file(self._path, start=offset, end=offset + size)
        except Exception:  # each store has its own error for a range that starts past the end
            if offset >= self.size():
                return b""
            raise
        # An HTTP server may ignore the range, and send the whole file.
        return data[offset : offset + size] if len(data) > size else data

    def exists(self) -> bool:
        return bool(self._filesystem.exists(self._path))

    def is_folder(self) -> bool:
        if "://" in self._path:  # to HTTP, whatever answers is a folder; only a listing has links
            return self._path.endswith("/") or self._is_page()
        return bool(self._filesystem.isdir(self._path))

    def _is_page(self) -> bool:
        try:
            return bool(self._filesystem.info(self._path).get("mimetype") == "text/html")
        except FileNotFoundError:
            return False

    def size(self) -> int:
        return int(self._filesystem.size(self._path))

    def stamp(self) -> tuple[int, str]:
        facts = self._filesystem.info(self._path)
        return int(facts["size"]), next((str(facts[k]) for k in _VERSION_KEYS if k in facts), "")

    def identity(self) -> object:
        if local := self._local():
            return local.identity()
        return self._filesystem.unstrip_protocol(self._path), self._chain

    def names(self) -> list[str]:
        paths = (path.rstrip("/") for path in self._filesystem.ls(self._path, detail=False))
        # A store may list the empty object that stands for the folder itself.
        return sorted({path.rpartition("/")[2] for path in paths if path != self._path.rstrip("/")})

    def files_under(self) -> list[str]:
        paths = (path for path in self._filesystem.find(self._path) if not path.endswith("/"))
        return self._as_urls(sorted(paths, key=lambda path: path.split("/")))

    def glob(self) -> list[str]:
        return self._as_urls(sorted(self._filesystem.glob(self._path)))

    def _as_urls(self, paths: Iterable[str]) -> list[str]:
        """Give the paths found from this URL its protocol, host and chain again."""
        if "://" in self._path:  # HTTP's paths are whole URLs
            return [self.location.replace(self._path, path, 1) for path in paths]
        protocol, _, rest = self._inner.partition("://")
        rest, own_path = rest.rstrip("/"), self._path.strip("/")
        if not rest.endswith(own_path) or not (own_path or self._chain):
            return [self._filesystem.unstrip_protocol(path) for path in paths]
        start = f"{protocol}://{rest.removesuffix(own_path)}"
        return [start + path.lstrip("/") + self._chain for path in paths]

    # Writing

    def make_folder(self) -> None:
        # Object stores need no folders, and a mistyped bucket must not be created.
        if not self._filesystem.async_impl:
            self._filesystem.makedirs(self._path, exist_ok=True)

    def remove(self) -> None:
        self._filesystem.rm_file(self._path)

    def _local(self) -> Path | None:
        return Path(self._path) if getattr(self._filesystem, "local_file", False) else None

    def target(self) -> Path | Url | None:
        local = self._local()
        return local.target() if local else self

    def draft_folder(self) -> str:
        import tempfile

        return tempfile.gettempdir()

    def draft_mode(self) -> int:
        return 0o600

    def publish(self, draft: str) -> None:
        """Upload a local file. An object store shows it only once it is whole."""
        self._filesystem.put_file(draft, self._path)

    def back_up(self, backup: str) -> None:
        self._filesystem.cp_file(self._path, Url(backup)._path)

    def restore(self, backup: str) -> None:
        self._filesystem.cp_file(Url(backup)._path, self._path)
