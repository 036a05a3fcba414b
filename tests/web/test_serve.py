import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import platformdirs
import pytest
from web.driving import client_of

from inkgrad.errors import InkgradError
from inkgrad.web.server import open_studio


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl+C cannot be sent to one process")
def test_the_command_listens_on_loopback_and_stops_quietly(tmp_path):
    command = [sys.executable, "-m", "inkgrad", "serve", "--port", "0", "--store", tmp_path / "work.sqlite"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with client_of(url) as api:
                assert "<title>inkgrad studio</title>" in api.get(url).text
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == 0
    assert [file.name for file in tmp_path.iterdir()] == ["work.sqlite"]


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InkgradError, match=f"port {port}: "), open_studio(port=port, store_file=tmp_path / "a"):
            pass


def test_two_studios_never_share_a_store(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda _: tmp_path)
    with open_studio(port=0) as first, open_studio(port=0) as second:
        assert (first.store.name, second.store.name) == ("studio.sqlite", "studio-2.sqlite")
        with pytest.raises(InkgradError, match="another studio"), open_studio(port=0, store_file=first.store):
            pass


def test_a_file_that_is_no_store_is_left_as_it_was(tmp_path):
    (tmp_path / "marks.csv").write_text("name,mark\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as database:
        database.execute("CREATE TABLE files (name)")
    for file in list(tmp_path.iterdir()):
        before = file.read_bytes()
        with pytest.raises(InkgradError, match=file.name), open_studio(port=0, store_file=file):
            pass
        assert file.read_bytes() == before
