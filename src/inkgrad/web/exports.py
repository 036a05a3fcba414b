"""What a review yields: the table of `inkgrad read`, and checked crops to train on."""

import csv
import io
import zipfile
from dataclasses import replace

from PIL import Image

from inkgrad.data.predictions import inert
from inkgrad.errors import InkgradError
from inkgrad.reader import Reading, write_csv
from inkgrad.reader.examples import is_label
from inkgrad.web.checks import CheckedNumber
from inkgrad.web.images import crop_png
from inkgrad.web.pile import Pile


class StillReadingError(InkgradError):
    """A table made now would lack pages, or mix old hints with new."""


def readings_csv(pile: Pile) -> str:
    readings = []
    for file in pile.files():
        if file.pending:
            raise StillReadingError(f"{file.name} has not been read yet")
        for reading in file.pages.values():
            kept = [number for number in reading.numbers if number.text or not isinstance(number, CheckedNumber)]
            readings.append(replace(reading, numbers=kept))
        if file.error is not None:
            readings.append(Reading(file=file.name, page=len(file.pages) + 1, error=file.error))
    table = io.StringIO()
    write_csv(readings, table)
    return table.getvalue()


def crops_zip(pile: Pile) -> bytes:
    """A folder for `inkgrad train reader --data`. It holds checked numbers only: the rest may be wrong."""
    archive, labels = io.BytesIO(), [("file", "text")]
    with zipfile.ZipFile(archive, "w") as folder:
        for page, reading in (pair for file in pile.files() for pair in file.pages.items()):
            checked = [one for one in reading.numbers if isinstance(one, CheckedNumber) and is_label(one.text)]
            if not checked:
                continue
            image = Image.open(io.BytesIO(pile.jpeg(page)))
            for index, number in enumerate(checked, start=1):
                labels.append((f"{page}-{index}.png", inert(number.text)))
                folder.writestr(f"crops/{labels[-1][0]}", crop_png(image, reading.size, number.box))
        if len(labels) == 1:
            raise InkgradError("no number has been checked yet, so there is nothing to train on")
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows(labels)
        folder.writestr("crops/labels.csv", table.getvalue())
    return archive.getvalue()
