"""Downloads, from a server on the loopback interface."""

import gzip
import hashlib
import http.server
import io
import socket
import threading
import zipfile

import numpy as np
import pytest

from inkgrad import datasets
from inkgrad.data.formats import named
from inkgrad.errors import DataError


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path[1:])
        content = self.server.files[self.path[1:]]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path, digits, idx_bytes):
    x, y = digits[0], digits[1].astype(np.uint8)
    arrays = (x[:40], y[:40], x[40:], y[40:])
    files = {name: gzip.compress(idx_bytes(a)) for name, a in zip(named.IDX_FILES, arrays, strict=True)}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, array in zip(named.IDX_FILES, arrays, strict=True):
            stored = array.transpose(0, 2, 1) if array.ndim == 3 else array + 1
            archive.writestr(f"gzip/emnist-letters-{name.replace('t10k', 'test')}", gzip.compress(idx_bytes(stored)))
    served = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    served.files, served.asked, served.cut = {**files, "gzip.zip": packed.getvalue()}, [], None
    md5 = {name: hashlib.md5(content).hexdigest() for name, content in served.files.items()}
    monkeypatch.setattr(named, "ADDRESSES", dict.fromkeys(named.ADDRESSES, f"http://127.0.0.1:{served.server_port}/"))
    monkeypatch.setattr(named, "CHECKSUMS", {n: {f: md5[f] for f in fs} for n, fs in named.CHECKSUMS.items()})
    monkeypatch.setenv("INKGRAD_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def test_a_set_is_downloaded_once_with_progress_on_standard_error(server, digits, capsys):
    data = datasets.load("fashion-mnist", valid=0)
    np.testing.assert_array_equal(data.test.x, digits[0][40:])
    assert (data.name, data.classes[9], data.train.y.tolist()) == (
        "fashion-mnist",
        "Ankle boot",
        [*digits[1][:40]],
    )
    shown = capsys.readouterr()
    assert shown.out == "" and "train-images-idx3-ubyte.gz" in shown.err
    datasets.load("fashion-mnist")
    assert server.asked == [*named.IDX_FILES] and capsys.readouterr().err == ""


def test_a_partial_file_in_the_cache_is_fetched_again(server, tmp_path):
    datasets.load("kmnist")
    cached = tmp_path / "datasets/kmnist" / named.IDX_FILES[0]
    cached.write_bytes(cached.read_bytes()[:100])
    assert len(datasets.load("kmnist", valid=0).train) == 40
    assert server.asked[4:] == [cached.name]


def test_a_broken_or_altered_download_leaves_nothing_behind(server, tmp_path):
    server.cut = 100
    with pytest.raises(DataError, match="could not be downloaded"):
        datasets.load("kmnist")
    server.cut, server.files[named.IDX_FILES[0]] = None, b"something else"
    with pytest.raises(DataError, match="its checksum is wrong"):
        datasets.load("kmnist")
    assert not list((tmp_path / "datasets/kmnist").iterdir())


def test_offline_the_error_says_which_files_go_where_and_that_works(server, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        named.ADDRESSES["kmnist"] = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        with pytest.raises(DataError) as error:
            datasets.load("kmnist")
        folder = tmp_path / "datasets" / "kmnist"
        for name in named.IDX_FILES:
            assert name in str(error.value) and str(folder) in str(error.value)
            (folder / name).write_bytes(server.files[name])
        assert len(datasets.load("kmnist").test) == 20


def test_emnist_comes_out_upright_with_its_letters_and_is_repaired(server, tmp_path, digits, assert_holds):
    letters = ["abcdefghij"[label] for label in digits[1][:40]]
    assert_holds(datasets.load("emnist-letters", valid=0), digits[0][:40], letters)
    (tmp_path / "datasets/emnist/emnist-letters-train-images-idx3-ubyte.gz").write_bytes(b"\x1f\x8b")
    assert_holds(datasets.load("emnist-letters", valid=0), digits[0][:40], letters)
    (tmp_path / "datasets/emnist/gzip.zip").unlink()
    assert len(datasets.load("emnist-letters").classes) == 26
    assert server.asked == ["gzip.zip"]
