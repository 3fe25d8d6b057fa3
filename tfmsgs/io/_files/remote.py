"""A location that fsspec reaches. `local.Path` has the same methods."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, Concatenate, ParamSpec, TypeVar, cast

from tfmsgs._runtime.extras import require
from tfmsgs.io._files.local import Path

# The keys under which fsspec's file systems tell one version of a file from the next.
_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created")

P = ParamSpec("P")
T = TypeVar("T")


def _naming_errors(method: Callable[Concatenate[Url, P], T]) -> Callable[Concatenate[Url, P], T]:
    def named(url: Url, /, *args: P.args, **kwargs: P.kwargs) -> T:
        url._place  # noqa: B018 (a URL that makes no sense is no fault of a file)
        with url._errors():
            return method(url, *args, **kwargs)

    return named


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

    @_naming_errors
    def open(self, mode: str, read_ahead: int | None = None) -> IO[bytes]:
        options = {} if read_ahead is None else {"block_size": read_ahead}
        if mode == "rb":
            file = self._filesystem.open(self._path, mode, **options)
        else:
            with self._store() as store:
                file = store.open(self._path, mode)
        with contextlib.suppress(AttributeError):
            file._tfmsgs_filesystem = self._filesystem  # an archive closes once it is dropped
            if mode == "rb":
                file.read = self._errors()(file.read)
        return cast("IO[bytes]", file)

    @_naming_errors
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

    @_naming_errors
    def size(self) -> int:
        return int(self._filesystem.size(self._path))

    @_naming_errors
    def stamp(self) -> tuple[int, str]:
        facts = self._filesystem.info(self._path)
        return int(facts["size"]), next((str(facts[k]) for k in _VERSION_KEYS if k in facts), "")

    def identity(self) -> object:
        if local := self._local():
            return local.identity()
        return self._filesystem.unstrip_protocol(self._path), self._chain

    @_naming_errors
    def names(self) -> list[str]:
        paths = (path.rstrip("/") for path in self._filesystem.ls(self._path, detail=False))
        # A store may list the empty object that stands for the folder itself.
        return sorted({path.rpartition("/")[2] for path in paths if path != self._path.rstrip("/")})

    @_naming_errors
    def files_under(self, with_companions: bool = True) -> list[str]:
        paths = (path for path in self._filesystem.find(self._path) if not path.endswith("/"))
        return self._as_urls(sorted(paths, key=lambda path: path.split("/")))

    @_naming_errors
    def glob(self) -> list[str]:
        return self._as_urls(sorted(self._filesystem.glob(self._path)))

    def _as_urls(self, paths: Iterable[str]) -> list[str]:
        """Give the paths found from this URL its protocol, host and chain again."""
        if "://" in self._path:  # HTTP's paths are whole URLs
            return [self.location.replace(self._path, path, 1) for path in paths]
        protocol, _, rest = self._inner.partition("://")
        rest, own_path = rest.rstrip("/"), self._path.strip("/")
        if rest and not own_path:  # the root of a host
            rest += "/"
        if not rest.endswith(own_path) or not (rest or self._chain):
            return [self._filesystem.unstrip_protocol(path) for path in paths]
        start = f"{protocol}://{rest.removesuffix(own_path)}"
        return [start + path.lstrip("/") + self._chain for path in paths]

    # Writing

    @functools.cached_property
    def _layers(self) -> list[Any]:
        """The caches that the URL names, and last the file system behind them."""
        from fsspec.implementations.cached import CachingFileSystem

        layers = [self._filesystem]
        while isinstance(layers[-1], CachingFileSystem):
            layers.append(layers[-1].fs)
        return layers

    @contextlib.contextmanager
    def _store(self) -> Iterator[Any]:
        """Yield the file system itself. A cache forgets the file, or it would give the old one."""
        *caches, store = self._layers
        with self._errors():
            try:
                yield store
            finally:
                store.invalidate_cache()
                for cache in caches:
                    cache.pop_from_cache(self._path)
                    if isinstance(copy := cache._check_file(self._path), str):  # simplecache's
                        os.remove(copy)

    def make_folder(self) -> None:
        with self._store() as store:
            # Object stores need no folders, and a mistyped bucket must not be created.
            if not store.async_impl:
                store.makedirs(self._path, exist_ok=True)

    def remove(self) -> None:
        with self._store() as store:
            store.rm_file(self._path)

    def _local(self) -> Path | None:
        from fsspec.implementations.local import LocalFileSystem

        return Path(self._path) if isinstance(self._layers[-1], LocalFileSystem) else None

    def target(self) -> Path | Url | None:
        local = self._local()
        return local.target() if local and len(self._layers) == 1 else self

    def draft_folder(self) -> str:
        import tempfile

        return tempfile.gettempdir()

    def draft_mode(self) -> int:
        return 0o600

    def publish(self, draft: str) -> None:
        """Put a local file in this place, whole or not at all."""
        try:
            self.stage(draft)
            self.swap_in(draft)
        finally:
            self.unstage(draft)

    def _staged(self, draft: str) -> Url | None:
        """An object store shows an upload only once it is whole. Any other needs a second name."""
        if self._layers[-1].async_impl:
            return None
        return Url(Url(self.split()[0]).join(os.path.basename(draft)))

    def stage(self, draft: str) -> None:
        if staged := self._staged(draft):
            with self._store() as store:
                store.put_file(draft, staged._path)

    def unstage(self, draft: str) -> None:
        with contextlib.suppress(OSError):
            if (staged := self._staged(draft)) and staged.exists():
                staged.remove()

    def swap_in(self, draft: str) -> None:
        if staged := self._staged(draft):
            return self._take(staged)
        with self._store() as store:
            store.put_file(draft, self._path)

    def back_up(self, backup: str) -> None:
        with self._store() as store:
            (store.mv if _renames(store) else store.cp_file)(self._path, Url(backup)._path)

    def restore(self, backup: str) -> None:
        self._take(Url(backup))

    def _take(self, other: Url) -> None:
        """Give this place the content of another file of its folder, which may then be gone."""
        with self._store() as store:
            if not _renames(store):
                store.cp_file(other._path, self._path)
                return
            try:
                store.mv(other._path, self._path)
            except Exception:  # SMB, and FTP on Windows, rename only to a name that is free
                store.invalidate_cache()
                if not (store.isfile(self._path) and store.isfile(other._path)):
                    raise
                store.mv(self._path, aside := f"{other._path}.aside")
                try:
                    store.mv(other._path, self._path)
                except BaseException as error:
                    try:
                        store.mv(aside, self._path)
                    except Exception:
                        raise OSError(f"{error}; the old file is now {aside}") from error
                    raise
                store.rm_file(aside)

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        """Each file system has errors of its own, which seldom name the file."""
        try:
            yield
        except (ImportError, MemoryError, Warning):
            raise
        except Exception as error:
            if not isinstance(error, OSError):
                text = ": ".join(filter(None, [type(error).__name__, str(error)]))
                raise OSError(errno.EIO, text, self.location) from error
            if error.filename is None:
                is_missing = isinstance(error, FileNotFoundError)
                text = os.strerror(errno.ENOENT) if is_missing else error.strerror or str(error)
                error.errno = error.errno or (errno.ENOENT if is_missing else errno.EIO)
                error.strerror, error.filename = text or type(error).__name__, self.location
            raise


def _renames(store: Any) -> bool:
    """FTP, SFTP and SMB rename, and cannot copy. fsspec's own `mv` copies, and takes globs."""
    from fsspec import AbstractFileSystem

    return not store.async_impl and type(store).mv is not AbstractFileSystem.mv
