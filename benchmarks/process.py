"""What a user waits for: whole commands, first runs, and training beside a busy process. For Linux.

usage: python benchmarks/process.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from harness import print_table, processor


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes


def inkgrad(arguments: str, folder: str) -> Finished:
    """Run a command in `folder`, which is also its kernel cache."""
    command, environment = [sys.executable, "-m", "inkgrad", *arguments.split()], os.environ | {"INKGRAD_CACHE": folder}
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    if status:
        sys.exit(f"inkgrad {arguments} failed")
    return Finished(time.perf_counter() - began, usage.ru_maxrss / 1024, output)


def main() -> None:
    rows = []
    for recipe in ("fast", "simple"):
        with tempfile.TemporaryDirectory() as folder:
            rows.append((f"first train {recipe}", *inkgrad(f"train {recipe}", folder)[:2]))
            for arguments in (
                f"train {recipe}",
                *["train deep --hidden 50,70,90 --epochs 1", "--help"] * (recipe == "simple"),
            ):
                rows.append((arguments, *sorted(inkgrad(arguments, folder) for _ in range(3))[1][:2]))
            if recipe == "simple":
                rows += beside_a_busy_process(folder)
    print(processor())
    print_table(["inkgrad", "seconds", "MB"], rows)


def beside_a_busy_process(folder: str) -> list[tuple[str, float, str]]:
    def train_seconds(options: str = "") -> float:
        return json.loads(inkgrad(f"train simple --json {options}", folder).output)["train_seconds"]

    alone = train_seconds("--threads 1")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            crowded = max(train_seconds() for _ in range(2))
        finally:
            busy.kill()
    return [("train_seconds, one thread", alone, ""), ("train_seconds, beside a busy process", crowded, "")]


if __name__ == "__main__":
    main()
