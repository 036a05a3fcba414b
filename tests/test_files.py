import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from inkgrad.files import KeptElsewhereError, NameTakenError, claim, claim_free, replacing


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")
    return path


def save(path, text="new", csv=False, **options):
    with claim(path, **options) as output, output.text(csv=csv) as stream:
        stream.write(text)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_file_is_replaced_only_with_force(old):
    with pytest.raises(NameTakenError, match="--force"):
        save(old)
    assert old.read_text() == "old"
    save(old, force=True)
    assert old.read_text() == "new" and names(old.parent) == ["old.csv"]


def test_an_input_is_never_replaced_by_any_of_its_names(old, tmp_path):
    (tmp_path / "soft").symlink_to(old)
    (tmp_path / "hard").hardlink_to(old)
    for out, source in [(old, old), (tmp_path / "soft", old), (tmp_path / "hard", old), (old, tmp_path)]:
        with pytest.raises(NameTakenError, match="one of the inputs"):
            save(out, force=True, inputs=[None, "-", source])
    assert old.read_text() == "old"
    save(old, force=True, inputs=[tmp_path], is_result=lambda file: file == old)
    assert old.read_text() == "new"


def test_the_file_behind_standard_input_is_an_input(old):
    script = "import sys, inkgrad.files as f\nwith f.claim(sys.argv[1], force=True, inputs=['-']): pass"
    with old.open() as stdin:
        done = subprocess.run([sys.executable, "-c", script, old], stdin=stdin, capture_output=True, check=False)
    assert b"one of the inputs" in done.stderr


def test_a_terminated_command_leaves_no_partial_file(old):
    script = """import signal, sys, inkgrad.files as f, inkgrad.cli.app as cli
def command(**_):
    with f.claim(sys.argv[1], force=True) as output, output.text(): signal.raise_signal(signal.SIGTERM)
cli.app = command
cli.main()"""
    assert subprocess.run([sys.executable, "-c", script, old], check=False).returncode == 143
    assert old.read_text() == "old" and names(old.parent) == ["old.csv"]


def test_a_claimed_name_is_refused_even_with_force_and_skipped_as_a_free_one(tmp_path):
    with claim(tmp_path / "m.x"):
        with pytest.raises(NameTakenError, match="another run"):
            save(tmp_path / "m.x", force=True)
        with claim_free(tmp_path / "m.x") as second:
            assert second.path.name == "m-2.x"
    assert names(tmp_path) == []


def test_a_failed_run_leaves_the_old_file(old):
    with pytest.raises(KeyboardInterrupt), claim(old, force=True) as output, output.text() as stream:
        stream.write("half")
        raise KeyboardInterrupt
    assert old.read_text() == "old" and names(old.parent) == ["old.csv"]


def test_what_a_killed_run_left_blocks_nothing_and_goes_away(old):
    script = "import os, sys, inkgrad.files as f\nwith f.claim(sys.argv[1], force=True) as o, o.text(): os._exit(1)"
    subprocess.run([sys.executable, "-c", script, old], check=False)
    assert len(names(old.parent)) == 3
    save(old, force=True)
    assert names(old.parent) == ["old.csv"]


def test_modes_links_and_pipes_stay_what_they_are(old, tmp_path):
    old.chmod(0o640)
    (link := tmp_path / "link").symlink_to(old.name)
    save(link, force=True)
    assert link.is_symlink() and old.read_text() == "new" and old.stat().st_mode & 0o777 == 0o640
    os.mkfifo(pipe := tmp_path / "pipe")
    listener = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    save(pipe, "é", csv=True)
    assert pipe.is_fifo() and os.read(listener, 9) == b"\xc3\xa9"
    os.close(listener)


def test_results_for_a_locked_file_are_kept_beside_it(old, monkeypatch):
    def locked(self, target, replace=Path.replace):
        if target == old:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(KeptElsewhereError, match=r"old-2\.csv") as caught:
        save(old, force=True)
    assert (old.read_text(), caught.value.kept.read_text()) == ("old", "new")


def test_a_file_that_appears_during_the_run_is_not_replaced(tmp_path):
    with pytest.raises(KeptElsewhereError), claim(tmp_path / "a.txt") as output, output.text() as stream:
        stream.write("ours")
        output.path.write_text("theirs")
    assert [(tmp_path / name).read_text() for name in ("a.txt", "a-2.txt")] == ["theirs", "ours"]


def test_a_disk_error_names_the_real_file(old):
    with pytest.raises(OSError) as caught, replacing(old), replacing(old.with_name("x" * 250)):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.filename == str(old.with_name("x" * 250))
    assert names(old.parent) == ["old.csv"]


@pytest.mark.parametrize(("text", "content"), [("Zoë\n", b"\xef\xbb\xbfZo\xc3\xab\n"), ("Zoe\n", b"Zoe\n")])
def test_a_csv_with_accents_has_the_mark_that_excel_needs(tmp_path, text, content):
    save(tmp_path / "a.csv", text, csv=True)
    assert (tmp_path / "a.csv").read_bytes() == content
