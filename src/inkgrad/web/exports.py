"""What a review yields: the tables of `inkgrad read`, and checked crops to train on."""

import csv
import io
import zipfile
from typing import Any

from inkgrad.data.predictions import inert
from inkgrad.errors import InkgradError
from inkgrad.reader.labels_csv import is_label
from inkgrad.web import images
from inkgrad.web.checked_pile import Review
from inkgrad.web.modes.mode import Mode
from inkgrad.web.pile import Pile


class StillReadingError(InkgradError):
    """A table made now would lack pages, or mix old hints with new."""


def readings_csv(pile: Pile) -> bytes:
    """As the command writes a file: with the byte-order mark that Excel needs for anything but ASCII."""
    mode, results = _results(pile)
    mode.write_csv(list(results.values()), table := io.StringIO())
    return table.getvalue().encode("utf-8" if table.getvalue().isascii() else "utf-8-sig", "backslashreplace")


def readings_xlsx(pile: Pile, decimal: str | None) -> bytes:
    mode, results = _results(pile)
    mode.write_xlsx(results, pile.store, workbook := io.BytesIO(), decimal)
    return workbook.getvalue()


def crops_zip(pile: Pile) -> bytes:
    """A folder for `inkgrad train reader --data`. It holds checked numbers only: the rest may be wrong."""
    archive, labels = io.BytesIO(), [("file", "text")]
    with zipfile.ZipFile(archive, "w") as folder:
        for page in (page for file in pile.listing("")["files"] for page in file["pages"]):
            checked = [one for one in page["numbers"] if one["checked"] and one["box"] and is_label(one["text"])]
            jpeg = pile.store.jpeg(page["id"]) if checked else b""
            for index, number in enumerate(checked, start=1):
                labels.append((f"{page['id']}-{index}.png", inert(number["text"])))
                crop = images.crop(jpeg, page["size"], number["box"], page.get("turned", 0))
                folder.writestr(f"crops/{labels[-1][0]}", images.png(crop))
        if len(labels) == 1:
            raise InkgradError("no number has been checked yet, so there is nothing to train on")
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows(labels)
        folder.writestr("crops/labels.csv", table.getvalue())
    return archive.getvalue()


def _results(pile: Pile) -> tuple[Mode[Any], dict[str, Any]]:
    """Each page by its id, worked out afresh so that no listing changes one while it is being written."""
    current = pile.review
    results: dict[str, Any] = {}
    for file in Review(pile.store, current.mode, current.read_with).files():
        if file.pending:
            raise StillReadingError(f"{file.name} has not been read yet")
        pages = {page.id: page.result for page in file.pages if page.result is not None}
        results |= pages
        if file.error is not None:
            results[file.id] = current.mode.failed(file.name, len(pages) + 1, file.error)
    return current.mode, results
