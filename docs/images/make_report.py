"""Remake the report's screenshots.

    python docs/images/make_report.py

Needs the `test` extra and Chromium, and looks best with the Inter font installed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from make import chromium, save

COMMANDS = (
    "train simple",
    "report simple.safetensors",
    "sweep simple --seeds 8 --lr 0.02,0.05,0.1,0.2",
    "report sweep.csv",
)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            subprocess.run([sys.executable, "-m", "inkgrad", *command.split()], cwd=folder, check=True)
        with chromium() as browser:
            for page, picture, rows in (("simple.html", "report.png", 3), ("sweep.html", "report-sweep.png", 2)):
                tab = browser.new_page(viewport={"width": 1180, "height": 800})
                tab.goto(Path(folder, page).as_uri())
                last = tab.locator(".row").nth(rows - 1).bounding_box()
                tab.set_viewport_size({"width": 1180, "height": round(last["y"] + last["height"] + 14)})
                save(tab, picture)


if __name__ == "__main__":
    main()
