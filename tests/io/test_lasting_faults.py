"""Writers on local files, in memory, behind fsspec's caches and on an FTP server."""

import logging
import os
import threading
import uuid

import pytest
from fsspec.implementations.ftp import FTPFileSystem
from fsspec.implementations.memory import MemoryFileSystem
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

import tfmsgs
from tests.lasting_faults import WRITERS, Outage, check_every_step, contents
from tfmsgs.tensorflow import VersionDef

pytestmark = pytest.mark.once


def failing(outage, step):
    def fail(*arguments, **options):
        if outage.refuses():
            raise ConnectionError("the store is out of reach")
        return step(*arguments, **options)

    return fail


@pytest.mark.parametrize("writer", WRITERS)
def test_local_files(tmp_path, monkeypatch, writer):
    outage = Outage()
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for name in "replace", "rename", "link":
        monkeypatch.setattr(os, name, failing(outage, getattr(os, name)))
    check_every_step(WRITERS[writer], tmp_path, outage)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("cache", ["", "simplecache::", "filecache::"])
def test_memory_and_caches_of_it(tmp_path, monkeypatch, writer, cache):
    outage = Outage()
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for name in "put_file", "cp_file", "rm_file":
        monkeypatch.setattr(
            MemoryFileSystem, name, failing(outage, getattr(MemoryFileSystem, name))
        )
    check_every_step(WRITERS[writer], f"{cache}memory://{tmp_path.as_posix()}", outage)
    assert os.listdir(tmp_path) == []


class Server:
    """An FTP server on loopback, which can refuse changes, and renames as Windows does."""

    def __init__(self, folder):
        self.outage, self.overwrites, self.cuts_uploads = Outage(), True, False
        server = self

        class Handler(FTPHandler):
            authorizer = DummyAuthorizer()

            def process_command(self, command, *arguments, **options):
                is_taken = command == "RNTO" and os.path.exists(arguments[0])
                is_change = command in ("STOR", "APPE", "RNTO", "DELE")
                if is_change and (server.outage.refuses() or (is_taken and not server.overwrites)):
                    return self.respond("550 No.")
                if command == "STOR" and server.cuts_uploads:
                    open(arguments[0], "wb").close()
                    return self.respond("451 Stopped.")
                return super().process_command(command, *arguments, **options)

        Handler.authorizer.add_user("user", "made-up", str(folder), perm="elradfmw")
        self.server = FTPServer(("127.0.0.1", 0), Handler, IOLoop())
        self.url = f"ftp://user:made-up@127.0.0.1:{self.server.address[1]}"


@pytest.fixture
def ftp(tmp_path):
    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())
    server, is_over = Server(tmp_path), threading.Event()

    def serve():
        while not is_over.is_set():
            server.server.ioloop.loop(0.01, blocking=False)
        server.server.close_all()

    (thread := threading.Thread(target=serve)).start()
    yield server
    FTPFileSystem.clear_instance_cache()
    is_over.set()
    thread.join()


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
def test_an_ftp_server(ftp, writer):
    check_every_step(WRITERS[writer], ftp.url, ftp.outage)


def test_an_upload_that_the_server_stops_leaves_the_old_file(ftp):
    ftp.overwrites = False
    for producer in 1, 2:
        tfmsgs.save(VersionDef(producer=producer), url := f"{ftp.url}/a.pb")
    ftp.cuts_uploads = True
    with pytest.raises(OSError, match=r"451 Stopped.*a\.pb"):
        tfmsgs.save(VersionDef(producer=3), url)
    assert contents(f"{ftp.url}/") == {"a.pb": b"\x08\x02"}


def test_the_command_s_errors_keep_a_password_to_themselves(ftp, capsys):
    with pytest.raises(SystemExit):
        tfmsgs.cli.main(["show", f"{ftp.url}/absent.pb"])
    assert "ftp://user:***@127.0.0.1" in capsys.readouterr().err


def test_a_cache_of_local_files_gives_what_was_just_written(tmp_path):
    url = f"simplecache::{(tmp_path / str(uuid.uuid4())).as_uri()}.pb"
    for producer in 1, 2:
        tfmsgs.save(VersionDef(producer=producer), url)
        assert tfmsgs.load(url, VersionDef).producer == producer
