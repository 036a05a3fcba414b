"""A short pass over what differs among platforms: kernels, threads, files, tables and pictures.

It writes in the current folder. Name some of the checks to run only those.
"""

import contextlib
import io
import platform
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import inkgrad
from inkgrad import Data, datasets, files, recipes
from inkgrad.cli.app import app


def training():
    """A dense and a convolutional network learn, to the same bits on any number of threads, and load again."""
    x, y = datasets.mnist(valid=0).test
    data = Data((x[:1280], y[:1280]), (x[-300:], y[-300:]))
    for name in ("simple", "fast"):
        outputs = []
        for threads in (1, 3):
            inkgrad.set_threads(threads)
            learner = recipes.get(name).changed(epochs=2, batch_size=64).learner(data, callbacks=[])
            last = learner.fit()[-1]
            outputs.append(learner.predict_proba(x[:50]))
        print(f"  {name}: loss {last['loss']:.7f}, accuracy {last['valid_accuracy']:.1%}")
        assert last["valid_accuracy"] > 0.7
        np.testing.assert_array_equal(*outputs)
        learner.save("model.safetensors")
        np.testing.assert_allclose(inkgrad.load("model.safetensors").predict_proba(x[:50]), outputs[0], atol=1e-6)
    inkgrad.set_threads(1)


def writing():
    """A name is claimed once, and results outlive a target that another program holds open."""
    path = Path("Łódź.csv")
    path.write_text("old")
    with files.claim(path, force=True) as output, path.open():
        with contextlib.suppress(files.NameTakenError), files.claim(path, force=True):
            raise AssertionError("the name was claimed twice")
        try:
            with output.text(csv=True) as stream:
                stream.write("Zoë\n")
        except files.KeptElsewhereError as error:
            assert path.read_text() == "old"
            path = error.kept
    assert path.name == ("Łódź-2.csv" if sys.platform == "win32" else "Łódź.csv")
    assert path.read_bytes() == b"\xef\xbb\xbfZo\xc3\xab\n"
    assert not list(Path().glob(".*.partial"))


def tables():
    import openpyxl

    from inkgrad.reader.roster import read_roster

    Path("table.csv").write_bytes("a;b;label\r\n0,5;2;Łódź\r\n1;-3;Cork\r\n".encode())
    data = datasets.load("table.csv", valid=0)
    assert data.train.x.tolist() == [[0.5, 2], [1, -3]] and data.classes == ("Cork", "Łódź")
    book = openpyxl.Workbook()
    book.active.append([4071])
    book.save("roster.xlsx")
    assert list(read_roster("roster.xlsx")) == ["4071"]
    if sys.platform == "win32":  # where redirected output has a code page
        assert "Łódź".encode() in subprocess.check_output([sys.executable, "-m", "inkgrad", "data", "table.csv"])


def reading():
    page = Image.new("L", (400, 200), 255)
    for place, digit in enumerate(datasets.mnist().test.x[:4]):
        page.paste(Image.fromarray(255 - digit).resize((70, 70)), (70 + 60 * place, 60))
    page.save("page.pdf", resolution=200)
    with contextlib.redirect_stdout(io.StringIO()):
        app(["read", "page.pdf", "--out", "readings.txt"], standalone_mode=False)
    assert "7210" in (text := Path("readings.txt").read_text()), text


if __name__ == "__main__":
    print(f"{sys.platform} {platform.machine()}, Python {platform.python_version()}, NumPy {np.__version__}")
    for check in (writing, tables, training, reading):
        if check.__name__ in sys.argv[1:] or not sys.argv[1:]:
            began = time.perf_counter()
            check()
            print(f"{check.__name__}: passed in {time.perf_counter() - began:.0f} s", flush=True)
